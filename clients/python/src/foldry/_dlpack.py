"""DLPack's structures, and borrowing an array's DLTensor."""

import ctypes
import math
import string
from collections.abc import Sequence
from typing import Any

from foldry._scalars import Type, width

_CPU = 1
_READ_ONLY = 1
# By DLDataTypeCode.
_KINDS = {0: "i", 1: "u", 2: "f", 4: "bf", 5: "complex", 6: "b"}


class DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


class _ManagedTensorVersioned(ctypes.Structure):
    _fields_ = (
        ("major", ctypes.c_uint32),
        ("minor", ctypes.c_uint32),
        ("manager_ctx", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("tensor", DLTensor),
    )


def type_name(tensor: DLTensor) -> str:
    """As a graph spells it, such as "f32", where a graph has the type."""
    kind = _KINDS.get(tensor.code, f"DLPack code {tensor.code} of width ")
    name = "bool" if (kind, tensor.bits) == ("b", 8) else f"{kind}{tensor.bits}"
    return name if tensor.lanes == 1 else f"{name}x{tensor.lanes}"


def compact_strides(shape: Sequence[int]) -> tuple[int, ...]:
    return tuple(math.prod(shape[dimension + 1 :]) for dimension in range(len(shape)))


def layout(tensor: DLTensor) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Its shape, and its strides in elements."""
    shape = tuple(tensor.shape[d] for d in range(tensor.ndim))
    if not tensor.strides:
        return shape, compact_strides(shape)
    return shape, tuple(tensor.strides[d] for d in range(tensor.ndim))


def _code(letters: str) -> int:
    return next(code for code, kind in _KINDS.items() if kind == letters)


def as_bfloat(tensor: DLTensor) -> DLTensor:
    """The same 16-bit elements, taken for bf16."""
    view = DLTensor.from_buffer_copy(tensor)
    view.code = _code("bf")
    return view


def flat_tensor(type: Type, size: int) -> DLTensor:
    """A dense tensor of one dimension in host memory, whose `data` is yet to be set."""
    code = _code("b" if type == "bool" else type.rstrip(string.digits))
    shape = ctypes.pointer(ctypes.c_int64(size))
    return DLTensor(None, _CPU, 0, 1, code, max(width(type), 8), 1, shape)


_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Borrowed:
    """An array's DLTensor, valid while this object lives. The capsule's destructor releases it."""

    def __init__(self, array: Any) -> None:
        try:
            self._capsule = array.__dlpack__(max_version=(1, 0), copy=False)
        except TypeError:  # A producer from before DLPack 1.0.
            self._capsule = array.__dlpack__()
        name = _capsule_name(self._capsule)
        address = _capsule_pointer(self._capsule, name)
        if name == b"dltensor_versioned":
            managed = _ManagedTensorVersioned.from_address(address)
            self.tensor: DLTensor = managed.tensor
            self.read_only = bool(managed.flags & _READ_ONLY)
        else:
            self.tensor, self.read_only = DLTensor.from_address(address), False
