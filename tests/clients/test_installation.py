"""The Python package as users get it: installed with pip, and run from an empty folder."""

import shutil
import sys

import pytest

from tests.clients.repository import git_repository
from tests.support.commands import run

SCRIPT = """
import importlib.resources, sys, foldry
assert foldry.__file__.startswith(sys.argv[1]), foldry.__file__
for typing_file in ("py.typed", "v1/service_pb2.pyi"):
    assert (importlib.resources.files("foldry") / typing_file).is_file()
print(foldry.Client().compile(sys.argv[2], spec={"STEP": 5}).artifact.hex())
"""


@pytest.fixture
def checkout(tmp_path):
    return git_repository(tmp_path / "checkout")


def wheel_from_sdist(checkout):
    run(sys.executable, "-m", "build", "--outdir", checkout / "dist", checkout / "clients/python")
    (wheel,) = (checkout / "dist").glob("*-py3-none-any.whl")
    return wheel


def git_url(checkout):
    return f"git+{checkout.as_uri()}#subdirectory=clients/python"


@pytest.mark.parametrize("requirement", [wheel_from_sdist, git_url])
def test_installed_package_compiles(requirement, checkout, client, server, shader, tmp_path):
    venv, empty = tmp_path / "venv", tmp_path / "empty"
    empty.mkdir()
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    python = venv / "bin/python"
    pip = sys.executable, "-m", "pip", "--python", python
    run(*pip, "install", "--no-compile", requirement(checkout))
    shutil.rmtree(checkout)

    env = {"FOLDRY_SERVER": server.address}
    printed = run(python, "-I", "-c", SCRIPT, venv, shader, cwd=empty, env=env).stdout
    assert bytes.fromhex(printed) == client.compile(shader, spec={"STEP": 5}).artifact
    without_extra = run(python, "-I", "-c", "import foldry.tinygrad", cwd=empty, status=1)
    assert "pip install tinygrad==0.14.0" in without_extra.stderr
