"""The device that runs kernels as SPIR-V on Vulkan: its compiler, programs and allocator.

It imports foldry.vulkan only when it is opened, since that needs a binding and a loader.
"""

from __future__ import annotations

import time
from typing import TYPE_CHECKING, Any

from tinygrad.device import BufferSpec, Compiled, Compiler, LRUAllocator, Program, TinyELF
from tinygrad.helpers import prod
from tinygrad.uop.ops import to_max_shape

from foldry._scalars import TYPE_NAMES, to_bits
from foldry.tinygrad.compiler import client, graph_of
from foldry.tinygrad.renderers import FoldryGPURenderer
from foldry.tinygrad.translate import scalar_name
from foldry.v1 import service_pb2

if TYPE_CHECKING:
    from foldry.vulkan._memory import Region


class SpirvCompiler(Compiler):
    """Makes a serialized Result. It has no cache key, since the server is the cache."""

    def compile(self, src: str) -> bytes:
        result = client().compile(graph_of(src), emit="spirv")
        program = service_pb2.Result(artifact=result.artifact, signature=result.signature)
        return program.SerializeToString(deterministic=True)


class FoldryVKRenderer(FoldryGPURenderer):
    compiler = SpirvCompiler()


class VulkanProgram(Program["FoldryVKDevice"]):
    def __init__(self, dev: FoldryVKDevice, obj: TinyELF) -> None:
        from foldry.vulkan import _inputs, _program

        result = service_pb2.Result.FromString(obj.lib)
        signature = result.signature.graph
        self._program = _program.Program(dev.vulkan, result.artifact, signature)
        buffers, passed = (
            obj.signature[: len(signature.buffers)],
            obj.signature[len(signature.buffers) :],
        )
        sizes = {slot: prod(to_max_shape(shape)) for _, slot, _, shape in buffers}
        descriptors = [
            _inputs.Descriptor([sizes[use.buffer.slot]], [1]) for use in signature.buffers
        ]
        self._inputs = _inputs.Inputs(signature, descriptors, ())
        # tinygrad passes scalars by slot, and the signature has them by name.
        names = [scalar_name(slot, name) for name, slot, *_ in passed]
        self._scalars = [(names.index(s.name), TYPE_NAMES[s.type]) for s in signature.scalars]

    def __call__(
        self, *bufs: Region, vals: tuple[int, ...] = (), wait: bool = False, **_: Any
    ) -> float | None:
        """Ignores the launch sizes, which the graph computes for itself."""
        inputs = self._inputs._replace(
            scalars=[to_bits(type, vals[at]) for at, type in self._scalars]
        )
        call = self._program.prepare([region.size for region in bufs], inputs)
        if not wait:
            self._program.run(bufs, call)
            return None
        self._program.device.synchronize()
        start = time.perf_counter()
        self._program.run(bufs, call)
        self._program.device.synchronize()
        return time.perf_counter() - start


class VulkanAllocator(LRUAllocator["FoldryVKDevice"]):
    def _alloc(self, size: int, options: BufferSpec) -> Region:
        from foldry.vulkan._memory import Region

        if options.external_ptr is not None:
            raise ValueError(f"{self.dev.device} cannot use the host's memory in place; copy it")
        return Region.allocate(self.dev.vulkan, size)

    def _copyin(self, dest: Region, src: memoryview) -> None:
        dest.write(src.cast("B"))

    def _copyout(self, dest: memoryview, src: Region) -> None:
        with src.reading() as data:
            dest.cast("B")[:] = data

    def _offset(self, buf: Region, size: int, offset: int) -> Region:
        return buf._replace(offset=buf.offset + offset, size=size)


class FoldryVKDevice(Compiled):
    """FOLDRYVK is `foldry.vulkan.device()`, and FOLDRYVK:N from 1 on is `device(N)`."""

    def __init__(self, device: str) -> None:
        from foldry import vulkan

        self.vulkan = vulkan.device(device.partition(":")[2] or None)
        super().__init__(device, VulkanAllocator(self), [FoldryVKRenderer], VulkanProgram)

    def synchronize(self) -> None:
        self.vulkan.synchronize()
