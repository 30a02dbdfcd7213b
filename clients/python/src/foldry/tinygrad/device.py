"""The device that runs kernels on this processor: its programs and its allocator."""

import ctypes
import mmap
import time
from typing import Any

from tinygrad.device import BufferSpec, Compiled, LRUAllocator, Program, TinyELF
from tinygrad.helpers import prod
from tinygrad.renderer import Renderer
from tinygrad.uop.ops import to_max_shape

from foldry._dlpack import flat_tensor
from foldry._scalars import TYPE_NAMES, to_int64
from foldry.native import Kernel
from foldry.tinygrad.renderers import FoldryCPURenderer, FoldryGPURenderer
from foldry.tinygrad.translate import scalar_name
from foldry.v1 import service_pb2

Memory = ctypes.Array[ctypes.c_ubyte]


class FoldryProgram(Program["FoldryDevice"]):
    def __init__(self, dev: "FoldryDevice", obj: TinyELF) -> None:
        result = service_pb2.Result.FromString(obj.lib)
        signature = result.signature.graph
        self._kernel = Kernel(result.artifact, signature, platform=result.signature.platform)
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
