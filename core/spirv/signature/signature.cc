#include "core/spirv/signature/signature.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/base/printable.h"
#include "core/scalar/text.h"
#include "foldry/v1/signature.pb.h"
#include "google/protobuf/arena.h"

namespace foldry::spirv {
namespace {

uint32_t Clamp(uint64_t bytes) { return std::min<uint64_t>(bytes, kAbsent); }

std::string ScalarName(const Type& type) {
  if (type.shape == Shape::kPointer) return "pointer";
  if (type.shape == Shape::kStruct) return "struct";
  if (type.shape == Shape::kNumber && type.scalar.is_float() && type.scalar.width == 16)
    return "bf16";
  return type.shape == Shape::kScalar || type.shape == Shape::kNumber ? TypeName(type.scalar)
                                                                      : "opaque";
}

std::string StageTypeName(const Types& types, const Type* type) {
  std::string arrays;
  std::string lanes;
  for (; type->is_composite() && type->shape != Shape::kStruct; type = &types[type->element]) {
    const std::string count = type->count != 0 ? absl::StrCat(type->count) : "";
    absl::StrAppend(type->is_array() ? &arrays : &lanes, type->is_array() ? "[" : "x", count,
                    type->is_array() ? "]" : "");
  }
  return absl::StrCat(ScalarName(*type), lanes, arrays);
}

// An instruction that we do not know counts as a write, but only some kinds can be written.
uint8_t PossibleFlags(v1::ResourceKind kind) {
  const bool writable =
      kind == v1::RESOURCE_KIND_STORAGE_BUFFER || kind == v1::RESOURCE_KIND_STORAGE_IMAGE ||
      kind == v1::RESOURCE_KIND_STORAGE_TEXEL_BUFFER || kind == v1::RESOURCE_KIND_UNSPECIFIED;
  return writable ? 0xFF : Usage::kUsed | Usage::kLoaded;
}

template <typename Message>
void SetAccess(uint8_t flags, Message& message) {
  message.set_loaded((flags & Usage::kLoaded) != 0);
  message.set_stored((flags & Usage::kStored) != 0);
  message.set_atomic((flags & Usage::kAtomic) != 0);
  message.set_output((flags & Usage::kChanged) != 0);
}

class SignatureCollector {
 public:
  SignatureCollector(const SignatureInput& input, v1::Signature& signature)
      : input_(input), module_(input.module), resources_(input.resources), signature_(signature) {}

  void Run() {
    std::vector<FunctionIndex> functions;
    for (FunctionIndex function = 1; function < module_.functions.size(); ++function) {
      if (input_.view.Has(module_.functions[function].header)) functions.push_back(function);
    }
    // Whatever stays of a folded module with one entry point, that entry point uses.
    const bool one_user =
        functions.size() == 1 || (!input_.view.kept.empty() && input_.entries.size() == 1 &&
                                  !module_.Has(spv::Capability::Linkage));
    const Usage all = TraceAccesses(module_, input_.view, std::move(functions));
    AddResources(all);
    for (const EntryPoint* entry : input_.entries) {
      if (one_user) {
        AddEntryPoint(*entry, all);
      } else {
        AddEntryPoint(*entry, TraceAccesses(module_, input_.view, {entry->function}));
      }
    }
    AddSpecConstants();
    for (const spv::Capability capability : module_.capabilities) {
      signature_.add_capabilities(
          EnumerantName(NamedKind::kCapability, static_cast<uint32_t>(capability)));
    }
    for (const InstIndex index : module_.extensions) {
      signature_.add_extensions(Printable(module_.StringAt(module_.insts[index], 0)));
    }
    signature_.set_spirv_version(absl::StrCat("1.", (module_.version() >> 8) & 0xFF));
    signature_.set_instruction_count(input_.instruction_count);
    signature_.set_untraced_access(all.untraced);
  }

 private:
  InstIndex InstOf(const Resource& resource) const { return module_.defs[resource.variable].index; }

  uint8_t FlagsOf(const Resource& resource, const Usage& usage) const {
    return usage.flags[InstOf(resource)] & PossibleFlags(resource.kind);
  }

  // By field, as differences: the sum up to a field counts the accesses that cover it.
  std::vector<int32_t> CountFieldUses(const Usage& usage) const {
    std::vector<Indices> fields_of(module_.globals.limit);
    for (const Resource& resource : resources_.list) fields_of[InstOf(resource)] = resource.fields;
    std::vector<int32_t> steps(resources_.fields.size() + 1);
    for (const Usage::FieldRange& range : usage.fields) {
      const Indices fields = fields_of[module_.defs[range.variable].index];
      ++steps[std::min(fields.first + range.first, fields.limit)];
      --steps[std::min(fields.first + range.first + range.count, fields.limit)];
    }
    for (size_t i = 1; i < steps.size(); ++i) steps[i] += steps[i - 1];
    return steps;
  }

  void AddResources(const Usage& usage) {
    const std::vector<int32_t> field_uses = CountFieldUses(usage);
    for (const Resource& resource : resources_.list) {
      if (!input_.view.Has(InstOf(resource))) continue;
      v1::Resource& message = resource.kind == v1::RESOURCE_KIND_PUSH_CONSTANT
                                  ? *signature_.add_push_constants()
                                  : *signature_.add_resources();
      message.set_set(resource.set);
      message.set_binding(resource.binding);
      message.set_name(resource.name);
      message.set_kind(resource.kind);
      message.set_array_size(resource.array_size);
      message.set_size(Clamp(resource.size));
      message.set_used(FlagsOf(resource, usage) != 0);
      SetAccess(FlagsOf(resource, usage), message);
      for (const uint32_t index : resource.fields) {
        AddField(resources_.fields[index], field_uses[index] > 0, *message.add_fields());
      }
    }
  }

