"""The scalars and descriptor fields of one call, checked as generated C checks them."""

from collections.abc import Sequence
from typing import NamedTuple

from foldry._scalars import TYPE_NAMES, from_bits, width
from foldry.errors import KernelError
from foldry.v1 import graph_pb2
from foldry.v1.graph_signature_pb2 import GraphSignature

_U64 = 2**64 - 1


class Descriptor(NamedTuple):
    shape: Sequence[int]
    # In elements.
    strides: Sequence[int]
    host: int = 0

    def field(self, field: int, dimension: int) -> int:
        """The others are 0, as with DLPack. Those of the type are always folded."""
        if field == graph_pb2.BUFFER_FIELD_EXTENT:
            return self.shape[dimension]
        if field == graph_pb2.BUFFER_FIELD_STRIDE:
            return self.strides[dimension]
        return self.host if field == graph_pb2.BUFFER_FIELD_HOST else 0


def _field_name(buffer: str, field: graph_pb2.BufferField, dimension: int) -> str:
    name = graph_pb2.BufferField.Name(field).removeprefix("BUFFER_FIELD_").lower()
    return f"{buffer}.{name}" + (f".{dimension}" if field >= graph_pb2.BUFFER_FIELD_MIN else "")


class Inputs(NamedTuple):
    signature: GraphSignature
    descriptors: Sequence[Descriptor]
    # As bits.
    scalars: Sequence[int]

    def check(self) -> None:
        for use, descriptor in zip(self.signature.buffers, self.descriptors, strict=True):
            for bound in use.buffer.bound:
                given = descriptor.field(bound.field, bound.dimension)
                if given & _U64 != bound.value & _U64:
                    name = _field_name(use.buffer.name, bound.field, bound.dimension)
                    raise self._error(f"{name} is {given}, but was bound to {bound.value}")
        for scalar, bits in zip(self.signature.scalars, self.scalars, strict=True):
            self._check_scalar(scalar, bits)

    def _check_scalar(self, scalar: graph_pb2.GraphScalar, bits: int) -> None:
        type = TYPE_NAMES[scalar.type]
        value = from_bits(type, bits)
        # The message gives a u64 as the signed number with the same bits.
        least, most = (end & _U64 if type == "u64" else end for end in (scalar.min, scalar.max))
        if scalar.HasField("bound_bits") and bits != scalar.bound_bits:
            bound = from_bits(type, scalar.bound_bits)
            raise self._error(f"{scalar.name} is {value}, but was bound to {bound}")
        if scalar.HasField("min") and value < least:
            raise self._error(f"{scalar.name} is {value}, below its range, which starts at {least}")
        if scalar.HasField("max") and value > most:
            raise self._error(f"{scalar.name} is {value}, above its range, which ends at {most}")

    def bits(self, source: graph_pb2.GraphNode) -> int:
        """The value of a SCALAR or FIELD node."""
        if source.op == graph_pb2.OPCODE_SCALAR:
            return self.scalars[source.scalar]
        value = self.descriptors[source.buffer].field(source.field, source.dimension)
        if source.type == graph_pb2.SCALAR_TYPE_I32 and not -(2**31) <= value < 2**31:
            buffer = self.signature.buffers[source.buffer].buffer.name
            name = _field_name(buffer, source.field, source.dimension)
            raise self._error(f"{name} is {value}, which does not fit 32 bits")
        return value & (1 << width(TYPE_NAMES[source.type])) - 1

    def push_constants(self) -> bytes:
        block = bytearray(self.signature.push_constant_size)
        for constant in self.signature.push_constants:
            value = self.bits(constant.source).to_bytes(constant.size, "little")
            block[constant.offset : constant.offset + constant.size] = value
        return bytes(block)

    def _error(self, cause: str) -> KernelError:
        return KernelError(f"{self.signature.name}: {cause}")
