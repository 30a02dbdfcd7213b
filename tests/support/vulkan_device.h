// A Vulkan compute device with every feature that it offers. Failures are std::runtime_error.
#pragma once

#include <vulkan/vulkan.h>

#include <cstdint>
#include <string>
#include <vector>

#include "tests/support/dispatch.h"

namespace foldry::test {

// It lives as long as its process.
class VulkanDevice {
 public:
  // Prefers a CPU driver.
  VulkanDevice();

  // Runs the dispatches in order, each seeing what the earlier ones wrote, and updates `buffers`.
  void Run(std::vector<std::string>& buffers, const std::vector<Dispatch>& dispatches);

 private:
  class Submission;

  VkPhysicalDevice physical_ = VK_NULL_HANDLE;
  VkDevice device_ = VK_NULL_HANDLE;
  VkQueue queue_ = VK_NULL_HANDLE;
  uint32_t queue_family_ = 0;
};

}  // namespace foldry::test
