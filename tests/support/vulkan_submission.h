// One command buffer, and the objects that it needs. Failures are std::runtime_error.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "tests/support/draw.h"
#include "tests/support/vulkan_calls.h"
#include "tests/support/vulkan_device.h"

namespace foldry::test {

// It destroys its objects in reverse order.
class Submission {
 public:
  struct Buffer {
    VkBuffer handle;
    std::span<char> mapped;
  };
  struct DeviceImage {
    Image shape;
    VkImage handle;
    VkImageView view;
  };

  explicit Submission(const VulkanDevice& owner) : owner_(owner) {}
  Submission(const Submission&) = delete;
  ~Submission();

  void Begin();
  void AddBuffer(const std::string& bytes);
  void AddImage(const DeviceImage& image) { images_.push_back(image); }
  // Makes all that has been recorded visible to later commands and to the host.
  void Barrier();
  void SubmitAndWait();

  VkDeviceMemory Allocate(const VkMemoryRequirements& needs, VkMemoryPropertyFlags properties);

  template <typename Handle>
  using Destroy = void (*)(VkDevice, Handle, const VkAllocationCallbacks*);

  template <typename Handle>
  Handle Own(Handle handle, Destroy<Handle> destroy) {
    undo_.emplace_back([=, this] { destroy(device(), handle, nullptr); });
    return handle;
  }

  template <typename Handle, typename Info>
  Handle Create(VkResult (*create)(VkDevice, const Info*, const VkAllocationCallbacks*, Handle*),
                Destroy<Handle> destroy, const Info& info) {
    Handle handle;
    Check(create(device(), &info, nullptr, &handle), "creating a Vulkan object");
    return Own(handle, destroy);
  }

  VkPhysicalDevice physical() const { return owner_.physical; }
  VkDevice device() const { return owner_.device; }
  VkQueue queue() const { return owner_.queue; }
  VkCommandBuffer commands() const { return commands_; }
  const Buffer& buffer(uint32_t index) const { return Requested(buffers_, index, "buffer"); }
  const DeviceImage& image(uint32_t index) const { return Requested(images_, index, "image"); }

 private:
  const VulkanDevice& owner_;
  VkCommandBuffer commands_ = VK_NULL_HANDLE;
  std::vector<Buffer> buffers_;
  std::vector<DeviceImage> images_;
  std::vector<std::function<void()>> undo_;
};

}  // namespace foldry::test
