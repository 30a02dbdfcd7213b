"""Buffers in a device's memory, and copies to and from them."""

import contextlib
import weakref
from collections.abc import Iterator
from typing import Any, NamedTuple

from foldry.vulkan._api import failing_to, vk
from foldry.vulkan._device import Device

_USAGE = (
    vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT
    | vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT
    | vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT
)
_MAPPED = vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
# The kinds of memory to ask for, the best first. Every device has the last of each.
_FOR_DEVICE = (vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,)
_FOR_HOST = (_MAPPED | vk.VK_MEMORY_PROPERTY_HOST_CACHED_BIT, _MAPPED)
# Vulkan has no empty buffers, and fills whole words.
_GRAIN = 16


def _free(device: Device, buffer: Any, allocations: list[Any]) -> None:
    vk.vkDestroyBuffer(device._handle, buffer, None)
    for memory in allocations:
        device._allocations.remove(memory)
        vk.vkFreeMemory(device._handle, memory, None)


class Buffer:
    """Freed when nothing refers to it, unfinished commands included. `mapped` is for the host."""

    def __init__(self, device: Device, size: int, *, mapped: bool = False) -> None:
        self.device = device
        self.size = -(-max(size, 1) // _GRAIN) * _GRAIN
        device._check_limit("maxMemoryAllocationSize", self.size, "the bytes of a buffer")
        if len(device._allocations) >= device.limits["maxMemoryAllocationCount"]:
            device.synchronize()  # That frees what only commands still held.
        device._check_limit("maxMemoryAllocationCount", len(device._allocations) + 1, "buffers")

        with failing_to(f"allocate {size} bytes"):
            info = vk.VkBufferCreateInfo(size=self.size, usage=_USAGE)
            self.handle = vk.vkCreateBuffer(device._handle, info, None)
            allocations: list[Any] = []
            weakref.finalize(self, _free, device, self.handle, allocations).atexit = False
            needed = vk.vkGetBufferMemoryRequirements(device._handle, self.handle)
            kind = next(
                index
                for wanted in (_FOR_HOST if mapped else _FOR_DEVICE)
                for index, flags in enumerate(device._memory_types)
                if needed.memoryTypeBits >> index & 1 and flags & wanted == wanted
            )
            info = vk.VkMemoryAllocateInfo(allocationSize=needed.size, memoryTypeIndex=kind)
            memory = vk.vkAllocateMemory(device._handle, info, None)
            allocations.append(memory)
            device._allocations.add(memory)
            vk.vkBindBufferMemory(device._handle, self.handle, memory, 0)
            if mapped:
                self.bytes = memoryview(vk.vkMapMemory(device._handle, memory, 0, self.size, 0))


class Region(NamedTuple):
    """Some bytes of a buffer."""

    buffer: Buffer
    offset: int
    size: int

    @staticmethod
    def allocate(device: Device, size: int, *, mapped: bool = False) -> "Region":
        return Region(Buffer(device, size, mapped=mapped), 0, size)

    def record_copy(self, commands: Any, source: "Region") -> None:
        if self.size:
            part = vk.VkBufferCopy(source.offset, self.offset, self.size)
            vk.vkCmdCopyBuffer(commands, source.buffer.handle, self.buffer.handle, 1, part)

    def copy_from(self, source: "Region") -> None:
        with self.buffer.device._queue.submit([self, source]) as submission:
            self.record_copy(submission.commands, source)

    def write(self, data: memoryview) -> None:
        staging = Region.allocate(self.buffer.device, self.size, mapped=True)
        staging.buffer.bytes[: self.size] = data
        self.copy_from(staging)

    @contextlib.contextmanager
    def reading(self) -> Iterator[memoryview]:
        """The bytes after all commands so far. They are valid only in the block."""
        staging = Region.allocate(self.buffer.device, self.size, mapped=True)
        staging.copy_from(self)
        self.buffer.device.synchronize()
        with staging.buffer.bytes[: self.size] as data:
            yield data


def record_clear(commands: Any, buffer: Buffer) -> None:
    vk.vkCmdFillBuffer(commands, buffer.handle, 0, buffer.size, 0)
