#include "tests/support/vulkan_device.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <stdexcept>

namespace foldry::test {
namespace {

constexpr uint64_t kTimeLimitNanoseconds = 120'000'000'000;

void Check(VkResult result, const char* call) {
  if (result != VK_SUCCESS) {
    throw std::runtime_error(std::string(call) + " returned " + std::to_string(result));
  }
}
#define VK_CHECK(function, ...) Check(function(__VA_ARGS__), #function)

template <typename List>
uint32_t Count(const List& list) {
  return static_cast<uint32_t>(list.size());
}

// Vulkan's two-call idiom: once for the count, once for the items.
template <typename Item, typename Function, typename... Leading>
std::vector<Item> Enumerate(Function function, Leading... leading) {
  uint32_t count = 0;
  function(leading..., &count, nullptr);
  std::vector<Item> items(count);
  function(leading..., &count, items.data());
  return items;
}

VkDescriptorType DescriptorType(const Binding& binding) {
  return binding.uniform ? VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
}

VkPhysicalDevice ChooseDevice() {
  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      .apiVersion = VK_API_VERSION_1_3};
  const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                  .pApplicationInfo = &application};
  VkInstance instance;
  VK_CHECK(vkCreateInstance, &info, nullptr, &instance);
  const auto devices = Enumerate<VkPhysicalDevice>(vkEnumeratePhysicalDevices, instance);
  if (devices.empty()) throw std::runtime_error("there is no Vulkan device");
  for (VkPhysicalDevice device : devices) {
    VkPhysicalDeviceProperties properties;
    vkGetPhysicalDeviceProperties(device, &properties);
    if (properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU) return device;
  }
  return devices.front();
}

}  // namespace

// The objects of one Run, which it destroys in reverse order.
class VulkanDevice::Submission {
 public:
  explicit Submission(const VulkanDevice& owner) : owner_(owner), device_(owner.device_) {}
  Submission(const Submission&) = delete;
  ~Submission() {
    std::for_each(undo_.rbegin(), undo_.rend(), [](const auto& undo) { undo(); });
  }

