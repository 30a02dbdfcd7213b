// Creates images, and copies them from and to their buffers.
#include <algorithm>

#include "tests/support/vulkan_commands.h"

namespace foldry::test {
namespace {

VkImageAspectFlags Aspect(const Image& image) {
  return IsDepth(image) ? VK_IMAGE_ASPECT_DEPTH_BIT : VK_IMAGE_ASPECT_COLOR_BIT;
}

VkImageType ImageType(VkImageViewType view) {
  if (view == VK_IMAGE_VIEW_TYPE_1D || view == VK_IMAGE_VIEW_TYPE_1D_ARRAY) return VK_IMAGE_TYPE_1D;
  return view == VK_IMAGE_VIEW_TYPE_3D ? VK_IMAGE_TYPE_3D : VK_IMAGE_TYPE_2D;
}

std::vector<VkBufferImageCopy> Levels(const Submission& submission, const Image& image) {
  std::vector<VkBufferImageCopy> levels;
  VkDeviceSize offset = 0;
  for (uint32_t level = 0; level < image.levels; ++level) {
    const auto shrunk = [&](uint32_t size) { return std::max(size >> level, 1U); };
    const VkExtent3D extent{shrunk(image.extent.width), shrunk(image.extent.height),
                            shrunk(image.extent.depth)};
    levels.push_back({.bufferOffset = offset,
                      .imageSubresource = {Aspect(image), level, 0, image.layers},
                      .imageExtent = extent});
    offset +=
        VkDeviceSize{image.texel_size} * extent.width * extent.height * extent.depth * image.layers;
  }
  if (offset > submission.buffer(image.buffer).mapped.size()) {
    throw std::runtime_error("an image is larger than its buffer");
  }
  return levels;
}

void MakeResident(VkQueue queue, VkImage image, const VkSparseMemoryBind& whole) {
  const VkSparseImageOpaqueMemoryBindInfo bind{image, 1, &whole};
  const VkBindSparseInfo info{.sType = VK_STRUCTURE_TYPE_BIND_SPARSE_INFO,
                              .imageOpaqueBindCount = 1,
                              .pImageOpaqueBinds = &bind};
  VK_CHECK(vkQueueBindSparse, queue, 1, &info, VK_NULL_HANDLE);
  VK_CHECK(vkQueueWaitIdle, queue);
}

VkImage CreateImage(Submission& submission, const Image& image) {
  const bool cube = image.view_type == VK_IMAGE_VIEW_TYPE_CUBE ||
                    image.view_type == VK_IMAGE_VIEW_TYPE_CUBE_ARRAY;
  VkImageCreateFlags flags = 0;
  if (cube) flags |= VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT;
  if (image.sparse)
    flags |= VK_IMAGE_CREATE_SPARSE_BINDING_BIT | VK_IMAGE_CREATE_SPARSE_RESIDENCY_BIT;
  const VkImageCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
      .flags = flags,
      .imageType = ImageType(image.view_type),
      .format = image.format,
      .extent = image.extent,
      .mipLevels = image.levels,
      .arrayLayers = image.layers,
      .samples = image.samples,
      .usage = image.usage | VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT};
  VkImageFormatProperties limits;
  VK_CHECK(vkGetPhysicalDeviceImageFormatProperties, submission.physical(), info.format,
           info.imageType, info.tiling, info.usage, info.flags, &limits);
  VkImage handle = submission.Create(vkCreateImage, vkDestroyImage, info);
  VkMemoryRequirements needs;
  vkGetImageMemoryRequirements(submission.device(), handle, &needs);
  VkDeviceMemory memory = submission.Allocate(needs, 0);
  if (image.sparse) {
    MakeResident(submission.queue(), handle, {.size = needs.size, .memory = memory});
  } else {
    VK_CHECK(vkBindImageMemory, submission.device(), handle, memory, 0);
  }
  return handle;
}

}  // namespace

void UploadImage(Submission& submission, const Image& image) {
  VkImage handle = CreateImage(submission, image);
  const VkImageSubresourceRange whole{Aspect(image), 0, image.levels, 0, image.layers};
  const VkImageViewCreateInfo view{.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                   .image = handle,
                                   .viewType = image.view_type,
                                   .format = image.format,
                                   .subresourceRange = whole};
  submission.AddImage(
      {image, handle, submission.Create(vkCreateImageView, vkDestroyImageView, view)});

  const VkImageMemoryBarrier to_general{.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                        .dstAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                                        .newLayout = VK_IMAGE_LAYOUT_GENERAL,
                                        .image = handle,
                                        .subresourceRange = whole};
  vkCmdPipelineBarrier(submission.commands(), VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT,
                       VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, nullptr, 0, nullptr, 1,
                       &to_general);
  if (image.samples != VK_SAMPLE_COUNT_1_BIT) return;
  const std::vector<VkBufferImageCopy> levels = Levels(submission, image);
  vkCmdCopyBufferToImage(submission.commands(), submission.buffer(image.buffer).handle, handle,
                         VK_IMAGE_LAYOUT_GENERAL, Count(levels), levels.data());
}

void DownloadImage(Submission& submission, uint32_t index) {
  const Submission::DeviceImage& image = submission.image(index);
  if (image.shape.samples != VK_SAMPLE_COUNT_1_BIT) return;
  const std::vector<VkBufferImageCopy> levels = Levels(submission, image.shape);
  vkCmdCopyImageToBuffer(submission.commands(), image.handle, VK_IMAGE_LAYOUT_GENERAL,
                         submission.buffer(image.shape.buffer).handle, Count(levels),
                         levels.data());
}

}  // namespace foldry::test
