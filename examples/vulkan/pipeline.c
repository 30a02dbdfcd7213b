#include "pipeline.h"

#include <string.h>

static const FoldryResource* used_resource(const FoldrySignature* signature, uint32_t index) {
  return &signature->resources[signature->entry_points[0].resources[index].resource];
}

static VkDescriptorSetLayout create_set_layout(const Device* device,
                                               const FoldrySignature* signature, uint32_t set) {
  const FoldryEntryPoint* entry = &signature->entry_points[0];
  VkDescriptorSetLayoutBinding bindings[MOST_BINDINGS];
  uint32_t count = 0;
  for (uint32_t i = 0; i < entry->resource_count; ++i) {
    const FoldryResource* resource = used_resource(signature, i);
    /* Variables that alias a binding are listed one after the other. */
    if (resource->set != set || (count != 0 && bindings[count - 1].binding == resource->binding))
      continue;
    bindings[count++] =
        (VkDescriptorSetLayoutBinding){.binding = resource->binding,
                                       .descriptorType = (VkDescriptorType)resource->vulkan_type,
                                       .descriptorCount = resource->array_size,
                                       .stageFlags = entry->vulkan_stage};
  }
  const VkDescriptorSetLayoutCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
      .bindingCount = count,
      .pBindings = bindings};
  VkDescriptorSetLayout layout;
  CHECK(vkCreateDescriptorSetLayout(device->handle, &info, NULL, &layout));
  return layout;
}

static void create_sets(const Device* device, Pipeline* pipeline) {
  const FoldryEntryPoint* entry = &pipeline->signature->entry_points[0];
  if (entry->resource_count == 0) return;
  VkDescriptorPoolSize sizes[MOST_BINDINGS];
  for (uint32_t i = 0; i < entry->resource_count; ++i) {
    const FoldryResource* resource = used_resource(pipeline->signature, i);
    if (resource->set >= MOST_SETS || resource->array_size == 0 ||
        resource->vulkan_type == FOLDRY_NONE) {
      fail(resource->name, "this example cannot lay it out");
    }
    sizes[i] =
        (VkDescriptorPoolSize){(VkDescriptorType)resource->vulkan_type, resource->array_size};
    pipeline->set_count = resource->set + 1;
  }
  for (uint32_t set = 0; set < pipeline->set_count; ++set)
    pipeline->set_layouts[set] = create_set_layout(device, pipeline->signature, set);

  const VkDescriptorPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                           .maxSets = pipeline->set_count,
                                           .poolSizeCount = entry->resource_count,
                                           .pPoolSizes = sizes};
  CHECK(vkCreateDescriptorPool(device->handle, &pool, NULL, &pipeline->pool));
  const VkDescriptorSetAllocateInfo sets = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                            .descriptorPool = pipeline->pool,
                                            .descriptorSetCount = pipeline->set_count,
                                            .pSetLayouts = pipeline->set_layouts};
  CHECK(vkAllocateDescriptorSets(device->handle, &sets, pipeline->sets));
}

Pipeline create_pipeline(const Device* device, const uint32_t* code, size_t size,
                         const FoldrySignature* signature) {
  const FoldryEntryPoint* entry = &signature->entry_points[0];
  if (entry->resource_count > MOST_BINDINGS || entry->push_constant_size > MOST_PUSHED)
    fail(entry->name, "it takes more than this example has room for");
  Pipeline pipeline = {.signature = signature};
  create_sets(device, &pipeline);

  const VkPushConstantRange range = {entry->vulkan_stage, 0, entry->push_constant_size};
  const VkPipelineLayoutCreateInfo layout = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                             .setLayoutCount = pipeline.set_count,
                                             .pSetLayouts = pipeline.set_layouts,
                                             .pushConstantRangeCount = range.size != 0,
                                             .pPushConstantRanges = &range};
  CHECK(vkCreatePipelineLayout(device->handle, &layout, NULL, &pipeline.layout));

  const VkShaderModuleCreateInfo module = {
      .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = size, .pCode = code};
  VkComputePipelineCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .stage = (VkShaderStageFlagBits)entry->vulkan_stage,
                .pName = entry->name},
      .layout = pipeline.layout};
  CHECK(vkCreateShaderModule(device->handle, &module, NULL, &info.stage.module));
  CHECK(vkCreateComputePipelines(device->handle, VK_NULL_HANDLE, 1, &info, NULL, &pipeline.handle));
  vkDestroyShaderModule(device->handle, info.stage.module, NULL);
  return pipeline;
}

void destroy_pipeline(const Device* device, const Pipeline* pipeline) {
  vkDestroyPipeline(device->handle, pipeline->handle, NULL);
  vkDestroyPipelineLayout(device->handle, pipeline->layout, NULL);
  vkDestroyDescriptorPool(device->handle, pipeline->pool, NULL);
  for (uint32_t set = 0; set < pipeline->set_count; ++set)
    vkDestroyDescriptorSetLayout(device->handle, pipeline->set_layouts[set], NULL);
}

void set_buffer(const Device* device, const Pipeline* pipeline, const char* name,
                const Buffer* buffer) {
  for (uint32_t i = 0; i < pipeline->signature->entry_points[0].resource_count; ++i) {
    const FoldryResource* resource = used_resource(pipeline->signature, i);
    if (strcmp(resource->name, name) != 0) continue;
    const VkDescriptorBufferInfo info = {buffer->handle, 0, VK_WHOLE_SIZE};
    const VkWriteDescriptorSet write = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                        .dstSet = pipeline->sets[resource->set],
                                        .dstBinding = resource->binding,
                                        .descriptorCount = 1,
                                        .descriptorType = (VkDescriptorType)resource->vulkan_type,
                                        .pBufferInfo = &info};
    vkUpdateDescriptorSets(device->handle, 1, &write, 0, NULL);
  }
}

void set_field(Pipeline* pipeline, const char* path, const void* value) {
  for (uint32_t i = 0; i < pipeline->signature->push_constant_count; ++i) {
    const FoldryResource* block = &pipeline->signature->push_constants[i];
    for (uint32_t j = 0; j < block->field_count; ++j) {
      const FoldryField* field = &block->fields[j];
      if (field->used && strcmp(field->path, path) == 0)
        memcpy(pipeline->pushed + field->offset, value, field->size);
    }
  }
}

void dispatch(const Device* device, const Pipeline* pipeline, uint32_t count) {
  const FoldryEntryPoint* entry = &pipeline->signature->entry_points[0];
  VkCommandBuffer commands = begin_commands(device);
  vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline->handle);
  if (pipeline->set_count != 0) {
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline->layout, 0,
                            pipeline->set_count, pipeline->sets, 0, NULL);
  }
  if (entry->push_constant_size != 0) {
    vkCmdPushConstants(commands, pipeline->layout, entry->vulkan_stage, 0,
                       entry->push_constant_size, pipeline->pushed);
  }
  vkCmdDispatch(commands, (count + entry->workgroup_size[0] - 1) / entry->workgroup_size[0], 1, 1);
  finish_commands(device, commands);
}
