#include "core/spirv/signature/resources.h"

#include <algorithm>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "core/base/printable.h"
#include "core/spirv/layout.h"

namespace foldry::spirv {
namespace {

using spv::StorageClass;

// Structs that hold each other twice over have exponentially many fields.
constexpr int64_t kMostFieldBytes = 32 << 20;
constexpr int64_t kBytesPerStep = 128;

class Unpacker {
 public:
  Unpacker(const Module& module, const Types& types, Resources& found)
      : module_(module), types_(types), found_(found) {
    path_.reserve(128);
    dimensions_.reserve(8);
    stack_.reserve(8);
  }

  void Unpack(Resource& block) {
    const size_t dimensions_before = found_.dimensions.size();
    const size_t paths_before = found_.paths.size();
    block.fields.first = found_.fields.size();
    path_ = block.name;
    dimensions_.clear();
    stack_.clear();
    if (block.is_array) {
      // Each descriptor is a buffer of its own, so no bytes lie between them.
      path_ += "[]";
      dimensions_.push_back({block.array_size, 0, types_[block.type].leaves});
    }
    stack_.push_back(
        {.type = block.type, .path_size = path_.size(), .dimension_count = dimensions_.size()});
    while (!stack_.empty() && budget_ >= 0) {
      budget_ -= kBytesPerStep;
      Step(block);
    }
    if (budget_ < 0) {
      found_.fields.resize(block.fields.first);
      found_.dimensions.resize(dimensions_before);
      found_.paths.resize(paths_before);
      found_.fields_omitted = true;
    }
    block.fields.limit = found_.fields.size();
  }

 private:
  struct Place {
    TypeIndex type = 0;
    uint32_t next_member = 0;
    size_t path_size = 0;
    size_t dimension_count = 0;
    uint64_t offset = 0;
    uint64_t last_offset = 0;  // with every index at its highest
    uint32_t first_leaf = 0;
    bool in_runtime_array = false;
    bool non_writable = false;
  };

  // Takes the next member of the innermost struct, through any arrays, to a scalar or a struct.
  void Step(Resource& block) {
    const Type& holder = types_[stack_.back().type];
    const uint32_t index = stack_.back().next_member++;
    if (index == holder.count) return stack_.pop_back();
    const Member& member = types_.MembersOf(holder)[index];
    if (types_[member.type].fields == 0) return;

    Place place = stack_.back();
    path_.resize(place.path_size);
    dimensions_.resize(place.dimension_count);
    const absl::string_view name = module_.StringAt(module_.insts[member.name], 2);
    path_ += '.';
    if (name.empty()) {
      absl::StrAppend(&path_, index);
    } else {
      path_ += Printable(name);
    }
    place.offset += member.offset;
    place.last_offset += member.offset;
    place.non_writable |= member.non_writable;
    if (place.first_leaf != kAbsent) place.first_leaf += member.leaves_before;
    place.type = member.type;
    EnterElements(member, place, block);

    place.next_member = 0;
    place.path_size = path_.size();
    place.dimension_count = dimensions_.size();
    if (types_[place.type].shape == Shape::kStruct) return stack_.push_back(place);
    if (!place.in_runtime_array) {
      block.size = std::max(block.size, place.last_offset + types_[place.type].size);
    }
    const uint32_t first = found_.dimensions.size();
    found_.dimensions.Append(dimensions_);
    const auto path_start = static_cast<uint32_t>(found_.paths.size());
    found_.paths += path_;
    found_.fields.push_back({{path_start, static_cast<uint32_t>(found_.paths.size())},
                             place.type,
                             place.offset,
                             place.first_leaf,
                             {first, static_cast<uint32_t>(found_.dimensions.size())},
                             place.non_writable});
    budget_ -= static_cast<int64_t>(path_.size() + sizeof(Dimension) * dimensions_.size());
  }

  void EnterElements(const Member& member, Place& place, Resource& block) {
    for (bool in_matrix = false;; budget_ -= kBytesPerStep) {
      const Type& type = types_[place.type];
      if (type.leaves == 0) place.first_leaf = kAbsent;
      if (!type.is_composite() || type.shape == Shape::kStruct) return;
      const Type& element = types_[type.element];
      const uint32_t stride = StrideOf(module_, type, member, in_matrix);
      in_matrix |= type.shape == Shape::kMatrix;
      if (type.count == 0 && !place.in_runtime_array) {
        place.in_runtime_array = true;
        block.size = std::max(block.size, place.last_offset);
      }
      place.last_offset += uint64_t{std::max(type.count, 1U) - 1} * stride;
      place.type = type.element;
      path_ += "[]";
      dimensions_.push_back({type.count, stride, element.leaves});
    }
  }

