// Builds the pipeline of a dispatch or a draw, and records its command.
#include <cstring>
#include <deque>

#include "tests/support/vulkan_commands.h"

namespace foldry::test {
namespace {

// It owns what `info` points at.
class ShaderStage {
 public:
  ShaderStage(Submission& submission, const Stage& stage) : entry_(stage.entry) {
    std::vector<uint32_t> words(stage.module.size() / 4);
    if (words.empty()) throw std::runtime_error("the module is empty");
    std::memcpy(words.data(), stage.module.data(), words.size() * 4);
    const VkShaderModuleCreateInfo module{.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                          .codeSize = words.size() * 4,
                                          .pCode = words.data()};
    for (const auto& [id, bytes] : stage.spec) {
      constants_.push_back({id, Count(values_), bytes.size()});
      values_ += bytes;
      values_.resize((values_.size() + 7) / 8 * 8);
    }
    spec_ = {Count(constants_), constants_.data(), values_.size(), values_.data()};
    info_ = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
             .stage = stage.stage,
             .module = submission.Create(vkCreateShaderModule, vkDestroyShaderModule, module),
             .pName = entry_.c_str(),
             .pSpecializationInfo = &spec_};
  }
  ShaderStage(const ShaderStage&) = delete;

  const VkPipelineShaderStageCreateInfo& info() const { return info_; }

 private:
  std::string entry_;
  std::vector<VkSpecializationMapEntry> constants_;
  std::string values_;
  VkSpecializationInfo spec_;
  VkPipelineShaderStageCreateInfo info_;
};

struct RenderPass {
  VkRenderPass handle = VK_NULL_HANDLE;
  VkFramebuffer framebuffer = VK_NULL_HANDLE;
  VkRect2D area = {.extent = {1, 1}};
  VkSampleCountFlagBits samples = VK_SAMPLE_COUNT_1_BIT;
  std::vector<VkPipelineColorBlendAttachmentState> write_masks;  // by location
};

RenderPass CreateRenderPass(Submission& submission, const Draw& draw) {
  std::vector<VkAttachmentDescription> attachments;
  std::vector<VkImageView> views;
  const auto attach = [&](const Attachment& attachment, std::vector<VkAttachmentReference>& slots) {
    const Submission::DeviceImage& image = submission.image(attachment.image);
    if (attachment.slot >= slots.size()) slots.resize(attachment.slot + 1, {VK_ATTACHMENT_UNUSED});
    slots[attachment.slot] = {Count(views), VK_IMAGE_LAYOUT_GENERAL};
    views.push_back(image.view);
    attachments.push_back({.format = image.shape.format,
                           .samples = image.shape.samples,
                           .loadOp = VK_ATTACHMENT_LOAD_OP_LOAD,
                           .storeOp = VK_ATTACHMENT_STORE_OP_STORE,
                           .initialLayout = VK_IMAGE_LAYOUT_GENERAL,
                           .finalLayout = VK_IMAGE_LAYOUT_GENERAL});
  };
  RenderPass pass;
  std::vector<VkAttachmentReference> inputs, colours, depth;
  for (const Attachment& input : draw.inputs) attach(input, inputs);
  for (const Attachment& target : draw.targets) {
    const Image& shape = submission.image(target.image).shape;
    pass.area.extent = {shape.extent.width, shape.extent.height};
    pass.samples = shape.samples;
    attach(target, IsDepth(shape) ? depth : colours);
    pass.write_masks.resize(colours.size());
    if (!IsDepth(shape)) pass.write_masks[target.slot].colorWriteMask = target.written;
  }
  const VkSubpassDescription subpass{
      .inputAttachmentCount = Count(inputs),
      .pInputAttachments = inputs.data(),
      .colorAttachmentCount = Count(colours),
      .pColorAttachments = colours.data(),
      .pDepthStencilAttachment = depth.empty() ? nullptr : &depth.back()};
  const VkRenderPassCreateInfo info{.sType = VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO,
                                    .attachmentCount = Count(attachments),
                                    .pAttachments = attachments.data(),
                                    .subpassCount = 1,
                                    .pSubpasses = &subpass};
  pass.handle = submission.Create(vkCreateRenderPass, vkDestroyRenderPass, info);
  const VkFramebufferCreateInfo framebuffer{.sType = VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO,
                                            .renderPass = pass.handle,
                                            .attachmentCount = Count(views),
                                            .pAttachments = views.data(),
                                            .width = pass.area.extent.width,
                                            .height = pass.area.extent.height,
                                            .layers = 1};
  pass.framebuffer = submission.Create(vkCreateFramebuffer, vkDestroyFramebuffer, framebuffer);
  return pass;
}

VkPipeline CreateGraphicsPipeline(Submission& submission, const Draw& draw, const RenderPass& pass,
                                  VkPipelineLayout layout) {
  std::deque<ShaderStage> owners;
  std::vector<VkPipelineShaderStageCreateInfo> stages(draw.stages.size());
  for (size_t i = 0; i < stages.size(); ++i) {
    stages[i] = owners.emplace_back(submission, draw.stages[i]).info();
  }
  std::vector<VkVertexInputAttributeDescription> attributes(draw.attributes.size());
  for (size_t i = 0; i < attributes.size(); ++i) {
    const Attribute& attribute = draw.attributes[i];
    attributes[i] = {attribute.location, 0, attribute.format, attribute.offset};
  }
  const VkVertexInputBindingDescription binding{0, draw.vertex_stride, VK_VERTEX_INPUT_RATE_VERTEX};
  const VkPipelineVertexInputStateCreateInfo vertex_input{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO,
      .vertexBindingDescriptionCount = 1,
      .pVertexBindingDescriptions = &binding,
      .vertexAttributeDescriptionCount = Count(attributes),
      .pVertexAttributeDescriptions = attributes.data()};
  const VkPipelineInputAssemblyStateCreateInfo assembly{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
      .topology = draw.topology};
  const VkViewport viewport{.width = static_cast<float>(pass.area.extent.width),
                            .height = static_cast<float>(pass.area.extent.height),
                            .maxDepth = 1};
  const VkPipelineViewportStateCreateInfo viewports{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO,
      .viewportCount = 1,
      .pViewports = &viewport,
      .scissorCount = 1,
      .pScissors = &pass.area};
  const VkPipelineRasterizationStateCreateInfo rasterisation{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO,
      .rasterizerDiscardEnable = draw.targets.empty(),
      .lineWidth = 1};
  const VkPipelineMultisampleStateCreateInfo multisample{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO,
      .rasterizationSamples = pass.samples};
  const VkPipelineDepthStencilStateCreateInfo depth{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_DEPTH_STENCIL_STATE_CREATE_INFO,
      .depthTestEnable = VK_TRUE,
      .depthWriteEnable = VK_TRUE,
      .depthCompareOp = VK_COMPARE_OP_ALWAYS};
  const VkPipelineColorBlendStateCreateInfo blend{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO,
      .attachmentCount = Count(pass.write_masks),
      .pAttachments = pass.write_masks.data()};
  const VkGraphicsPipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
                                          .stageCount = Count(stages),
                                          .pStages = stages.data(),
                                          .pVertexInputState = &vertex_input,
                                          .pInputAssemblyState = &assembly,
                                          .pViewportState = &viewports,
                                          .pRasterizationState = &rasterisation,
                                          .pMultisampleState = &multisample,
                                          .pDepthStencilState = &depth,
                                          .pColorBlendState = &blend,
                                          .layout = layout,
                                          .renderPass = pass.handle};
  VkPipeline pipeline;
  VK_CHECK(vkCreateGraphicsPipelines, submission.device(), VK_NULL_HANDLE, 1, &info, nullptr,
           &pipeline);
  return submission.Own(pipeline, vkDestroyPipeline);
}

}  // namespace

