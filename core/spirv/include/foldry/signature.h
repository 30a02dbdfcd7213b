/* What a SPIR-V module takes and what it touches, as plain structs. <foldry/engine.h> gives one.
 *
 * No string is null: one that is absent is empty. Sizes and offsets stop at 2^32 - 1. */
#ifndef FOLDRY_SIGNATURE_H_
#define FOLDRY_SIGNATURE_H_

#include <stdbool.h>
#include <stdint.h>

/* NOLINTBEGIN(modernize-use-using): this is C. */

/* For a location that is absent, and for a kind that Vulkan has no descriptor type for. */
#define FOLDRY_NONE UINT32_MAX

typedef enum FoldryResourceKind {
  FOLDRY_RESOURCE_OTHER = 0,
  FOLDRY_RESOURCE_SAMPLER = 1,
  FOLDRY_RESOURCE_COMBINED_IMAGE_SAMPLER = 2,
  FOLDRY_RESOURCE_SAMPLED_IMAGE = 3,
  FOLDRY_RESOURCE_STORAGE_IMAGE = 4,
  FOLDRY_RESOURCE_UNIFORM_TEXEL_BUFFER = 5,
  FOLDRY_RESOURCE_STORAGE_TEXEL_BUFFER = 6,
  FOLDRY_RESOURCE_UNIFORM_BUFFER = 7,
  FOLDRY_RESOURCE_STORAGE_BUFFER = 8,
  FOLDRY_RESOURCE_INPUT_ATTACHMENT = 9,
  FOLDRY_RESOURCE_ACCELERATION_STRUCTURE = 10,
  FOLDRY_RESOURCE_PUSH_CONSTANT = 11
} FoldryResourceKind;

/* What code does with a resource's contents. */
typedef struct FoldryAccess {
  bool loaded; /* read or sampled, other than by an atomic */
  bool stored; /* written, other than by an atomic */
  bool atomic;
  bool output; /* stored, or changed by an atomic */
} FoldryAccess;

/* One level of an array, a matrix or a vector. */
typedef struct FoldryDimension {
  uint32_t count;  /* 0 for a runtime array */
  uint32_t stride; /* in bytes; 0 for an array of descriptors */
} FoldryDimension;

/* One scalar of a block, or a range of equal scalars where arrays, matrices or vectors hold it. */
typedef struct FoldryField {
  /* Such as "p.count" or "p.lights[].colour[]". Each "[]" stands for one of `dimensions`. */
  const char* path;
  /* "bool", "i8" to "i64", "u8" to "u64", "f16" to "f64", "bf16", "f8" or "pointer". */
  const char* type;
  uint32_t offset;                   /* of the scalar whose indices are all 0 */
  uint32_t size;                     /* of one scalar */
  const FoldryDimension* dimensions; /* outermost first */
  uint32_t dimension_count;
  bool used;
} FoldryField;

/* A descriptor binding or a push-constant block. Variables that alias a binding are each listed. */
typedef struct FoldryResource {
  const char* name;
  uint32_t set;
  uint32_t binding;
  FoldryResourceKind kind;
  uint32_t vulkan_type; /* a VkDescriptorType, or FOLDRY_NONE */
  uint32_t array_size;  /* the number of descriptors; 0 for an array of no fixed length */
  uint32_t size;        /* of a block, in which a runtime array counts as empty */
  const FoldryField* fields;
  uint32_t field_count;
  FoldryAccess access;
  bool used; /* Vulkan's static use: a pipeline's layout must have it */
} FoldryResource;

typedef struct FoldryResourceUse {
  uint32_t resource; /* an index into FoldrySignature.resources */
  FoldryAccess access;
} FoldryResourceUse;

/* An input or an output of a stage, or a member of one. */
typedef struct FoldryStageVariable {
  const char* name;
  const char* type;     /* such as "f32x4", "u32[3]" or "struct" */
  const char* built_in; /* such as "GlobalInvocationId" */
  uint32_t location;    /* the first that it takes, or FOLDRY_NONE */
  uint32_t component;
  uint32_t index; /* 1 for the second source of dual-source blending */
  bool patch;
  const struct FoldryStageVariable* members;
  uint32_t member_count;
} FoldryStageVariable;

/* One entry point, with all that it calls. */
typedef struct FoldryEntryPoint {
  const char* name;
  const char* stage;     /* the execution model, such as "GLCompute" or "Fragment" */
  uint32_t vulkan_stage; /* a VkShaderStageFlagBits, or 0 */
  bool has_workgroup_size;
  uint32_t workgroup_size[3];         /* open constants count at their defaults */
  uint32_t workgroup_memory_size;     /* a driver may pad more */
  uint32_t push_constant_size;        /* of a VkPushConstantRange at offset 0 */
  const FoldryResourceUse* resources; /* the descriptors that it uses, by set and binding */
  uint32_t resource_count;
  const FoldryStageVariable* inputs;
  uint32_t input_count;
  const FoldryStageVariable* outputs;
  uint32_t output_count;
  bool untraced_access;
} FoldryEntryPoint;

/* Several may have one id, as a named constant and the unnamed one of local_size_x_id do. Vulkan
 * wants one map entry for an id. The engine also takes repeats that have the same bytes. */
typedef struct FoldrySpecConstant {
  uint32_t id;
  uint32_t size; /* of its VkSpecializationMapEntry */
  const char* name;
  const char* type;          /* as a field's */
  const char* default_value; /* such as "true", "-3" or "1.5" */
  uint64_t default_bits;
} FoldrySpecConstant;

typedef struct FoldrySignature {
  const FoldryEntryPoint* entry_points; /* in the module's order */
  uint32_t entry_point_count;
  const FoldryResource* resources; /* the descriptors, by set and binding */
  uint32_t resource_count;
  const FoldryResource* push_constants;
  uint32_t push_constant_count;
  const FoldrySpecConstant* spec_constants; /* those that are open, by id */
  uint32_t spec_constant_count;
  const char* const* capabilities;
  uint32_t capability_count;
  const char* const* extensions;
  uint32_t extension_count;
  const char* spirv_version;  /* such as "1.5" */
  uint32_t instruction_count; /* in functions */
  /* Some code reaches memory that cannot be traced to a resource, as through a device address. */
  bool untraced_access;
} FoldrySignature;

/* NOLINTEND(modernize-use-using) */

#endif /* FOLDRY_SIGNATURE_H_ */
