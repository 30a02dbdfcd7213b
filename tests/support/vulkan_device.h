// A Vulkan device with every core feature that it offers. Failures are std::runtime_error.
#pragma once

#include <vulkan/vulkan.h>

#include <cstdint>

#include "tests/support/draw.h"

namespace foldry::test {

// It lives as long as its process.
struct VulkanDevice {
  // Prefers a CPU driver.
  VulkanDevice();

  // Carries out the request, and updates its buffers.
  void Run(Request& request) const;

  VkPhysicalDevice physical = VK_NULL_HANDLE;
  VkDevice device = VK_NULL_HANDLE;
  VkQueue queue = VK_NULL_HANDLE;
  uint32_t queue_family = 0;
};

}  // namespace foldry::test
