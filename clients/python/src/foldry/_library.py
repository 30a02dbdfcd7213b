"""Loads a shared library from its bytes, without a file."""

import ctypes
import hashlib
import os

from foldry import _platform
from foldry.errors import BuildError
from foldry.v1.signature_pb2 import Platform


def _path(descriptor: int, library: bytes) -> str:
    """The loader takes a path that it has seen for the library that it had then, and descriptors
    come round again. So the path spells the library's hash, in steps that lead nowhere."""
    bits = int.from_bytes(hashlib.sha256(library).digest()[:16], "big")
    steps = f"{bits:0128b}".replace("0", "/").replace("1", "./")
    return f"/proc/self/fd/{steps}{descriptor}"


def _file_in_memory() -> int:
    """The C library's, since conda's builds of Python have no os.memfd_create."""
    close_on_exec = 1
    descriptor: int = ctypes.CDLL(None, use_errno=True).memfd_create(b"foldry", close_on_exec)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return descriptor


def load(library: bytes, platform: Platform) -> ctypes.CDLL:
    _platform.check(platform)
    path = "the library"
    try:
        with open(_file_in_memory(), "wb") as file:
            file.write(library)
            file.flush()
            return ctypes.CDLL(path := _path(file.fileno(), library))
    except OSError as cause:
        raise BuildError(
            f"cannot load a shared library here ({str(cause).removeprefix(f'{path}: ')}); "
            'compile with emit="c", or set FOLDRY_BUILD_HERE=1'
        ) from None
