// What the vulkan_runner program takes besides dispatches: images, draws and buffer addresses.
#pragma once

#include <vulkan/vulkan.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "tests/support/dispatch.h"

namespace foldry::test {

// An image is filled from one of the run's buffers, and copied back to it at the end. The buffer
// holds each level in turn, with all its layers. Vulkan copies no multisampled image, so a draw
// has to fill that.
struct Image {
  uint32_t buffer = 0;
  VkImageViewType view_type = VK_IMAGE_VIEW_TYPE_2D;
  VkFormat format = VK_FORMAT_UNDEFINED;
  VkImageUsageFlags usage = 0;
  uint32_t texel_size = 0;
  VkExtent3D extent = {1, 1, 1};
  uint32_t layers = 1;
  uint32_t levels = 1;
  VkSampleCountFlagBits samples = VK_SAMPLE_COUNT_1_BIT;
  bool sparse = false;  // and wholly resident
};

// Several descriptors with one set and binding make an array.
struct Descriptor {
  uint32_t set = 0;
  uint32_t binding = 0;
  VkDescriptorType type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
  uint32_t resource = 0;                        // an index into the run's buffers or images
  VkFormat texel_format = VK_FORMAT_UNDEFINED;  // of a texel buffer
  VkFilter filter = VK_FILTER_NEAREST;
  VkSamplerAddressMode address_mode = VK_SAMPLER_ADDRESS_MODE_REPEAT;
  bool compare = false;  // the sampler compares depths
};

struct Stage {
  VkShaderStageFlagBits stage = VK_SHADER_STAGE_COMPUTE_BIT;
  std::string module;
  std::string entry;
  std::map<uint32_t, std::string> spec;
};

struct Attribute {
  uint32_t location = 0;
  VkFormat format = VK_FORMAT_UNDEFINED;
  uint32_t offset = 0;
};

// `slot` is a fragment output's location, or an input attachment's index.
struct Attachment {
  uint32_t slot = 0;
  uint32_t image = 0;
  VkColorComponentFlags written = 0;
};

// One instance, number 1, so that a lost InstanceIndex shows. A target with a depth format is the
// depth buffer, whose test always passes. Without targets nothing is rasterised.
struct Draw {
  std::vector<Stage> stages;
  std::vector<Descriptor> descriptors;
  uint32_t push_constants = 0;  // an index into the run's buffers
  VkPrimitiveTopology topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST;
  uint32_t vertices = 0;  // an index into the run's buffers
  uint32_t vertex_count = 0;
  uint32_t vertex_stride = 0;
  std::vector<Attribute> attributes;
  std::vector<Attachment> targets;
  std::vector<Attachment> inputs;
};

// While the run lasts, the 8 bytes at `offset` of `buffer` hold the device address of `target`.
struct Address {
  uint32_t buffer = 0;
  uint32_t offset = 0;
  uint32_t target = 0;
};

// The dispatches run first. Each dispatch or draw sees what the earlier ones wrote.
struct Request {
  std::vector<std::string> buffers;
  std::vector<Dispatch> dispatches;
  std::vector<Image> images;
  std::vector<Draw> draws;
  std::vector<Address> addresses;
};

}  // namespace foldry::test
