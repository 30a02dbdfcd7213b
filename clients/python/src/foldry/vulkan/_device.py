"""Chooses and opens a device."""

import functools
import os
import threading
from typing import Any

from foldry.vulkan._api import DeviceError, failing_to, vk
from foldry.vulkan._features import VULKAN_1_1, VULKAN_1_2, Features, properties
from foldry.vulkan._queue import Queue

_PREFERRED_TYPES = (
    vk.VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU,
    vk.VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
    vk.VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU,
    vk.VK_PHYSICAL_DEVICE_TYPE_CPU,
    vk.VK_PHYSICAL_DEVICE_TYPE_OTHER,
)
_LIMITS = (
    "maxComputeSharedMemorySize",
    "maxComputeWorkGroupInvocations",
    "maxDescriptorSetStorageBuffers",
    "maxMemoryAllocationCount",
    "maxPerStageDescriptorStorageBuffers",
    "maxPushConstantsSize",
    "maxStorageBufferRange",
    "minStorageBufferOffsetAlignment",
)
_LIMITS_BY_AXIS = ("maxComputeWorkGroupCount", "maxComputeWorkGroupSize")

_opening = threading.Lock()


class Device:
    """A Vulkan device, which stays open until the process ends. Get one with `device`.

    `features` and `limits` hold those that matter to graphs, under their names in Vulkan.
    """

    def __init__(self, physical: Any) -> None:
        described = vk.vkGetPhysicalDeviceProperties(physical)
        self.name: str = described.deviceName
        features = Features(physical, described.apiVersion)
        self.features = frozenset(features.names)

        self.limits: dict[str, int] = {name: getattr(described.limits, name) for name in _LIMITS}
        for name in _LIMITS_BY_AXIS:
            for axis, limit in enumerate(getattr(described.limits, name)):
                self.limits[f"{name}[{axis}]"] = limit
        more = properties(physical, vk.VkPhysicalDeviceMaintenance3Properties())
        self.limits["maxMemoryAllocationSize"] = more.maxMemoryAllocationSize

        memory = vk.vkGetPhysicalDeviceMemoryProperties(physical)
        self._memory_types: list[int] = [
            memory.memoryTypes[index].propertyFlags for index in range(memory.memoryTypeCount)
        ]
        self._allocations: set[Any] = set()

        family = _compute_families(physical)[0]
        queue = vk.VkDeviceQueueCreateInfo(queueFamilyIndex=family, pQueuePriorities=[1.0])
        info = vk.VkDeviceCreateInfo(
            pNext=features.chain,
            pQueueCreateInfos=[queue],
            ppEnabledExtensionNames=features.extensions,
        )
        with failing_to(f"open {self.name}"):
            self._handle = vk.vkCreateDevice(physical, info, None)
            self._queue = Queue(self._handle, family)

    def __repr__(self) -> str:
        return f"<Vulkan device {self.name}>"

    def synchronize(self) -> None:
        """Waits for all calls and copies so far."""
        self._queue.wait()

    def _check_limit(self, name: str, needed: int, what: str) -> None:
        if needed > self.limits[name]:
            raise DeviceError(
                f"{what}: {needed} is more than {self.name} allows, "
                f"whose {name} is {self.limits[name]}"
            )


def _compute_families(physical: Any) -> list[int]:
    families = vk.vkGetPhysicalDeviceQueueFamilyProperties(physical)
    return [i for i, family in enumerate(families) if family.queueFlags & vk.VK_QUEUE_COMPUTE_BIT]


@functools.cache
def _usable() -> list[tuple[str, Any]]:
    """Names and physical devices, the best first."""
    application = vk.VkApplicationInfo(pEngineName="Foldry", apiVersion=VULKAN_1_2)
    with failing_to("find a driver"):
        instance = vk.vkCreateInstance(vk.VkInstanceCreateInfo(pApplicationInfo=application), None)
        found = [
            (vk.vkGetPhysicalDeviceProperties(physical), physical)
            for physical in vk.vkEnumeratePhysicalDevices(instance)
        ]
    found.sort(key=lambda pair: _PREFERRED_TYPES.index(pair[0].deviceType))
    return [
        (described.deviceName, physical)
        for described, physical in found
        if described.apiVersion >= VULKAN_1_1 and _compute_families(physical)
    ]


@functools.cache
def _opened(index: int) -> Device:
    return Device(_usable()[index][1])


def device(which: str | int | None = None) -> Device:
    """The device with that number or part of a name, or else FOLDRY_VULKAN_DEVICE's, or else 0.

    Discrete GPUs come first, then integrated ones, and drivers that use the CPU last.
    """
    wanted = os.environ.get("FOLDRY_VULKAN_DEVICE", "") if which is None else str(which)
    with _opening:
        names = [name for name, _ in _usable()]
        for index, name in enumerate(names):
            if wanted == str(index) if wanted.isdigit() else wanted.lower() in name.lower():
                return _opened(index)
    if not names:
        raise DeviceError("no device computes with Vulkan 1.1 or later; install a driver")
    listed = "; ".join(f"{index}: {name}" for index, name in enumerate(names))
    raise DeviceError(f"there is no Vulkan device {wanted!r}; the devices are {listed}")
