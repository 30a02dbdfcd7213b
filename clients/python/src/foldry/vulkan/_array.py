"""Arrays that stay on a device, and the host's arrays that they are copied from and to."""

import ctypes
import math
import operator
import re
from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from foldry._calls import holds_bits
from foldry._dlpack import Borrowed, compact_strides, layout, type_name
from foldry._scalars import Type, width, wire_type
from foldry.vulkan._device import Device
from foldry.vulkan._device import device as find_device
from foldry.vulkan._memory import Region, record_clear

# DLPack's CPU, and the pinned and managed memory of CUDA and ROCm.
_HOST_DEVICES = (1, 3, 11, 13)


def _bfloat_bits(values: Any) -> Any:
    """Rounds f32 to nearest even."""
    bits = values.view(np.uint32).astype(np.uint64)
    rounded = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16
    return np.where(np.isnan(values), 0x7FC0, rounded).astype(np.uint16)


class HostArray:
    """An array that speaks DLPack, of any type. `elements` views it as opaque items."""

    def __init__(self, array: Any, name: str) -> None:
        if not hasattr(array, "__dlpack__"):
            raise TypeError(f"{name} must support DLPack, as a NumPy array does")
        self._borrowed = Borrowed(array)
        tensor = self._borrowed.tensor
        if tensor.device_type not in _HOST_DEVICES:
            raise TypeError(f"{name} is not in host memory")
        self.type = type_name(tensor)
        self.read_only = self._borrowed.read_only
        self.address: int = (tensor.data or 0) + tensor.byte_offset
        self.shape, self.strides = layout(tensor)
        self._item = np.dtype(f"V{tensor.lanes * max(tensor.bits // 8, 1)}")

        reaches = [step * (n - 1) for n, step in zip(self.shape, self.strides, strict=True)]
        # The bytes from the lowest element to the highest, and before element 0.
        self.span = (1 + sum(map(abs, reaches))) * self._item.itemsize if all(self.shape) else 0
        before = -sum(min(reach, 0) for reach in reaches) * self._item.itemsize if self.span else 0
        memory = (ctypes.c_ubyte * self.span).from_address(self.address - before)
        self.elements = self.view(memory, self.strides, before)

    def view(self, memory: Any, strides: Sequence[int], offset: int = 0) -> Any:
        """An array like `elements` in other memory."""
        if not self.span:
            return np.empty(self.shape, self._item)
        steps = [stride * self._item.itemsize for stride in strides]
        return np.ndarray(self.shape, self._item, memory, offset, steps)

    def upload(self, region: Region, strides: Sequence[int]) -> None:
        staging = Region.allocate(region.buffer.device, region.size, mapped=True)
        if region.size > self.elements.nbytes:  # It has gaps.
            np.frombuffer(staging.buffer.bytes, np.uint8)[:] = 0
        self.view(staging.buffer.bytes, strides)[...] = self.elements
        region.copy_from(staging)

    def download(self, region: Region, strides: Sequence[int]) -> None:
        """Leaves alone what lies between the elements."""
        with region.reading() as data:
            self.elements[...] = self.view(data, strides)


class Array:
    """A dense, row-major array in a device's memory. Make one with `array` or `zeros`.

    On the host, the lanes of a vector type such as "f32x4" are one more dimension, the last.
    """

    def __init__(self, shape: Sequence[int], type: str, device: Device) -> None:
        self.shape = tuple(map(operator.index, shape))
        if any(extent < 0 for extent in self.shape):
            raise ValueError(f"the shape {self.shape} has a negative extent")
        vector = re.fullmatch(r"(\w+)x([2-9]|1[0-6])", str(type))
        self._scalar = cast(Type, vector[1] if vector else type)
        wire_type(self._scalar)  # It refuses an unknown type.
        self.type, self.device = type, device
        self._host_shape = (*self.shape, int(vector[2])) if vector else self.shape
        size = math.prod(self._host_shape) * max(width(self._scalar) // 8, 1)
        self._region = Region.allocate(device, size)

    def __repr__(self) -> str:
        return f"<{self.type} array of shape {self.shape} on {self.device.name}>"

    def copy_from(self, source: Any) -> None:
        """Takes a host array of the same type and shape, which may be changed once this returns."""
        if self._scalar == "bf16" and isinstance(source, np.ndarray) and source.dtype == np.float32:
            source = _bfloat_bits(source)
        host = self._matching(source, "the source")
        host.upload(self._region, compact_strides(host.shape))

    def copy_to(self, destination: Any) -> None:
        """Waits for the calls so far, and fills a host array of the same type and shape."""
        host = self._matching(destination, "the destination")
        if host.read_only:
            raise ValueError("the destination is read-only")
        host.download(self._region, compact_strides(host.shape))

    def numpy(self) -> Any:
        """Waits for the calls so far, and returns a copy. NumPy lacks bf16, which becomes f32."""
        with self._region.reading() as data:
            copied = bytearray(data)
        if self._scalar == "bf16":
            flat = (np.frombuffer(copied, np.uint16).astype(np.uint32) << 16).view(np.float32)
        else:
            code = "?" if self._scalar == "bool" else f"{self._scalar[0]}{width(self._scalar) // 8}"
            flat = np.frombuffer(copied, code)
        return flat.reshape(self._host_shape)

    def _matching(self, array: Any, name: str) -> HostArray:
        host = HostArray(array, name)
        if holds_bits(self._scalar, host.type):
            host.type = self._scalar
        if (host.type, host.shape) not in (
            (self.type, self.shape),
            (self._scalar, self._host_shape),
        ):
            raise ValueError(
                f"{name} is {host.type} of shape {host.shape}, "
                f"and not {self._scalar} of shape {self._host_shape}"
            )
        return host


def array(source: Any, device: Device | None = None) -> Array:
    """Copies a host array that speaks DLPack to the device."""
    host = HostArray(source, "the source")
    copy = Array(host.shape, host.type, device or find_device())
    copy.copy_from(source)
    return copy


def zeros(shape: Sequence[int], type: str, device: Device | None = None) -> Array:
    """The type is as a graph spells it, such as "f32"."""
    made = Array(shape, type, device or find_device())
    with made.device._queue.submit([made]) as submission:
        record_clear(submission.commands, made._region.buffer)
    return made
