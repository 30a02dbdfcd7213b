// Records the parts of a request into a submission. Failures are std::runtime_error.
#pragma once

#include "tests/support/draw.h"
#include "tests/support/vulkan_submission.h"

namespace foldry::test {

// Images stay in the general layout throughout.
void UploadImage(Submission& submission, const Image& image);
void DownloadImage(Submission& submission, uint32_t index);
inline bool IsDepth(const Image& image) { return image.format == VK_FORMAT_D32_SFLOAT; }

// Binds the descriptors and the push constants for all stages, and returns their layout.
VkPipelineLayout BindResources(Submission& submission, VkPipelineBindPoint point,
                               const std::vector<Descriptor>& descriptors, std::string push);

void RecordDispatch(Submission& submission, const Dispatch& dispatch);
void RecordDraw(Submission& submission, const Draw& draw);

}  // namespace foldry::test
