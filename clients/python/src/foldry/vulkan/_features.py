"""Finds which of the features that graphs may need a device has, by their names in Vulkan."""

from typing import Any, NamedTuple

from foldry.vulkan._api import vk

VULKAN_1_1 = vk.VK_MAKE_VERSION(1, 1, 0)
VULKAN_1_2 = vk.VK_MAKE_VERSION(1, 2, 0)

_FLOAT_CONTROLS = "VK_KHR_shader_float_controls"
_FLOAT_ATOMICS = "VK_EXT_shader_atomic_float"
# The first confines a stray index to its buffer. Every device has it.
_CORE = ("robustBufferAccess", "shaderInt16", "shaderInt64", "shaderFloat64")


class _Group(NamedTuple):
    structure: Any
    extension: str | None
    names: tuple[str, ...]


_GROUPS = (
    _Group(vk.VkPhysicalDevice16BitStorageFeatures, None, ("storageBuffer16BitAccess",)),
    _Group(
        vk.VkPhysicalDevice8BitStorageFeatures, "VK_KHR_8bit_storage", ("storageBuffer8BitAccess",)
    ),
    _Group(
        vk.VkPhysicalDeviceShaderFloat16Int8Features,
        "VK_KHR_shader_float16_int8",
        ("shaderFloat16", "shaderInt8"),
    ),
    _Group(
        vk.VkPhysicalDeviceShaderAtomicInt64Features,
        "VK_KHR_shader_atomic_int64",
        ("shaderBufferInt64Atomics", "shaderSharedInt64Atomics"),
    ),
    _Group(
        vk.VkPhysicalDeviceShaderSubgroupExtendedTypesFeatures,
        "VK_KHR_shader_subgroup_extended_types",
        ("shaderSubgroupExtendedTypes",),
    ),
    _Group(
        vk.VkPhysicalDeviceShaderAtomicFloatFeaturesEXT,
        _FLOAT_ATOMICS,
        ("shaderBufferFloat32AtomicAdd", "shaderSharedFloat32AtomicAdd"),
    ),
)
_FLOAT_PROPERTIES = [
    f"shader{mode}Float{width}"
    for mode in ("SignedZeroInfNanPreserve", "RoundingModeRTE")
    for width in (16, 32, 64)
]
_SUBGROUP_BITS = [
    f"VK_SUBGROUP_FEATURE_{kind}_BIT" for kind in ("BASIC", "ARITHMETIC", "BALLOT", "SHUFFLE")
]


def properties(physical: Any, structure: Any) -> Any:
    """Fills one of the structures that extend VkPhysicalDeviceProperties2."""
    vk.vkGetPhysicalDeviceProperties2(physical, vk.VkPhysicalDeviceProperties2(pNext=structure))
    return structure


class Features:
    """Those that the device has, and the `extensions` and `chain` that enable them all."""

    def __init__(self, physical: Any, version: int) -> None:
        listed = vk.vkEnumerateDeviceExtensionProperties(physical, None)
        self._offered = {extension.extensionName for extension in listed}
        self._version = version
        self.extensions: list[str] = []
        self.names: set[str] = set()

        core = vk.vkGetPhysicalDeviceFeatures(physical)
        enabled = vk.VkPhysicalDeviceFeatures(**self._take(core, _CORE))
        chain = None
        for group in _GROUPS:
            if self._enable(group.extension):
                found = group.structure()
                vk.vkGetPhysicalDeviceFeatures2(physical, vk.VkPhysicalDeviceFeatures2(pNext=found))
                chain = group.structure(pNext=chain, **self._take(found, group.names))
        self.chain = vk.VkPhysicalDeviceFeatures2(pNext=chain, features=enabled)

        if self._enable(_FLOAT_CONTROLS):
            floats = properties(physical, vk.VkPhysicalDeviceFloatControlsProperties())
            self.names.update(name for name in _FLOAT_PROPERTIES if getattr(floats, name))
        operations = properties(
            physical, vk.VkPhysicalDeviceSubgroupProperties()
        ).supportedOperations
        self.names.update(bit for bit in _SUBGROUP_BITS if operations & getattr(vk, bit))

    def _enable(self, extension: str | None) -> bool:
        if extension is None or (self._version >= VULKAN_1_2 and extension != _FLOAT_ATOMICS):
            return True  # It is a part of the core.
        if extension in self._offered:
            self.extensions.append(extension)
        return extension in self._offered

    def _take(self, found: Any, names: tuple[str, ...]) -> dict[str, int]:
        present = [name for name in names if getattr(found, name)]
        self.names.update(present)
        return dict.fromkeys(present, vk.VK_TRUE)
