"""Runs the outside programs that check a client, an installation or a deployment."""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

import pytest

from tests.e2e.harness import ROOT, Argument, environment

_TOOL_FOLDERS = (".tools/clients/bin", ".tools/prometheus/usr/bin", ".tools/slang/slangtorch/bin")


def _search_path() -> str:
    return os.pathsep.join([*(str(ROOT / name) for name in _TOOL_FOLDERS), environment()["PATH"]])


def program(name: str) -> str:
    """The program's path. Without it the test is skipped, or fails under CI."""
    found = shutil.which(name, path=_search_path())
    if found is None:
        end = pytest.fail if os.environ.get("CI") else pytest.skip
        end(f"{name} is not installed; run ./dev setup")
    return str(found)


def run(
    command: str | Path,
    *arguments: Argument,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    status: int = 0,
) -> "subprocess.CompletedProcess[str]":
    """Runs a command, which must exit with `status`. A Path must exist; a name may be missing."""
    done = subprocess.run(
        [command if isinstance(command, Path) else program(command), *map(str, arguments)],
        cwd=cwd,
        env=environment({"PATH": _search_path(), **(env or {})}),
        capture_output=True,
        text=True,
        timeout=900,
        check=False,
    )
    assert done.returncode == status, f"{command}: {done.stdout}{done.stderr}"
    return done


def code_blocks(page: str, language: str) -> list[str]:
    """The examples in one language from a page of docs/."""
    text = (ROOT / "docs" / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
