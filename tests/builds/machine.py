"""A user's machine: links to foldry, a cache folder, and a folder to build in."""

import json
import os
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tests.e2e import harness
from tests.support.commands import program

TOOLS = {"glslc": "FOLDRY_GLSLC", "glslangValidator": "FOLDRY_GLSLANG", "slangc": "FOLDRY_SLANGC"}

# `see` runs a command, and then shows all that it did. The shaders are of an old version, whose
# built-ins a compiler makes quickly.
PRELUDE = r"""
see() { echo "+ $*"; "$@"; echo "status $?"; find . -type f -print0 | sort -z | xargs -0r sha1sum; }
shader() {
  printf '#version 140\n#extension GL_GOOGLE_include_directive : require\n%b\n' "$1"
  echo 'void main() { gl_Position = vec4(VALUE); }'
}
slang() {
  printf '%b\nRWStructuredBuffer<uint> o;\n' "$1"
  echo '[shader("compute")] [numthreads(1, 1, 1)] void main() { o[0] = VALUE; }'
}
"""


def real_tools() -> dict[str, str]:
    """The settings that name the real compilers."""
    return {variable: program(tool) for tool, variable in TOOLS.items()}


def shader(value: object = 1, prologue: str = "") -> str:
    return f"#version 140\n{prologue}\nvoid main() {{ gl_Position = vec4({value}); }}\n"


class Machine:
    def __init__(self, folder: Path) -> None:
        self.links, self.cache, self.work = folder / "links", folder / "cache", folder / "work"
        self.links.mkdir(parents=True)
        self.work.mkdir()
        for tool in *TOOLS, "glslang", "spirv-opt":
            (self.links / tool).symlink_to(harness.FOLDRY)
        self.settings = {"FOLDRY_CACHE_DIR": str(self.cache), **real_tools()}
        self.path = os.defpath

    def environment(self, extra: Mapping[str, str] | None = None) -> dict[str, str]:
        path = f"{self.links}{os.pathsep}{self.path}"
        return harness.environment({**self.settings, "PATH": path, **(extra or {})})

    def use(self, server: harness.Server) -> None:
        self.settings |= {"FOLDRY_SERVER": server.address, "FOLDRY_NO_FALLBACK": "1"}

    def lose_compilers(self) -> None:
        """Leaves this machine with no compiler, whatever the system has."""
        self.path = str(self.links)
        for variable in TOOLS.values():
            del self.settings[variable]

    def write(self, name: str, text: str) -> Path:
        path = self.work / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def run(
        self, *words: object, status: int = 0, env: Mapping[str, str] | None = None, **more: Any
    ) -> "subprocess.CompletedProcess[bytes]":
        """Runs a command through the links. It must exit with `status`."""
        run = subprocess.run(
            [str(word) for word in words],
            cwd=self.work,
            env=self.environment(env),
            capture_output=True,
            timeout=harness.PATIENCE,
            check=False,
            **more,
        )
        assert run.returncode == status, run.stderr
        return run

    def foldry(self, *words: object, status: int = 0) -> str:
        return self.run(harness.FOLDRY, *words, status=status).stdout.decode()

    def counts(self) -> dict[str, int]:
        """Since the last call: hits, misses, and each reason to pass through. No count is 0."""
        stats = json.loads(self.foldry("stats", "--json", "--zero", "--server="))["builds"]
        counts = {name: stats[name] for name in ("hits", "misses", "fallbacks", "errors")}
        return {name: int(n) for name, n in (counts | stats["pass_throughs"]).items() if int(n)}

    def transcript(self, script: str, *, real: bool = False) -> str:
        """All that a shell script prints, in order, in an empty folder."""
        shutil.rmtree(self.work)
        self.work.mkdir()
        folders = {str(Path(path).parent) for path in real_tools().values()}
        path = os.pathsep.join([*(sorted(folders) if real else [str(self.links)]), os.defpath])
        # Each stream alone, and both through one pipe, would show different faults.
        run = self.run("/bin/bash", "-c", PRELUDE + script + "\nexit 0", env={"PATH": path})
        return (run.stdout + b"\nstandard error:\n" + run.stderr).decode(errors="backslashreplace")
