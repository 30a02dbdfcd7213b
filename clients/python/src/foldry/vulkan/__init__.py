"""Runs graphs that were compiled to SPIR-V on a Vulkan device."""

from foldry.vulkan._api import DeviceError
from foldry.vulkan._array import Array, array, zeros
from foldry.vulkan._device import Device, device
from foldry.vulkan._kernel import Kernel

__all__ = ["Array", "Device", "DeviceError", "Kernel", "array", "device", "zeros"]
