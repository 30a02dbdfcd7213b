"""Runs the outside programs that check an installation or a deployment."""

import os
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

import pytest

from tests.e2e.harness import ROOT, Argument, environment
from tests.support import khronos

TOOL_FOLDERS = [str(ROOT / ".tools/clients/bin"), str(ROOT / ".tools/prometheus/usr/bin")]


def program(name: str) -> str:
    """The program's path. Without it the test is skipped, or fails under CI."""
    found = shutil.which(name, path=os.pathsep.join([*TOOL_FOLDERS, os.environ["PATH"]]))
    if found is None:
        end = pytest.fail if os.environ.get("CI") else pytest.skip
        end(f"{name} is not installed; run ./dev setup")
    return str(found)


def run(*command: Argument, cwd: Path | None = None, env: Mapping[str, str] | None = None) -> str:
    """Standard output of a command that must succeed."""
    done = subprocess.run(
        [program(str(command[0])), *map(str, command[1:])],
        cwd=cwd,
        env=environment(env),
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def write_shader(folder: Path) -> Path:
    path = folder / "scale.spv"
    path.write_bytes(khronos.compile_glsl((ROOT / "examples/cmake/scale.comp").read_text()))
    return path


def assert_specialised(path: Path, tile: int) -> None:
    """The file is that shader, valid, with this workgroup size and no constant left open."""
    khronos.validate(path.read_bytes())
    text = khronos.disassemble(path.read_bytes())
    assert f"OpConstant %uint {tile}\n" in text or f"LocalSize {tile} 1 1" in text
    assert "OpSpecConstant" not in text