  void Begin() {
    const VkCommandPoolCreateInfo pool{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                       .queueFamilyIndex = owner_.queue_family_};
    const VkCommandBufferAllocateInfo allocate{
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
        .commandPool = Create(vkCreateCommandPool, vkDestroyCommandPool, pool),
        .commandBufferCount = 1};
    VK_CHECK(vkAllocateCommandBuffers, device_, &allocate, &commands_);
    const VkCommandBufferBeginInfo begin{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    VK_CHECK(vkBeginCommandBuffer, commands_, &begin);
  }

  // Returns where the buffer is mapped.
  const char* AddBuffer(const std::string& bytes) {
    const VkBufferCreateInfo info{
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
        .size = std::max<size_t>((bytes.size() + 3) / 4 * 4, 4),
        .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT};
    VkBuffer buffer = Create(vkCreateBuffer, vkDestroyBuffer, info);
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(device_, buffer, &needs);
    const VkMemoryAllocateInfo allocate{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                        .allocationSize = needs.size,
                                        .memoryTypeIndex = HostMemoryType(needs.memoryTypeBits)};
    VkDeviceMemory memory = Create(vkAllocateMemory, vkFreeMemory, allocate);
    VK_CHECK(vkBindBufferMemory, device_, buffer, memory, 0);
    void* mapped = nullptr;
    VK_CHECK(vkMapMemory, device_, memory, 0, VK_WHOLE_SIZE, 0, &mapped);
    std::memset(mapped, 0, info.size);
    std::memcpy(mapped, bytes.data(), bytes.size());
    buffers_.push_back(buffer);
    return static_cast<const char*>(mapped);
  }

  void AddDispatch(const Dispatch& dispatch) {
    const std::vector<VkDescriptorSetLayout> sets = SetLayouts(dispatch.bindings);
    std::string push = dispatch.push_constants;
    push.resize((push.size() + 3) / 4 * 4);
    const VkPushConstantRange range{VK_SHADER_STAGE_COMPUTE_BIT, 0, Count(push)};
    const VkPipelineLayoutCreateInfo info{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                          .setLayoutCount = Count(sets),
                                          .pSetLayouts = sets.data(),
                                          .pushConstantRangeCount = push.empty() ? 0U : 1U,
                                          .pPushConstantRanges = &range};
    VkPipelineLayout layout = Create(vkCreatePipelineLayout, vkDestroyPipelineLayout, info);

    vkCmdBindPipeline(commands_, VK_PIPELINE_BIND_POINT_COMPUTE, Pipeline(dispatch, layout));
    if (!sets.empty()) BindBuffers(dispatch.bindings, sets, layout);
    if (!push.empty()) {
      vkCmdPushConstants(commands_, layout, range.stageFlags, 0, range.size, push.data());
    }
    vkCmdDispatch(commands_, dispatch.groups[0], dispatch.groups[1], dispatch.groups[2]);
    const VkMemoryBarrier barrier{
        .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
        .srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT,
        .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
    vkCmdPipelineBarrier(commands_, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                         VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
                         &barrier, 0, nullptr, 0, nullptr);
  }

  void SubmitAndWait() {
    VK_CHECK(vkEndCommandBuffer, commands_);
    VkFence fence = Create(vkCreateFence, vkDestroyFence,
                           VkFenceCreateInfo{.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO});
    const VkSubmitInfo submit{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                              .commandBufferCount = 1,
                              .pCommandBuffers = &commands_};
    VK_CHECK(vkQueueSubmit, owner_.queue_, 1, &submit, fence);
    if (vkWaitForFences(device_, 1, &fence, VK_TRUE, kTimeLimitNanoseconds) != VK_SUCCESS) {
      // Only the end of the process stops a kernel.
      std::fputs("vulkan_runner: the kernel did not finish\n", stderr);
      std::_Exit(1);
    }
  }

 private:
  template <typename Handle, typename Info>
  Handle Create(VkResult (*create)(VkDevice, const Info*, const VkAllocationCallbacks*, Handle*),
                void (*destroy)(VkDevice, Handle, const VkAllocationCallbacks*), const Info& info) {
    Handle handle;
    Check(create(device_, &info, nullptr, &handle), "creating a Vulkan object");
    undo_.emplace_back([=, this] { destroy(device_, handle, nullptr); });
    return handle;
  }

  uint32_t HostMemoryType(uint32_t allowed) const {
    constexpr VkFlags kHost =
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    VkPhysicalDeviceMemoryProperties memory;
    vkGetPhysicalDeviceMemoryProperties(owner_.physical_, &memory);
    for (uint32_t i = 0; i < memory.memoryTypeCount; ++i) {
      if ((allowed >> i & 1) && (memory.memoryTypes[i].propertyFlags & kHost) == kHost) return i;
    }
    throw std::runtime_error("the device has no memory that the host can map");
  }

  std::vector<VkDescriptorSetLayout> SetLayouts(const std::vector<Binding>& bindings) {
    std::vector<std::vector<VkDescriptorSetLayoutBinding>> sets;
    for (const Binding& binding : bindings) {
      if (binding.set >= sets.size()) sets.resize(binding.set + 1);
      auto& slots = sets[binding.set];
      const auto slot = std::find_if(slots.begin(), slots.end(), [&](const auto& earlier) {
        return earlier.binding == binding.binding;
      });
      if (slot != slots.end()) {
        ++slot->descriptorCount;
      } else {
        slots.push_back({binding.binding, DescriptorType(binding), 1, VK_SHADER_STAGE_COMPUTE_BIT});
      }
    }
    std::vector<VkDescriptorSetLayout> layouts;
    for (const auto& slots : sets) {
      const VkDescriptorSetLayoutCreateInfo info{
          .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
          .bindingCount = Count(slots),
          .pBindings = slots.data()};
      layouts.push_back(Create(vkCreateDescriptorSetLayout, vkDestroyDescriptorSetLayout, info));
    }
    return layouts;
  }

  VkPipeline Pipeline(const Dispatch& dispatch, VkPipelineLayout layout) {
    std::vector<uint32_t> words(dispatch.module.size() / 4);
    if (words.empty()) throw std::runtime_error("the module is empty");
    std::memcpy(words.data(), dispatch.module.data(), words.size() * 4);
    const VkShaderModuleCreateInfo module{.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                          .codeSize = words.size() * 4,
                                          .pCode = words.data()};
    std::vector<VkSpecializationMapEntry> entries;
    std::string values;
    for (const auto& [id, bytes] : dispatch.spec) {
      entries.push_back({id, Count(values), bytes.size()});
      values += bytes;
      values.resize((values.size() + 7) / 8 * 8);
    }
    const VkSpecializationInfo spec{Count(entries), entries.data(), values.size(), values.data()};
    const VkComputePipelineCreateInfo info{
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .module = Create(vkCreateShaderModule, vkDestroyShaderModule, module),
                  .pName = dispatch.entry.c_str(),
                  .pSpecializationInfo = &spec},
        .layout = layout};
    VkPipeline pipeline;
    VK_CHECK(vkCreateComputePipelines, device_, VK_NULL_HANDLE, 1, &info, nullptr, &pipeline);
    undo_.emplace_back([this, pipeline] { vkDestroyPipeline(device_, pipeline, nullptr); });
    return pipeline;
  }

  void BindBuffers(const std::vector<Binding>& bindings,
                   const std::vector<VkDescriptorSetLayout>& layouts, VkPipelineLayout layout) {
    const VkDescriptorPoolSize sizes[] = {{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, Count(bindings)},
                                          {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, Count(bindings)}};
    const VkDescriptorPoolCreateInfo pool{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                          .maxSets = Count(layouts),
                                          .poolSizeCount = 2,
                                          .pPoolSizes = sizes};
    const VkDescriptorSetAllocateInfo allocate{
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
        .descriptorPool = Create(vkCreateDescriptorPool, vkDestroyDescriptorPool, pool),
        .descriptorSetCount = Count(layouts),
        .pSetLayouts = layouts.data()};
    std::vector<VkDescriptorSet> sets(layouts.size());
    VK_CHECK(vkAllocateDescriptorSets, device_, &allocate, sets.data());

    std::map<std::pair<uint32_t, uint32_t>, uint32_t> next_element;
    for (const Binding& binding : bindings) {
      if (binding.buffer >= buffers_.size()) throw std::runtime_error("a binding has no buffer");
      const VkDescriptorBufferInfo buffer{buffers_[binding.buffer], 0, VK_WHOLE_SIZE};
      const VkWriteDescriptorSet write{
          .sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
          .dstSet = sets[binding.set],
          .dstBinding = binding.binding,
          .dstArrayElement = next_element[{binding.set, binding.binding}]++,
          .descriptorCount = 1,
          .descriptorType = DescriptorType(binding),
          .pBufferInfo = &buffer};
      vkUpdateDescriptorSets(device_, 1, &write, 0, nullptr);
    }
    vkCmdBindDescriptorSets(commands_, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, Count(sets),
                            sets.data(), 0, nullptr);
  }

  const VulkanDevice& owner_;
  VkDevice device_;
  VkCommandBuffer commands_ = VK_NULL_HANDLE;
  std::vector<VkBuffer> buffers_;
  std::vector<std::function<void()>> undo_;
};

VulkanDevice::VulkanDevice() : physical_(ChooseDevice()) {
  const auto families =
      Enumerate<VkQueueFamilyProperties>(vkGetPhysicalDeviceQueueFamilyProperties, physical_);
  while (!(families.at(queue_family_).queueFlags & VK_QUEUE_COMPUTE_BIT)) ++queue_family_;

  VkPhysicalDeviceShaderAtomicFloatFeaturesEXT float_atomics{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT};
  VkPhysicalDeviceVulkan13Features v13{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES};
  VkPhysicalDeviceVulkan12Features v12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, &v13};
  VkPhysicalDeviceVulkan11Features v11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES, &v12};
  VkPhysicalDeviceFeatures2 features{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &v11};
  std::vector<const char*> extensions;
  for (const VkExtensionProperties& offered :
       Enumerate<VkExtensionProperties>(vkEnumerateDeviceExtensionProperties, physical_, nullptr)) {
    if (std::strcmp(offered.extensionName, VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME) == 0) {
      extensions.push_back(VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME);
      v13.pNext = &float_atomics;
    }
  }
  vkGetPhysicalDeviceFeatures2(physical_, &features);

  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = queue_family_,
                                      .queueCount = 1,
                                      .pQueuePriorities = &priority};
  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .pNext = &features,
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &queue,
                                .enabledExtensionCount = Count(extensions),
                                .ppEnabledExtensionNames = extensions.data()};
  VK_CHECK(vkCreateDevice, physical_, &info, nullptr, &device_);
  vkGetDeviceQueue(device_, queue_family_, 0, &queue_);
}

void VulkanDevice::Run(std::vector<std::string>& buffers, const std::vector<Dispatch>& dispatches) {
  Submission submission(*this);
  submission.Begin();
  std::vector<const char*> mapped(buffers.size());
  for (size_t i = 0; i < buffers.size(); ++i) mapped[i] = submission.AddBuffer(buffers[i]);
  for (const Dispatch& dispatch : dispatches) submission.AddDispatch(dispatch);
  submission.SubmitAndWait();
  for (size_t i = 0; i < buffers.size(); ++i) buffers[i].assign(mapped[i], buffers[i].size());
}

}  // namespace foldry::test