  void AddField(const Field& field, bool used, v1::Field& message) const {
    message.set_path(field.path);
    message.set_type(ScalarName(module_.types[field.type]));
    message.set_offset(Clamp(field.offset));
    message.set_size(module_.types[field.type].size);
    message.set_used(used);
    for (const uint32_t index : field.dimensions) {
      v1::Dimension& dimension = *message.add_dimensions();
      dimension.set_count(resources_.dimensions[index].count);
      dimension.set_stride(resources_.dimensions[index].stride);
    }
  }

  void AddEntryPoint(const EntryPoint& entry, const Usage& usage) {
    v1::EntryPoint& message = *signature_.add_entry_points();
    message.set_name(Printable(entry.name));
    message.set_stage(
        EnumerantName(NamedKind::kExecutionModel, static_cast<uint32_t>(entry.model)));
    if (const auto size = WorkgroupSize(module_, input_.facts, entry)) {
      message.mutable_workgroup_size()->Add(size->begin(), size->end());
    }
    uint32_t position = 0;
    for (const Resource& resource : resources_.list) {
      if (!input_.view.Has(InstOf(resource))) continue;
      const uint8_t flags = FlagsOf(resource, usage);
      if (resource.kind == v1::RESOURCE_KIND_PUSH_CONSTANT) {
        if (flags != 0) message.set_push_constant_size(Clamp(resource.size));
        continue;
      }
      if (flags != 0) {
        v1::ResourceUse& use = *message.add_resources();
        use.set_resource(position);
        SetAccess(flags, use);
      }
      ++position;
    }
    message.set_workgroup_memory_size(Clamp(WorkgroupMemory(usage)));
    message.set_untraced_access(usage.untraced);
    module_.ForEachId(module_.insts[entry.inst], [&](Id id) {
      if (!module_.defs[id].Is(Def::kVariable)) return;
      const spv::StorageClass storage = module_.TypeOf(id).storage;
      if (storage == spv::StorageClass::Input) AddStageVariable(id, *message.mutable_inputs());
      if (storage == spv::StorageClass::Output) AddStageVariable(id, *message.mutable_outputs());
    });
  }

  uint64_t WorkgroupMemory(const Usage& usage) const {
    uint64_t plain = 0;
    uint64_t aliased = 0;  // blocks all start at offset 0
    for (const InstIndex index : module_.variables) {
      const Type& pointer = module_.TypeOf(module_.insts[index].result);
      if (pointer.storage != spv::StorageClass::Workgroup || usage.flags[index] == 0) continue;
      const Type& type = module_.types[pointer.element];
      if (type.shape == Shape::kStruct && module_.defs[type.id].Is(Def::kBlock)) {
        aliased = std::max(aliased, ExplicitSize(module_, pointer.element));
      } else {
        plain = (plain + type.alignment - 1) / type.alignment * type.alignment + type.size;
      }
    }
    return plain + aliased;
  }

  void AddStageVariable(Id id, google::protobuf::RepeatedPtrField<v1::StageVariable>& list) const {
    const auto add = [&](absl::string_view name, TypeIndex type, uint32_t built_in) {
      v1::StageVariable* message = list.Add();
      message->set_name(Printable(name));
      message->set_type(StageTypeName(module_.types, &module_.types[type]));
      if (built_in != kAbsent) message->set_built_in(EnumerantName(NamedKind::kBuiltIn, built_in));
      return message;
    };
    const TypeIndex content = module_.TypeOf(id).element;
    const Type* block = &module_.types[content];
    if (block->is_array()) block = &module_.types[block->element];
    const absl::Span<const Member> members = module_.types.MembersOf(*block);
    if (!members.empty() && members[0].built_in != kAbsent) {
      for (const Member& member : members) {
        add(module_.StringAt(module_.insts[member.name], 2), member.type, member.built_in);
      }
      return;
    }
    const Annotation& annotation = module_.AnnotationOf(id);
    v1::StageVariable* message = add(module_.NameOf(id), content, annotation.built_in);
    if (annotation.location != kAbsent) message->set_location(annotation.location);
  }

  void AddSpecConstants() {
    std::vector<std::pair<uint32_t, const SpecValue*>> open;
    for (const SpecValue& value : input_.spec_values) {
      if (value.open) open.emplace_back(value.spec_id, &value);
    }
    std::sort(open.begin(), open.end());
    for (const auto& [spec_id, value] : open) {
      const Type& type = module_.TypeOf(value->id);
      v1::SpecConstant& message = *signature_.add_spec_constants();
      message.set_id(spec_id);
      message.set_name(Printable(module_.NameOf(value->id)));
      message.set_type(ScalarName(type));
      message.set_default_value(type.shape == Shape::kScalar
                                    ? scalar::Format(type.scalar, value->bits)
                                    : absl::StrCat("0x", absl::Hex(value->bits)));
    }
  }

  const SignatureInput& input_;
  const Module& module_;
  const Resources& resources_;
  v1::Signature& signature_;
};

}  // namespace

std::string CollectSignature(const SignatureInput& input) {
  alignas(std::max_align_t) std::array<char, 32 << 10> first_block;  // NOLINT: the arena fills it
  google::protobuf::Arena arena(first_block.data(), first_block.size());
  auto* signature = google::protobuf::Arena::CreateMessage<v1::Signature>(&arena);
  SignatureCollector(input, *signature).Run();
  return signature->SerializeAsString();
}

}  // namespace foldry::spirv
