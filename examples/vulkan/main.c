/* pipelines PACK GROUP_SIZE GAIN: runs one variant from the pack, and one made from these values.
 */
#include <foldry/engine.h>
#include <foldry/pack.h>
#include <stdio.h>
#include <stdlib.h>

#include "pipeline.h"

enum { COUNT = 100 };

typedef struct Shader {
  uint32_t* code;
  size_t size;
  FoldryModule* module;
} Shader;

static Shader load(const FoldryPack* pack, const char* name) {
  const FoldryPackEntry* entry;
  FoldryPackStatus status = foldry_pack_find(pack, name, &entry);
  if (status != FOLDRY_PACK_OK) fail(name, foldry_pack_status_text(status));
  Shader shader = {malloc(entry->size), entry->size, NULL};
  if (shader.code == NULL) fail(name, "there is not enough memory");
  status = foldry_pack_read(pack, entry, shader.code, shader.size);
  if (status != FOLDRY_PACK_OK) fail(name, foldry_pack_status_text(status));
  FoldryError error;
  if (foldry_module_create(shader.code, shader.size, &shader.module, &error) != FOLDRY_OK)
    fail(name, error.message);
  return shader;
}

static void unload(const Shader* shader) {
  foldry_module_destroy(shader->module);
  free(shader->code);
}

static void run(const Device* device, const char* title, Pipeline pipeline, float gain) {
  const uint32_t count = COUNT;
  const Buffer source = create_buffer(device, count);
  const Buffer bias = create_buffer(device, count);
  const Buffer target = create_buffer(device, count);
  for (uint32_t i = 0; i < count; ++i) {
    source.values[i] = (float)(i + 1);
    bias.values[i] = 0.5F;
    target.values[i] = 0;
  }
  set_buffer(device, &pipeline, "source", &source);
  set_buffer(device, &pipeline, "bias", &bias);
  set_buffer(device, &pipeline, "target", &target);
  set_field(&pipeline, "p.count", &count);
  set_field(&pipeline, "p.gain", &gain);
  dispatch(device, &pipeline, count);

  float sum = 0;
  for (uint32_t i = 0; i < count; ++i) sum += target.values[i];
  const FoldryEntryPoint* entry = &pipeline.signature->entry_points[0];
  printf("%s: group size %u, sets %u, pushed bytes %u, sum %g\n", title, entry->workgroup_size[0],
         pipeline.set_count, entry->push_constant_size, sum);
  destroy_buffer(device, &source);
  destroy_buffer(device, &bias);
  destroy_buffer(device, &target);
  destroy_pipeline(device, &pipeline);
}

static void run_ready_variant(const Device* device, const FoldryPack* pack, float gain) {
  const Shader shader = load(pack, "scale-64.spv");
  const FoldrySignature* signature;
  FoldryError error;
  if (foldry_module_signature(shader.module, &signature, &error) != FOLDRY_OK)
    fail("scale-64.spv", error.message);
  run(device, "from the pack", create_pipeline(device, shader.code, shader.size, signature), gain);
  unload(&shader);
}

static void run_new_variant(const Device* device, const FoldryPack* pack, uint32_t group_size,
                            float gain) {
  const Shader shader = load(pack, "scale.spv");
  const uint32_t values[] = {group_size, VK_TRUE};
  const VkSpecializationMapEntry entries[] = {{0, 0, 4}, {1, 4, 4}};
  const VkSpecializationInfo specialization = {2, entries, sizeof values, values};
  const uint32_t count = COUNT;
  const FoldryBoundField fields[] = {{"p.count", &count, sizeof count},
                                     {"p.gain", &gain, sizeof gain}};
  const FoldryOptions options = {.specialization = &specialization,
                                 .bound_fields = fields,
                                 .bound_field_count = 2,
                                 .level = FOLDRY_OPTIMIZE_SPEED,
                                 .with_signature = true};
  FoldryVariant* variant;
  FoldryError error;
  if (foldry_variant_create(shader.module, &options, &variant, &error) != FOLDRY_OK)
    fail("scale.spv", error.message);
  run(device, "made at run time",
      create_pipeline(device, foldry_variant_code(variant), foldry_variant_size(variant),
                      foldry_variant_signature(variant)),
      gain);
  foldry_variant_destroy(variant);
  unload(&shader);
}

int main(int argc, char** argv) {
  if (argc != 4) fail("usage", "pipelines PACK GROUP_SIZE GAIN");
  FoldryPack* pack;
  const FoldryPackStatus status = foldry_pack_open_file(argv[1], &pack);
  if (status != FOLDRY_PACK_OK) fail(argv[1], foldry_pack_status_text(status));
  const float gain = strtof(argv[3], NULL);

  const Device device = open_device();
  run_ready_variant(&device, pack, gain);
  run_new_variant(&device, pack, (uint32_t)strtoul(argv[2], NULL, 10), gain);
  close_device(&device);
  foldry_pack_close(pack);
  return 0;
}
