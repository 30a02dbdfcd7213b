"""Runs the outside programs that these tests need."""

import os
import shutil
import subprocess
from pathlib import Path
from typing import Any

import pytest


def need(*programs: str) -> None:
    for program in programs:
        if not shutil.which(program):
            give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
            give_up(f"{program} is not on PATH; ./dev test installs it")


def run(*command: str | Path, status: int = 0, **more: Any) -> "subprocess.CompletedProcess[str]":
    done = subprocess.run(command, capture_output=True, text=True, timeout=900, check=False, **more)
    assert done.returncode == status, f"{command}: {done.stdout}{done.stderr}"
    return done
