"""The hash of this machine's copy of a compiler, as docs/protocol.md defines it."""

import functools
import hashlib
import os
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

from foldry._connection import setting
from foldry.errors import CompileError


class _Compiler(NamedTuple):
    second_name: str  # Also that of its setting.
    plugin_prefix: str | None = None


# Only those that need more than their name.
_COMPILERS = {
    "glslangValidator": _Compiler("glslang"),
    "slangc": _Compiler("slangc", "libslang"),
}


def _find(tool: str, compiler: _Compiler) -> Path | None:
    given = setting(compiler.second_name.upper())
    names = [given] if given else [tool, compiler.second_name]
    folders = [""] if given and "/" in given else os.get_exec_path()
    for path in (Path(folder, name).absolute() for folder in folders for name in names):
        if path.is_file() and os.access(path, os.X_OK) and path.resolve().name != "foldry":
            return path
    return None


def _stamp(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


# The stamps are arguments so that a changed file is looked at again.
@functools.lru_cache(maxsize=16)
def _libraries(program: Path, _stamp: tuple[int, ...], library_path: str) -> list[Path]:
    variables = {"LD_TRACE_LOADED_OBJECTS": "1", "LD_LIBRARY_PATH": library_path}
    trace = subprocess.run([program, "--version"], env=variables, capture_output=True, check=False)
    found = re.findall(rb"^\t(?:.* => )?(.*/.*) \(0x", trace.stdout, re.MULTILINE)
    return [Path(os.fsdecode(path)) for path in found]


@functools.lru_cache(maxsize=256)
def _hash(path: Path, _stamp: tuple[int, ...]) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def _plugins(files: list[Path], prefix: str, library_path: str) -> list[Path]:
    folders = {files[0].resolve().parent}
    folders |= {Path(os.path.normpath(f.parent)) for f in files if f.name.startswith(prefix)}
    folders |= {Path(folder).absolute() for folder in library_path.split(":") if library_path}
    loaded = {file.name for file in files}
    found = (path for folder in folders for path in folder.glob(f"{prefix}*"))
    plugins = (path for path in found if path.name not in loaded and path.is_file())
    return sorted(plugins, key=lambda path: (path.name, str(path)))


def tool_digest(tool: str) -> bytes:
    """Empty if this machine has no such compiler."""
    compiler = _COMPILERS.get(tool, _Compiler(tool))
    program = _find(tool, compiler)
    if program is None:
        return b""
    with program.open("rb") as file:
        if file.read(4) != b"\x7fELF":
            raise CompileError(
                f"{program} is a script, so nothing says which {tool} it runs; set "
                f"FOLDRY_{compiler.second_name.upper()} to the real one, or pass server_tool=True"
            )
    library_path = os.environ.get("LD_LIBRARY_PATH", "")
    files = [program, *_libraries(program, _stamp(program), library_path)]
    if compiler.plugin_prefix:
        files += _plugins(files, compiler.plugin_prefix, library_path)
    return hashlib.sha256(b"".join(_hash(file, _stamp(file)) for file in files)).digest()
