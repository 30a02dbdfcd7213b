"""Submits commands, which run in order while the caller goes on."""

import atexit
import contextlib
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any

from foldry.vulkan._api import failing_to, vk

# Past this many unfinished submissions the caller waits, which bounds what they keep alive.
_MOST_PENDING = 32
# In nanoseconds. Python handles Ctrl-C only between waits.
_LONGEST_WAIT = 100_000_000

_STAGES = vk.VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | vk.VK_PIPELINE_STAGE_TRANSFER_BIT
_WRITES = vk.VK_ACCESS_SHADER_WRITE_BIT | vk.VK_ACCESS_TRANSFER_WRITE_BIT
_READS = vk.VK_ACCESS_SHADER_READ_BIT | vk.VK_ACCESS_TRANSFER_READ_BIT | vk.VK_ACCESS_HOST_READ_BIT
_BARRIER = vk.VkMemoryBarrier(srcAccessMask=_WRITES, dstAccessMask=_READS | _WRITES)
_BEGIN = vk.VkCommandBufferBeginInfo(flags=vk.VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT)


class Submission:
    """A command buffer, and what must live until it has run. It is then used again."""

    def __init__(self, device: Any, pool: Any) -> None:
        self._device = device
        info = vk.VkCommandBufferAllocateInfo(commandPool=pool, commandBufferCount=1)
        self.commands = vk.vkAllocateCommandBuffers(device, info)[0]
        self.fence = vk.vkCreateFence(device, vk.VkFenceCreateInfo(), None)
        self.info = vk.VkSubmitInfo(pCommandBuffers=[self.commands])
        self.kept: list[object] = []
        self._descriptors = None
        self._capacity = 0

    def barrier(self) -> None:
        """All later commands, and the host, see what the earlier ones wrote."""
        later = _STAGES | vk.VK_PIPELINE_STAGE_HOST_BIT
        vk.vkCmdPipelineBarrier(self.commands, _STAGES, later, 0, 1, _BARRIER, 0, None, 0, None)

    def descriptor_set(self, layout: Any, buffers: int) -> Any:
        """There is one for each submission."""
        if buffers > self._capacity:
            size = vk.VkDescriptorPoolSize(vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, buffers)
            info = vk.VkDescriptorPoolCreateInfo(maxSets=1, pPoolSizes=[size])
            larger = vk.vkCreateDescriptorPool(self._device, info, None)
            vk.vkDestroyDescriptorPool(self._device, self._descriptors, None)
            self._descriptors, self._capacity = larger, buffers
        vk.vkResetDescriptorPool(self._device, self._descriptors, 0)
        info = vk.VkDescriptorSetAllocateInfo(
            descriptorPool=self._descriptors, pSetLayouts=[layout]
        )
        return vk.vkAllocateDescriptorSets(self._device, info)[0]


class Queue:
    """Safe for several threads."""

    def __init__(self, device: Any, family: int) -> None:
        self._device = device
        self._handle = vk.vkGetDeviceQueue(device, family, 0)
        info = vk.VkCommandPoolCreateInfo(
            flags=vk.VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT, queueFamilyIndex=family
        )
        self._pool = vk.vkCreateCommandPool(device, info, None)
        self._lock = threading.Lock()
        self._pending: deque[Submission] = deque()
        self._spare: list[Submission] = []
        # A driver must not be unloaded while it works.
        atexit.register(self.wait)

    @contextlib.contextmanager
    def submit(self, kept: Sequence[object]) -> Iterator[Submission]:
        """Submits what the block records, unless it raises. `kept` lives until that has run."""
        with self._lock, failing_to("submit commands"):
            while self._pending and self._retire_oldest(timeout=0):
                pass
            self._drain(_MOST_PENDING - 1)
            submission = self._spare.pop() if self._spare else Submission(self._device, self._pool)
            try:
                vk.vkResetCommandBuffer(submission.commands, 0)
                vk.vkBeginCommandBuffer(submission.commands, _BEGIN)
                yield submission
                submission.barrier()
                vk.vkEndCommandBuffer(submission.commands)
                vk.vkResetFences(self._device, 1, [submission.fence])
            except BaseException:
                self._spare.append(submission)
                raise
            submission.kept.extend(kept)
            vk.vkQueueSubmit(self._handle, 1, submission.info, submission.fence)
            self._pending.append(submission)

    def wait(self) -> None:
        with self._lock, failing_to("run commands"):
            self._drain(0)

    def _drain(self, left: int) -> None:
        while len(self._pending) > left:
            self._retire_oldest(_LONGEST_WAIT)

    def _retire_oldest(self, timeout: int) -> bool:
        try:
            vk.vkWaitForFences(self._device, 1, [self._pending[0].fence], vk.VK_TRUE, timeout)
        except vk.VkTimeout:
            return False
        done = self._pending.popleft()
        done.kept.clear()
        self._spare.append(done)
        return True
