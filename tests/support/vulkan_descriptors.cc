// Lays out, fills and binds descriptor sets and push constants.
#include <algorithm>
#include <map>

#include "tests/support/vulkan_commands.h"

namespace foldry::test {
namespace {

std::vector<VkDescriptorSetLayout> SetLayouts(Submission& submission,
                                              const std::vector<Descriptor>& descriptors) {
  std::vector<std::vector<VkDescriptorSetLayoutBinding>> sets;
  for (const Descriptor& descriptor : descriptors) {
    if (descriptor.set >= sets.size()) sets.resize(descriptor.set + 1);
    auto& slots = sets[descriptor.set];
    const auto slot = std::find_if(slots.begin(), slots.end(), [&](const auto& earlier) {
      return earlier.binding == descriptor.binding;
    });
    if (slot != slots.end()) {
      ++slot->descriptorCount;
    } else {
      const bool attachment = descriptor.type == VK_DESCRIPTOR_TYPE_INPUT_ATTACHMENT;
      const VkShaderStageFlags stages =
          attachment ? VK_SHADER_STAGE_FRAGMENT_BIT : VK_SHADER_STAGE_ALL;
      slots.push_back({descriptor.binding, descriptor.type, 1, stages});
    }
  }
  std::vector<VkDescriptorSetLayout> layouts;
  for (const auto& slots : sets) {
    const VkDescriptorSetLayoutCreateInfo info{
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
        .bindingCount = Count(slots),
        .pBindings = slots.data()};
    layouts.push_back(
        submission.Create(vkCreateDescriptorSetLayout, vkDestroyDescriptorSetLayout, info));
  }
  return layouts;
}

std::vector<VkDescriptorSet> AllocateSets(Submission& submission,
                                          const std::vector<Descriptor>& descriptors,
                                          const std::vector<VkDescriptorSetLayout>& layouts) {
  std::vector<VkDescriptorPoolSize> sizes(descriptors.size());
  for (size_t i = 0; i < sizes.size(); ++i) sizes[i] = {descriptors[i].type, 1};
  const VkDescriptorPoolCreateInfo pool{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                        .maxSets = Count(layouts),
                                        .poolSizeCount = Count(sizes),
                                        .pPoolSizes = sizes.data()};
  const VkDescriptorSetAllocateInfo allocate{
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
      .descriptorPool = submission.Create(vkCreateDescriptorPool, vkDestroyDescriptorPool, pool),
      .descriptorSetCount = Count(layouts),
      .pSetLayouts = layouts.data()};
  std::vector<VkDescriptorSet> sets(layouts.size());
  VK_CHECK(vkAllocateDescriptorSets, submission.device(), &allocate, sets.data());
  return sets;
}

VkSampler CreateSampler(Submission& submission, const Descriptor& descriptor) {
  const bool linear = descriptor.filter == VK_FILTER_LINEAR;
  const VkSamplerCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO,
      .magFilter = descriptor.filter,
      .minFilter = descriptor.filter,
      .mipmapMode = linear ? VK_SAMPLER_MIPMAP_MODE_LINEAR : VK_SAMPLER_MIPMAP_MODE_NEAREST,
      .addressModeU = descriptor.address_mode,
      .addressModeV = descriptor.address_mode,
      .addressModeW = descriptor.address_mode,
      .compareEnable = descriptor.compare,
      .compareOp = VK_COMPARE_OP_LESS,
      .maxLod = VK_LOD_CLAMP_NONE};
  return submission.Create(vkCreateSampler, vkDestroySampler, info);
}

VkBufferView CreateTexelView(Submission& submission, const Descriptor& descriptor) {
  const VkBufferViewCreateInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_VIEW_CREATE_INFO,
                                    .buffer = submission.buffer(descriptor.resource).handle,
                                    .format = descriptor.texel_format,
                                    .range = VK_WHOLE_SIZE};
  return submission.Create(vkCreateBufferView, vkDestroyBufferView, info);
}

void WriteDescriptor(Submission& submission, const Descriptor& descriptor, VkDescriptorSet set,
                     uint32_t element) {
  VkDescriptorImageInfo image{.imageLayout = VK_IMAGE_LAYOUT_GENERAL};
  VkDescriptorBufferInfo buffer{.range = VK_WHOLE_SIZE};
  VkBufferView texels = VK_NULL_HANDLE;
  switch (descriptor.type) {
    case VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER:
    case VK_DESCRIPTOR_TYPE_STORAGE_BUFFER:
      buffer.buffer = submission.buffer(descriptor.resource).handle;
      break;
    case VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER:
    case VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER:
      texels = CreateTexelView(submission, descriptor);
      break;
    case VK_DESCRIPTOR_TYPE_SAMPLER:
      image.sampler = CreateSampler(submission, descriptor);
      break;
    case VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER:
      image.sampler = CreateSampler(submission, descriptor);
      [[fallthrough]];
    default:
      image.imageView = submission.image(descriptor.resource).view;
  }
  const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                   .dstSet = set,
                                   .dstBinding = descriptor.binding,
                                   .dstArrayElement = element,
                                   .descriptorCount = 1,
                                   .descriptorType = descriptor.type,
                                   .pImageInfo = &image,
                                   .pBufferInfo = &buffer,
                                   .pTexelBufferView = &texels};
  vkUpdateDescriptorSets(submission.device(), 1, &write, 0, nullptr);
}

}  // namespace

VkPipelineLayout BindResources(Submission& submission, VkPipelineBindPoint point,
                               const std::vector<Descriptor>& descriptors, std::string push) {
  const std::vector<VkDescriptorSetLayout> layouts = SetLayouts(submission, descriptors);
  push.resize((push.size() + 3) / 4 * 4);
  const VkPushConstantRange range{VK_SHADER_STAGE_ALL, 0, Count(push)};
  const VkPipelineLayoutCreateInfo info{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                        .setLayoutCount = Count(layouts),
                                        .pSetLayouts = layouts.data(),
                                        .pushConstantRangeCount = push.empty() ? 0U : 1U,
                                        .pPushConstantRanges = &range};
  VkPipelineLayout layout =
      submission.Create(vkCreatePipelineLayout, vkDestroyPipelineLayout, info);
  if (!push.empty()) {
    vkCmdPushConstants(submission.commands(), layout, range.stageFlags, 0, range.size, push.data());
  }
  if (descriptors.empty()) return layout;

  const std::vector<VkDescriptorSet> sets = AllocateSets(submission, descriptors, layouts);
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> next_element;
  for (const Descriptor& descriptor : descriptors) {
    WriteDescriptor(submission, descriptor, sets[descriptor.set],
                    next_element[{descriptor.set, descriptor.binding}]++);
  }
  vkCmdBindDescriptorSets(submission.commands(), point, layout, 0, Count(sets), sets.data(), 0,
                          nullptr);
  return layout;
}

}  // namespace foldry::test
