// A module's descriptors and push constants, with each block unpacked into scalar fields.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/base/plain_vector.h"
#include "core/spirv/module.h"
#include "foldry/signature.h"

namespace foldry::spirv {

struct Dimension {
  uint32_t count = 0;
  uint32_t stride = 0;
  uint32_t leaves = 0;  // of one element
};

struct Field {
  Indices path;  // in Resources::paths
  TypeIndex type = 0;
  uint64_t offset = 0;
  uint32_t first_leaf = kAbsent;  // in the block; absent where leaves cannot be counted
  Indices dimensions;             // in Resources::dimensions
  bool non_writable = false;
};

struct Resource {
  Id variable = 0;
  uint32_t set = 0;
  uint32_t binding = 0;
  std::string name;
  FoldryResourceKind kind = FOLDRY_RESOURCE_OTHER;
  uint32_t array_size = 1;
  bool is_array = false;
  TypeIndex type = 0;  // of one descriptor
  uint64_t size = 0;
  Indices fields;  // in Resources::fields, in the order that Type::fields counts them
};

struct Resources {
  std::vector<Resource> list;  // push constants, then descriptors by set and binding
  PlainVector<Field> fields;
  PlainVector<Dimension> dimensions;
  std::string paths;
  bool depend_on_variant = false;  // some array's length is specialised
  bool fields_omitted = false;     // there were too many to list

  absl::string_view PathOf(const Field& field) const {
    return {paths.data() + field.path.first, field.path.size()};
  }
};

bool HoldsResources(spv::StorageClass storage);

Resources FindResources(const Module& module, const Types& types);

}  // namespace foldry::spirv
