/* specialise GROUP_SIZE <MODULE >VARIANT: the least host of an installed engine. */
#include <foldry/engine.h>
#include <stdio.h>
#include <stdlib.h>
#include <vulkan/vulkan_core.h>

int main(int argc, char** argv) {
  static char code[1 << 16];
  const size_t size = fread(code, 1, sizeof code, stdin);
  const uint32_t group_size = (uint32_t)atoi(argv[argc - 1]);
  const VkSpecializationMapEntry entry = {0, 0, sizeof group_size};
  const VkSpecializationInfo info = {1, &entry, sizeof group_size, &group_size};
  const FoldryOptions options = {.specialization = &info, .level = FOLDRY_OPTIMIZE_SPEED};
  FoldryModule* module;
  FoldryVariant* variant;
  FoldryError error;
  if (foldry_module_create(code, size, &module, &error) != FOLDRY_OK ||
      foldry_variant_create(module, &options, &variant, &error) != FOLDRY_OK) {
    fputs(error.message, stderr);
    return 1;
  }
  fwrite(foldry_variant_code(variant), 1, foldry_variant_size(variant), stdout);
  foldry_variant_destroy(variant);
  foldry_module_destroy(module);
  return 0;
}
