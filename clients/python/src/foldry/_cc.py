"""Builds C with the system's compiler, and keeps the libraries by content hash."""

import ctypes
import functools
import hashlib
import os
import shlex
import subprocess
import tempfile
from pathlib import Path

from foldry.errors import BuildError

# A server has the same, in service/tools/c_toolchain.cc.
_FLAGS = (
    *("-O2", "-fno-fast-math", "-fno-unsafe-math-optimizations", "-fno-associative-math"),
    *("-fno-reciprocal-math", "-fsigned-zeros", "-fno-finite-math-only"),
    *("-fno-math-errno", "-fno-trapping-math", "-ffp-contract=off"),
    *("-fPIC", "-pthread", "-DFOLDRY_THREAD_POOL"),
)


def _folder() -> Path:
    if chosen := os.environ.get("FOLDRY_OBJECT_DIR"):
        return Path(chosen).absolute()
    caches = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(caches, "foldry", "objects-v1").absolute()


def _run(command: tuple[str, ...], source: bytes) -> bytes:
    try:
        done = subprocess.run(command, input=source, capture_output=True, check=False)
    except OSError as cause:
        raise BuildError(
            f"cannot run the C compiler {command[0]}: {cause.strerror}; "
            "install one, set CC or FOLDRY_C_COMPILER, or let a server build it with "
            "Client.compile_native"
        ) from None
    if done.returncode != 0:
        raise BuildError(f"{shlex.join(command)} failed:\n{done.stderr.decode(errors='replace')}")
    return done.stdout


@functools.cache
def _identity(compiler: tuple[str, ...]) -> bytes:
    # The predefined macros tell the compiler's version, and what -march=native means here.
    macros = _run((*compiler, "-dM", "-E", "-x", "c", "-"), b"")
    return hashlib.sha256(
        b"\n".join([repr(compiler).encode(), *sorted(macros.splitlines())])
    ).digest()


def build(source: bytes, *, cpu_level: str = "native", again: bool = False) -> Path:
    """Returns the path of the source's shared library, which it builds unless it is there."""
    # tinygrad's CPU device reads CC too, and tinygrad refuses to run with FOLDRY_CC set.
    chosen = os.environ.get("FOLDRY_C_COMPILER") or os.environ.get("CC") or "cc"
    compiler = (*shlex.split(chosen), *_FLAGS, f"-march={cpu_level}")
    folder = _folder()
    library = folder / f"{hashlib.sha256(_identity(compiler) + source).hexdigest()}.so"
    try:
        if again or not library.exists():
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Other processes see a whole library or none, even after a power cut.
            with tempfile.TemporaryDirectory(dir=folder) as scratch:
                output = Path(scratch, library.name)
                _run((*compiler, "-shared", "-x", "c", "-", "-o", str(output), "-lm"), source)
                with output.open("rb") as file:
                    os.fsync(file.fileno())
                output.replace(library)
    except OSError as cause:
        raise BuildError(
            f"cannot keep built kernels in {folder}: {cause.strerror}; set FOLDRY_OBJECT_DIR"
        ) from None
    return library


def load(source: bytes) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(str(build(source)))
    except OSError:  # The file is damaged, or was removed a moment ago.
        return ctypes.CDLL(str(build(source, again=True)))
