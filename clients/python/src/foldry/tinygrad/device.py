"""The parts that tinygrad asks of a device: renderers, a compiler, programs and an allocator."""

import ctypes
import functools
import mmap
import os
import time
from typing import Any

from google.protobuf import text_format
from tinygrad.codegen.decomp.transcendental import xexp2, xlog2, xsin
from tinygrad.device import BufferSpec, Compiled, Compiler, LRUAllocator, Program, TinyELF
from tinygrad.dtype import DType, dtypes
from tinygrad.helpers import prod
from tinygrad.renderer import Renderer
from tinygrad.uop import Ops
from tinygrad.uop.ops import PatternMatcher, UOp, UPat, to_max_shape

from foldry import _cc, _local
from foldry._dlpack import flat_tensor
from foldry._scalars import TYPE_NAMES, to_int64
from foldry.client import Client
from foldry.native import Kernel
from foldry.tinygrad.translate import MNEMONICS, TYPES, scalar_name, translate
from foldry.v1 import graph_pb2, service_pb2

Memory = ctypes.Array[ctypes.c_ubyte]

_TRANSCENDENTALS = {Ops.EXP2: xexp2, Ops.LOG2: xlog2, Ops.SIN: xsin}


@functools.cache
def _client(address: str) -> Client:
    """The address is only the cache's key: all settings come from the environment."""
    return Client()


class FoldryCompiler(Compiler):
    """Makes a serialized Result, which holds C and so suits any CPU.

    It has no cache key: the server is the cache, and knows when its compiler has changed.
    """

    def compile(self, src: str) -> bytes:
        address = os.environ.get("FOLDRY_SERVER", "")
        if not address and not _local.is_installed():
            raise RuntimeError(
                "the FOLDRY device needs a server or foldry-native: set FOLDRY_SERVER to HOST:PORT"
            )
        graph = text_format.Parse(src, graph_pb2.Graph())
        result = _client(address).compile(graph, emit="c", abi="dlpack")
        _cc.build(result.artifact)  # Here, because tinygrad compiles in parallel but loads in turn.
        program = service_pb2.Result(artifact=result.artifact, signature=result.signature)
        return program.SerializeToString(deterministic=True)

    def disassemble(self, lib: bytes) -> None:
        print(service_pb2.Result.FromString(lib).artifact.decode())


class _GraphRenderer(Renderer):
    compiler = FoldryCompiler()

    def render(self, uops: list[UOp]) -> str:
        graph = graph_pb2.Graph.FromString(translate(uops).SerializeToString())
        return text_format.MessageToString(graph)

    def supported_dtypes(self) -> set[DType]:
        return set(TYPES)  # tinygrad emulates bfloat16 and the 8-bit floats with these.


class FoldryCPURenderer(_GraphRenderer):
    """Asks for plain loops, and for the polynomials that tinygrad's CPU device uses."""

    has_local = False
    # tinygrad reads only the keys.
    code_for_op = dict.fromkeys(MNEMONICS.keys() - _TRANSCENDENTALS.keys(), str)


class FoldryGPURenderer(_GraphRenderer):
    """Asks for workgroups, workgroup memory and barriers, within Vulkan's usual limits."""

    global_max = (65535, 65535, 65535)
    local_max = (1024, 1024, 64)
    shared_max = 16384
    code_for_op = dict.fromkeys(MNEMONICS, str)
    # Vulkan has these functions for 16 and 32 bits only.
    extra_matcher = PatternMatcher(
        [
            (
                UPat(tuple(_TRANSCENDENTALS), dtypes.float64, name="call"),
                lambda call: _TRANSCENDENTALS[call.op](call.src[0]),
            )
        ]
    )


class FoldryProgram(Program["FoldryDevice"]):
    def __init__(self, dev: "FoldryDevice", obj: TinyELF) -> None:
        result = service_pb2.Result.FromString(obj.lib)
        signature = result.signature.graph
        self._kernel = Kernel(result.artifact, signature)
        buffers, scalars = signature.buffers, signature.scalars
        sizes = {
            slot: prod(to_max_shape(shape)) for _, slot, _, shape in obj.signature[: len(buffers)]
        }
        self._tensors = [
            flat_tensor(TYPE_NAMES[b.buffer.type], sizes[b.buffer.slot]) for b in buffers
        ]
        # tinygrad passes scalars by slot, and the signature has them by name.
        passed = [scalar_name(slot, name) for name, slot, *_ in obj.signature[len(buffers) :]]
        self._scalars = [(passed.index(s.name), TYPE_NAMES[s.type]) for s in scalars]

    def __call__(
        self, *bufs: Memory, vals: tuple[int, ...] = (), wait: bool = False, **_: Any
    ) -> float | None:
        """Ignores the launch sizes, which the graph computes for itself."""
        start = time.perf_counter()
        for tensor, memory in zip(self._tensors, bufs, strict=True):
            tensor.data = ctypes.addressof(memory)
        self._kernel._run(self._tensors, [to_int64(type, vals[at]) for at, type in self._scalars])
        return time.perf_counter() - start if wait else None


class FoldryAllocator(LRUAllocator["FoldryDevice"]):
    """Host memory, aligned to pages."""

    def _alloc(self, size: int, options: BufferSpec) -> Memory:
        if options.external_ptr is not None:
            return (ctypes.c_ubyte * size).from_address(options.external_ptr)
        try:
            return (ctypes.c_ubyte * size).from_buffer(mmap.mmap(-1, size, mmap.MAP_PRIVATE))
        except OSError as cause:  # On a MemoryError tinygrad frees its spare buffers and retries.
            raise MemoryError(cause.strerror) from cause

    def _as_buffer(self, src: Memory) -> memoryview:
        return memoryview(src).cast("B")

    def _copyin(self, dest: Memory, src: memoryview) -> None:
        self._as_buffer(dest)[:] = src.cast("B")

    def _copyout(self, dest: memoryview, src: Memory) -> None:
        dest.cast("B")[:] = self._as_buffer(src)

    def _offset(self, buf: Memory, size: int, offset: int) -> Memory:
        return (ctypes.c_ubyte * size).from_buffer(buf, offset)


class FoldryDevice(Compiled):
    def __init__(self, device: str) -> None:
        renderers: list[type[Renderer]] = [FoldryCPURenderer, FoldryGPURenderer]
        super().__init__(device, FoldryAllocator(self), renderers, FoldryProgram)