void RecordDispatch(Submission& submission, const Dispatch& dispatch) {
  std::vector<Descriptor> descriptors;
  for (const Binding& binding : dispatch.bindings) {
    const VkDescriptorType type =
        binding.uniform ? VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
    descriptors.push_back({binding.set, binding.binding, type, binding.buffer});
  }
  const ShaderStage stage(
      submission, {VK_SHADER_STAGE_COMPUTE_BIT, dispatch.module, dispatch.entry, dispatch.spec});
  const VkComputePipelineCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = stage.info(),
      .layout = BindResources(submission, VK_PIPELINE_BIND_POINT_COMPUTE, descriptors,
                              dispatch.push_constants)};
  VkPipeline pipeline;
  VK_CHECK(vkCreateComputePipelines, submission.device(), VK_NULL_HANDLE, 1, &info, nullptr,
           &pipeline);
  vkCmdBindPipeline(submission.commands(), VK_PIPELINE_BIND_POINT_COMPUTE,
                    submission.Own(pipeline, vkDestroyPipeline));
  vkCmdDispatch(submission.commands(), dispatch.groups[0], dispatch.groups[1], dispatch.groups[2]);
  submission.Barrier();
}

void RecordDraw(Submission& submission, const Draw& draw) {
  VkCommandBuffer commands = submission.commands();
  const std::span<char> push = submission.buffer(draw.push_constants).mapped;
  VkPipelineLayout layout = BindResources(submission, VK_PIPELINE_BIND_POINT_GRAPHICS,
                                          draw.descriptors, {push.begin(), push.end()});
  const RenderPass pass = CreateRenderPass(submission, draw);
  vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_GRAPHICS,
                    CreateGraphicsPipeline(submission, draw, pass, layout));
  const VkDeviceSize start = 0;
  vkCmdBindVertexBuffers(commands, 0, 1, &submission.buffer(draw.vertices).handle, &start);
  const VkRenderPassBeginInfo begin{.sType = VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO,
                                    .renderPass = pass.handle,
                                    .framebuffer = pass.framebuffer,
                                    .renderArea = pass.area};
  vkCmdBeginRenderPass(commands, &begin, VK_SUBPASS_CONTENTS_INLINE);
  vkCmdDraw(commands, draw.vertex_count, /*instanceCount=*/1, /*firstVertex=*/0,
            /*firstInstance=*/1);
  vkCmdEndRenderPass(commands);
  submission.Barrier();
}

}  // namespace foldry::test