  const Module& module_;
  const Types& types_;
  Resources& found_;
  std::string path_;
  PlainVector<Dimension> dimensions_;
  PlainVector<Place> stack_;
  int64_t budget_ = kMostFieldBytes;
};

FoldryResourceKind HandleKind(const Module& module, const Type& type) {
  const Inst* inst = &module.InstOf(type.id);
  if (inst->op == Op::OpTypeSampler) return FOLDRY_RESOURCE_SAMPLER;
  if (inst->op == Op::OpTypeAccelerationStructureKHR) return FOLDRY_RESOURCE_ACCELERATION_STRUCTURE;
  const bool combined = inst->op == Op::OpTypeSampledImage;
  if (combined) inst = &module.InstOf(module.words[inst->at]);
  if (inst->op != Op::OpTypeImage) return FOLDRY_RESOURCE_OTHER;
  const spv::Dim dim{module.words[inst->at + 1]};
  const bool storage = module.words[inst->at + 5] == 2;
  if (dim == spv::Dim::SubpassData) return FOLDRY_RESOURCE_INPUT_ATTACHMENT;
  if (dim == spv::Dim::Buffer) {
    return storage ? FOLDRY_RESOURCE_STORAGE_TEXEL_BUFFER : FOLDRY_RESOURCE_UNIFORM_TEXEL_BUFFER;
  }
  if (combined) return FOLDRY_RESOURCE_COMBINED_IMAGE_SAMPLER;
  return storage ? FOLDRY_RESOURCE_STORAGE_IMAGE : FOLDRY_RESOURCE_SAMPLED_IMAGE;
}

FoldryResourceKind KindOfResource(const Module& module, StorageClass storage, const Type& type) {
  switch (storage) {
    case StorageClass::PushConstant:
      return FOLDRY_RESOURCE_PUSH_CONSTANT;
    case StorageClass::StorageBuffer:
      return FOLDRY_RESOURCE_STORAGE_BUFFER;
    case StorageClass::Uniform:
      return module.defs[type.id].Is(Def::kBufferBlock) ? FOLDRY_RESOURCE_STORAGE_BUFFER
                                                        : FOLDRY_RESOURCE_UNIFORM_BUFFER;
    default:
      return HandleKind(module, type);
  }
}

Resource DescribeVariable(const Module& module, const Types& types, const Inst& inst,
                          StorageClass storage) {
  const Annotation& annotation = module.AnnotationOf(inst.result);
  Resource resource{.variable = inst.result,
                    .set = annotation.set != kAbsent ? annotation.set : 0,
                    .binding = annotation.binding != kAbsent ? annotation.binding : 0,
                    .type = module.ContentOf(inst)};
  for (; types[resource.type].is_array(); resource.type = types[resource.type].element) {
    resource.array_size *= types[resource.type].count;
    resource.is_array = true;
  }
  const Type& type = types[resource.type];
  resource.kind = KindOfResource(module, storage, type);
  resource.name = Printable(module.NameOf(inst.result));
  if (resource.name.empty() && type.shape == Shape::kStruct)
    resource.name = Printable(module.NameOf(type.id));
  if (resource.name.empty()) {
    resource.name = storage == StorageClass::PushConstant
                        ? "push"
                        : absl::StrCat("set", resource.set, ".binding", resource.binding);
  }
  return resource;
}

}  // namespace

bool HoldsResources(StorageClass storage) {
  return storage == StorageClass::StorageBuffer || storage == StorageClass::Uniform ||
         storage == StorageClass::PushConstant || storage == StorageClass::UniformConstant ||
         storage == StorageClass::AtomicCounter;
}

Resources FindResources(const Module& module, const Types& types) {
  Resources found;
  found.list.reserve(module.variables.size());
  found.fields.reserve(64);
  found.dimensions.reserve(64);
  found.paths.reserve(1000);
  Unpacker unpacker(module, types, found);
  for (const InstIndex index : module.variables) {
    const Inst& inst = module.insts[index];
    const StorageClass storage{module.words[inst.at]};
    const Annotation& annotation = module.AnnotationOf(inst.result);
    // Descriptor heaps, OpenGL's plain uniforms and OpenCL's constants have no binding.
    const bool bound = annotation.binding != kAbsent || annotation.set != kAbsent;
    if (!HoldsResources(storage) || (storage == StorageClass::UniformConstant && !bound)) continue;
    Resource& resource = found.list.emplace_back(DescribeVariable(module, types, inst, storage));
    found.depend_on_variant |= module.defs[types[module.ContentOf(inst)].id].Is(Def::kSpecial);
    if (types[resource.type].shape == Shape::kStruct) unpacker.Unpack(resource);
  }
  const auto key = [&module](const Resource& resource) {
    return std::tuple(resource.kind != FOLDRY_RESOURCE_PUSH_CONSTANT, resource.set,
                      resource.binding, module.defs[resource.variable].index);
  };
  std::sort(found.list.begin(), found.list.end(),
            [&key](const Resource& a, const Resource& b) { return key(a) < key(b); });
  return found;
}

}  // namespace foldry::spirv
