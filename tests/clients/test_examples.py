"""The Python in docs/ and examples/, run as it is written."""

import shutil
import sys

import pytest

from tests.deploy.shader import write_shader
from tests.e2e.harness import ROOT
from tests.support.commands import code_blocks, run


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("python.md", ["{'spec': {0: 128}} compiled", "\n0 b'' "]),
        ("tinygrad.md", ["[9.0, 12.0]"]),
    ],
)
def test_a_page_runs_from_top_to_bottom(page, expected, server, tmp_path):
    (tmp_path / "build").mkdir()
    write_shader(tmp_path / "build")
    shutil.copytree(ROOT / "examples/cmake", tmp_path / "examples/cmake")
    (tmp_path / "page.py").write_text("\n".join(code_blocks(page, "python")))
    done = run(sys.executable, "page.py", cwd=tmp_path, env={"FOLDRY_SERVER": server.address})
    assert all(text in done.stdout for text in expected), done.stdout


def test_the_dlpack_example(server):
    done = run(
        sys.executable, ROOT / "examples/python/smooth.py", env={"FOLDRY_SERVER": server.address}
    )
    assert done.stdout.count("equals NumPy's") == 4
