/* Specialises and optimises SPIR-V in your own process. The bytes are those of `foldry compile`.
 *
 *   FoldryModule* module;
 *   FoldryVariant* variant;
 *   FoldryError error;
 *   FoldryOptions options = {.specialization = &vulkan_info, .level = FOLDRY_OPTIMIZE_SPEED};
 *   foldry_module_create(code, size, &module, &error);
 *   foldry_variant_create(module, &options, &variant, &error);
 *   use(foldry_variant_code(variant), foldry_variant_size(variant));
 *   foldry_variant_destroy(variant);
 *   foldry_module_destroy(module);
 *
 * Any number of threads may use a module or a variant at once, until one destroys it. No function
 * throws or aborts, keeps a pointer that it is given, or changes the floating-point environment. */
#ifndef FOLDRY_ENGINE_H_
#define FOLDRY_ENGINE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "foldry/signature.h"

#define FOLDRY_ENGINE_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-use-using): this is C. */

struct VkSpecializationInfo;

/* A module that has been read. Each variant after its first costs less. */
typedef struct FoldryModule FoldryModule;
/* A module under one set of options. It may outlive that module. */
typedef struct FoldryVariant FoldryVariant;

/* After a failure, the result is NULL and the module is as usable as before. */
typedef enum FoldryStatus {
  FOLDRY_OK = 0,
  FOLDRY_INVALID = 1, /* the module, the options or an argument */
  FOLDRY_OUT_OF_MEMORY = 2,
  FOLDRY_INTERNAL = 3 /* a fault in Foldry */
} FoldryStatus;

/* A failure's cause and fix, for a person. Wherever one is asked for, it may be NULL. */
typedef struct FoldryError {
  char message[512];
} FoldryError;

typedef enum FoldryLevel {
  FOLDRY_FOLD_ONLY = 0,
  FOLDRY_OPTIMIZE_SPEED = 1, /* -O */
  FOLDRY_OPTIMIZE_SIZE = 2   /* -Os */
} FoldryLevel;

/* A promise that one scalar of a push-constant, uniform or read-only block has this value. */
typedef struct FoldryBoundField {
  const char* path; /* a FoldryField's, with an index in each "[]": "p.count", "p.stride[0]" */
  const void* data; /* as it lies in the block */
  size_t size;
} FoldryBoundField;

/* All zeros freeze every specialisation constant at its default. */
typedef struct FoldryOptions {
  /* As in Vulkan, ids that the module lacks are ignored, and a boolean is a VkBool32. */
  const struct VkSpecializationInfo* specialization;
  const FoldryBoundField* bound_fields;
  size_t bound_field_count;
  /* The constants to leave open, each by its name or decimal id, or "all". */
  const char* const* keep_spec;
  size_t keep_spec_count;
  const char* entry;       /* keep only the entry points of this name */
  uint32_t max_workgroups; /* a promise for every dimension of every dispatch */
  FoldryLevel level;
  bool strip_debug;
  bool keep_bindings; /* keep the resources that the variant no longer uses */
  bool with_signature;
} FoldryOptions;

/* NOLINTEND(modernize-use-using) */

/* `size` is in bytes. `code` may have any alignment, and either byte order. */
FOLDRY_ENGINE_API FoldryStatus foldry_module_create(const void* code, size_t size,
                                                    FoldryModule** module, FoldryError* error);

/* `module` may be NULL. */
FOLDRY_ENGINE_API void foldry_module_destroy(FoldryModule* module);

/* The signature of the module as it is, with all its constants. It belongs to the module. */
FOLDRY_ENGINE_API FoldryStatus foldry_module_signature(const FoldryModule* module,
                                                       const FoldrySignature** signature,
                                                       FoldryError* error);

/* `options` may be NULL. */
FOLDRY_ENGINE_API FoldryStatus foldry_variant_create(const FoldryModule* module,
                                                     const FoldryOptions* options,
                                                     FoldryVariant** variant, FoldryError* error);

/* `variant` may be NULL. What the functions below return goes with it. */
FOLDRY_ENGINE_API void foldry_variant_destroy(FoldryVariant* variant);

/* For VkShaderModuleCreateInfo. The size is in bytes. */
FOLDRY_ENGINE_API const uint32_t* foldry_variant_code(const FoldryVariant* variant);
FOLDRY_ENGINE_API size_t foldry_variant_size(const FoldryVariant* variant);

/* NULL unless the options had `with_signature`. */
FOLDRY_ENGINE_API const FoldrySignature* foldry_variant_signature(const FoldryVariant* variant);

/* Remarks such as why the module was only folded. NULL past the last. */
FOLDRY_ENGINE_API const char* foldry_variant_note(const FoldryVariant* variant, size_t index);

#ifdef __cplusplus
}
#endif

#endif /* FOLDRY_ENGINE_H_ */
