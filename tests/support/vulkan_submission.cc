#include "tests/support/vulkan_submission.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace foldry::test {
namespace {

constexpr uint64_t kTimeLimitNanoseconds = 120'000'000'000;

}  // namespace

Submission::~Submission() {
  std::for_each(undo_.rbegin(), undo_.rend(), [](const auto& undo) { undo(); });
}

void Submission::Begin() {
  const VkCommandPoolCreateInfo pool{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                     .queueFamilyIndex = owner_.queue_family};
  const VkCommandBufferAllocateInfo allocate{
      .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
      .commandPool = Create(vkCreateCommandPool, vkDestroyCommandPool, pool),
      .commandBufferCount = 1};
  VK_CHECK(vkAllocateCommandBuffers, device(), &allocate, &commands_);
  const VkCommandBufferBeginInfo begin{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  VK_CHECK(vkBeginCommandBuffer, commands_, &begin);
}

void Submission::AddBuffer(const std::string& bytes) {
  const VkBufferCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
      .size = std::max<size_t>((bytes.size() + 3) / 4 * 4, 4),
      .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT |
               VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT |
               VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
               VK_BUFFER_USAGE_VERTEX_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
  VkBuffer buffer = Create(vkCreateBuffer, vkDestroyBuffer, info);
  VkMemoryRequirements needs;
  vkGetBufferMemoryRequirements(device(), buffer, &needs);
  VkDeviceMemory memory =
      Allocate(needs, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
  VK_CHECK(vkBindBufferMemory, device(), buffer, memory, 0);
  void* mapped = nullptr;
  VK_CHECK(vkMapMemory, device(), memory, 0, VK_WHOLE_SIZE, 0, &mapped);
  std::memset(mapped, 0, info.size);
  std::memcpy(mapped, bytes.data(), bytes.size());
  buffers_.push_back({buffer, {static_cast<char*>(mapped), bytes.size()}});
}

void Submission::Barrier() {
  const VkMemoryBarrier barrier{
      .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
      .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
      .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
  vkCmdPipelineBarrier(commands_, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                       VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
                       &barrier, 0, nullptr, 0, nullptr);
}

void Submission::SubmitAndWait() {
  VK_CHECK(vkEndCommandBuffer, commands_);
  VkFence fence = Create(vkCreateFence, vkDestroyFence,
                         VkFenceCreateInfo{.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO});
  const VkSubmitInfo submit{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                            .commandBufferCount = 1,
                            .pCommandBuffers = &commands_};
  VK_CHECK(vkQueueSubmit, owner_.queue, 1, &submit, fence);
  if (vkWaitForFences(device(), 1, &fence, VK_TRUE, kTimeLimitNanoseconds) != VK_SUCCESS) {
    // Only the end of the process stops a kernel.
    std::fputs("vulkan_runner: the kernel did not finish\n", stderr);
    std::_Exit(1);
  }
}

VkDeviceMemory Submission::Allocate(const VkMemoryRequirements& needs,
                                    VkMemoryPropertyFlags properties) {
  VkPhysicalDeviceMemoryProperties memory;
  vkGetPhysicalDeviceMemoryProperties(physical(), &memory);
  for (uint32_t i = 0; i < memory.memoryTypeCount; ++i) {
    if (!(needs.memoryTypeBits >> i & 1)) continue;
    if ((memory.memoryTypes[i].propertyFlags & properties) != properties) continue;
    const VkMemoryAllocateFlagsInfo flags{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                          .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    const VkMemoryAllocateInfo allocate{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, needs.size,
                                        i};
    return Create(vkAllocateMemory, vkFreeMemory, allocate);
  }
  throw std::runtime_error("the device has no memory of the kind that is needed");
}

}  // namespace foldry::test
