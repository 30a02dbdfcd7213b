"""`./dev lint proto` and `./dev record-protos`, on a copy without any history."""

import shutil

import pytest

from tests.e2e.harness import ROOT
from tests.support.commands import program, run


@pytest.fixture
def checkout(tmp_path):
    program("buf")
    for name in ("proto", "scripts"):
        shutil.copytree(ROOT / name, tmp_path / name)
    for name in ("dev", "buf.yaml"):
        shutil.copy(ROOT / name, tmp_path)
    return tmp_path


def edit(checkout, old, new):
    path = checkout / "proto/foldry/v1/diagnostic.proto"
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_a_breaking_change_is_refused_and_cannot_be_recorded(checkout):
    edit(checkout, "string message = 2;", "string message = 3;")
    for command in (["lint", "proto"], ["record-protos"]):
        assert "break existing clients" in run(checkout / "dev", *command, status=1).stderr


def test_an_addition_is_guarded_once_recorded(checkout):
    edit(checkout, "string message = 2;", "string message = 2;\n  uint32 line = 99;")
    assert "record-protos" in run(checkout / "dev", "lint", "proto", status=1).stderr
    run(checkout / "dev", "record-protos")
    run(checkout / "dev", "lint", "proto")
    edit(checkout, "uint32 line = 99;", "")
    assert '"line"' in run(checkout / "dev", "lint", "proto", status=1).stdout
