"""Runs SPIR-V on lavapipe, with 8-, 16- and 64-bit types, subgroups and atomics.

    (doubled,) = vulkan.run([data], [vulkan.Dispatch(module, vulkan.in_order(1), groups=(4, 1, 1))])

It drives build/tests/bin/vulkan_runner over the protocol in dispatch.h. draw.py has the parts
of a draw.
"""

import atexit
import contextlib
import functools
import struct
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from pathlib import Path

from tests.support.draw import Address, Draw, Image

RUNNER = Path(__file__).resolve().parents[2] / "build/tests/bin/vulkan_runner"


class VulkanError(Exception):
    """The driver is missing, refused a dispatch, crashed or hung."""


@dataclass(frozen=True)
class Binding:
    """Several bindings with one set and number make an array of descriptors."""

    set: int
    binding: int
    buffer: int  # an index into the run's buffers
    uniform: bool = False  # or else a storage buffer


@dataclass(frozen=True)
class Dispatch:
    module: bytes
    bindings: Sequence[Binding] = ()
    entry: str = "main"
    push_constants: bytes = b""
    spec: Mapping[int, bytes] = field(default_factory=dict)  # by SpecId; a bool has 4 bytes
    groups: Sequence[int] = (1, 1, 1)


def in_order(count: int) -> list[Binding]:
    """Binds buffer N as the storage buffer at set 0, binding N."""
    return [Binding(0, index, index) for index in range(count)]


def run(
    buffers: Sequence[bytes],
    dispatches: Sequence[Dispatch] = (),
    images: Sequence[Image] = (),
    draws: Sequence[Draw] = (),
    addresses: Sequence[Address] = (),
) -> list[bytes]:
    """Runs the dispatches, then the draws, and returns the buffers as they are afterwards.

    All calls share one runner process, so they must come from one thread.
    """
    request = _encode(buffers) + _list([_dispatch(d) for d in dispatches])
    request += _encode(images) + _encode(draws) + _encode(addresses)
    runner = _runner()
    stdin, stdout = runner.stdin, runner.stdout
    assert stdin and stdout

    def read_number() -> int:
        return int(struct.unpack("<I", stdout.read(4))[0])

    try:
        stdin.write(request)
        stdin.flush()
        error = stdout.read(read_number())
        results = [stdout.read(read_number()) for _ in range(read_number())]
    except (BrokenPipeError, struct.error) as cause:
        _runner.cache_clear()
        raise VulkanError(f"the driver crashed or hung (status {runner.wait()})") from cause
    if error:
        raise VulkanError(error.decode())
    return results


@functools.cache
def _runner() -> "subprocess.Popen[bytes]":
    if not RUNNER.exists():
        raise VulkanError(f"there is no {RUNNER}; ./dev test builds it")
    processes = contextlib.ExitStack()
    atexit.register(processes.close)
    pipe = subprocess.PIPE
    return processes.enter_context(subprocess.Popen([RUNNER], stdin=pipe, stdout=pipe))


def _numbers(*numbers: int) -> bytes:
    return struct.pack(f"<{len(numbers)}I", *numbers)


def _bytes(data: bytes) -> bytes:
    return _numbers(len(data)) + data


def _list(items: Sequence[bytes]) -> bytes:
    return _numbers(len(items)) + b"".join(items)


def _encode(value: object) -> bytes:
    """A dataclass is its members in order, as the runner reads them."""
    if isinstance(value, int):
        return _numbers(value)
    if isinstance(value, str | bytes):
        return _bytes(value.encode() if isinstance(value, str) else value)
    if isinstance(value, Mapping):
        return _list([_encode(key) + _encode(item) for key, item in value.items()])
    if isinstance(value, Sequence):
        return _list([_encode(item) for item in value])
    assert is_dataclass(value), value
    return b"".join(_encode(getattr(value, member.name)) for member in fields(value))


def _dispatch(dispatch: Dispatch) -> bytes:
    x, y, z = dispatch.groups
    return (
        _bytes(dispatch.module)
        + _bytes(dispatch.entry.encode())
        + _encode(dispatch.bindings)
        + _bytes(dispatch.push_constants)
        + _encode(dispatch.spec)
        + _numbers(x, y, z)
    )
