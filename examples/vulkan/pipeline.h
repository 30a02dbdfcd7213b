/* A compute pipeline whose layouts come from its signature alone. */
#ifndef PIPELINE_H_
#define PIPELINE_H_

#include <foldry/engine.h>

#include "device.h"

/* Every device has at least this many sets and bytes. */
enum { MOST_SETS = 4, MOST_PUSHED = 128, MOST_BINDINGS = 32 };

typedef struct Pipeline {
  const FoldrySignature* signature; /* which must outlive it */
  uint32_t set_count;
  VkDescriptorSetLayout set_layouts[MOST_SETS];
  VkDescriptorSet sets[MOST_SETS];
  VkDescriptorPool pool;
  VkPipelineLayout layout;
  VkPipeline handle;
  char pushed[MOST_PUSHED];
} Pipeline;

/* For the module's first entry point. */
Pipeline create_pipeline(const Device* device, const uint32_t* code, size_t size,
                         const FoldrySignature* signature);
void destroy_pipeline(const Device* device, const Pipeline* pipeline);

/* These two do nothing where the variant has no use for that buffer or field. */
void set_buffer(const Device* device, const Pipeline* pipeline, const char* name,
                const Buffer* buffer);
void set_field(Pipeline* pipeline, const char* path, const void* value);

/* Runs at least `count` invocations, and waits. */
void dispatch(const Device* device, const Pipeline* pipeline, uint32_t count);

#endif /* PIPELINE_H_ */
