"""Calls a graph that was compiled to SPIR-V."""

from typing import Any

from foldry import _calls
from foldry._dlpack import compact_strides
from foldry._scalars import TYPE_NAMES, to_bits
from foldry.errors import KernelError
from foldry.v1 import graph_pb2
from foldry.v1.graph_signature_pb2 import BufferSignature, GraphSignature
from foldry.vulkan._array import Array, HostArray
from foldry.vulkan._device import Device
from foldry.vulkan._device import device as find_device
from foldry.vulkan._inputs import Descriptor, Inputs
from foldry.vulkan._memory import Region
from foldry.vulkan._program import Program


def _start(array: Array | HostArray) -> Array | int | None:
    if not all(array.shape):
        return None
    return array if isinstance(array, Array) else array.address


def _descriptor(array: Array | HostArray) -> Descriptor:
    if isinstance(array, Array):
        return Descriptor(array.shape, compact_strides(array.shape))
    # An index cannot be negative on Vulkan, so the copy runs forwards along every dimension.
    return Descriptor(array.shape, [abs(stride) for stride in array.strides], array.address)


class Kernel:
    """A compiled graph on a Vulkan device. Make one with `foldry.load`.

    Pass the buffers by position or by name, and the scalars by name. An `Array` stays on the
    device. A host array is copied there, and back if it is an output.
    """

    def __init__(
        self, module: bytes, signature: GraphSignature, device: Device | None = None
    ) -> None:
        self.signature = signature
        self.device = device or find_device()
        for use in signature.buffers:
            for bound in use.buffer.bound:
                if bound.field == graph_pb2.BUFFER_FIELD_STRIDE and bound.value < 0:
                    raise KernelError(
                        f"{self!r}: {use.buffer.name}.stride.{bound.dimension} is bound to "
                        f"{bound.value}, but no index is negative on Vulkan; leave it unbound"
                    )
        self._program = Program(self.device, module, signature)

    def __repr__(self) -> str:
        return _calls.describe(self.signature)

    def __call__(self, /, *arrays: Any, **named: Any) -> None:
        uses, scalars = self.signature.buffers, self.signature.scalars
        named = _calls.by_name(self.signature, arrays, named)
        passed = [self._accept(use, named[use.buffer.name]) for use in uses]
        _calls.check_distinct(self.signature, map(_start, passed))
        inputs = Inputs(
            self.signature,
            [_descriptor(array) for array in passed],
            [to_bits(TYPE_NAMES[scalar.type], named[scalar.name]) for scalar in scalars],
        )
        sizes = [a._region.size if isinstance(a, Array) else a.span for a in passed]
        call = self._program.prepare(sizes, inputs)

        regions = []
        for array, descriptor in zip(passed, inputs.descriptors, strict=True):
            if isinstance(array, Array):
                regions.append(array._region)
            else:
                # An output too, since the graph need not write all of it.
                regions.append(Region.allocate(self.device, array.span))
                array.upload(regions[-1], descriptor.strides)
        self._program.run(regions, call)
        for use, array, region, descriptor in zip(
            uses, passed, regions, inputs.descriptors, strict=True
        ):
            if use.output and isinstance(array, HostArray):
                array.download(region, descriptor.strides)

    def _accept(self, use: BufferSignature, given: Any) -> Array | HostArray:
        buffer, name = use.buffer, f"{self!r}: {use.buffer.name}"
        array = given if isinstance(given, Array) else HostArray(given, name)
        if misfit := _calls.misfit(buffer, array.type, len(array.shape)):
            raise KernelError(f"{self!r}: {misfit}")
        if isinstance(array, Array) and array.device is not self.device:
            raise KernelError(f"{name} is on {array.device!r}, and not on {self.device!r}")
        if isinstance(array, HostArray) and use.output and array.read_only:
            raise KernelError(f"{name} is written, but the array is read-only")
        return array
