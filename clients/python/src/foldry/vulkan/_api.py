"""The Vulkan binding, and its errors as ours.

A structure of the binding keeps alive what it points to, but a copy of it does not. So one that
goes into a list or into another structure must also stay in a variable until the call returns.
"""

import contextlib
from collections.abc import Iterator

from foldry.errors import FoldryError

try:
    import vulkan as vk
except ImportError as cause:
    raise ImportError("foldry.vulkan needs a binding; run: pip install 'foldry[vulkan]'") from cause
except OSError as cause:
    raise ImportError(
        "foldry.vulkan cannot load libvulkan.so.1; install the Vulkan loader (libvulkan1)"
    ) from cause

__all__ = ["DeviceError", "failing_to", "vk"]


class DeviceError(FoldryError):
    """There is no such Vulkan device, or it lacks a feature, has too low a limit, or failed."""


@contextlib.contextmanager
def failing_to(action: str) -> Iterator[None]:
    try:
        yield
    except (vk.VkErrorOutOfDeviceMemory, vk.VkErrorOutOfHostMemory) as cause:
        raise MemoryError(f"Vulkan has no memory to {action}") from cause
    except (vk.VkError, vk.VkException) as cause:
        raise DeviceError(f"Vulkan failed to {action}: {type(cause).__name__}") from cause
