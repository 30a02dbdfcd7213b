#include "core/spirv/signature/signature.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/strings/str_cat.h"
#include "core/base/printable.h"
#include "core/base/wire_writer.h"
#include "core/scalar/text.h"
#include "core/spirv/layout.h"
#include "core/spirv/signature/entry_usage.h"
#include "core/spirv/signature/stage_variables.h"
#include "core/spirv/signature/type_names.h"
#include "foldry/v1/signature.pb.h"

namespace foldry::spirv {
namespace {

uint32_t Clamp(uint64_t bytes) { return std::min<uint64_t>(bytes, kAbsent); }

bool IsPushed(const Resource& resource) { return resource.kind == v1::RESOURCE_KIND_PUSH_CONSTANT; }

// An instruction that we do not know counts as a write, but only some kinds can be written.
uint8_t PossibleFlags(v1::ResourceKind kind) {
  const bool writable =
      kind == v1::RESOURCE_KIND_STORAGE_BUFFER || kind == v1::RESOURCE_KIND_STORAGE_IMAGE ||
      kind == v1::RESOURCE_KIND_STORAGE_TEXEL_BUFFER || kind == v1::RESOURCE_KIND_UNSPECIFIED;
  return writable ? 0xFF : Usage::kUsed | Usage::kLoaded;
}

// Fields are written in the order of their numbers, as protobuf writes them.
class SignatureCollector {
 public:
  explicit SignatureCollector(const SignatureInput& input)
      : input_(input), module_(input.module), resources_(input.resources) {}

  std::string Run() {
    using Signature = v1::Signature;
    PlainVector<FunctionIndex> functions;
    functions.reserve(2 * module_.functions.size());
    for (FunctionIndex function = 1; function < module_.functions.size(); ++function) {
      if (input_.view.Has(module_.functions[function].header)) functions.push_back(function);
    }
    // Whatever stays of a folded module with one entry point, that entry point uses.
    const bool one_user = input_.entries.size() == 1 && module_.graph_entries.empty() &&
                          (functions.size() == 1 ||
                           (!input_.view.replacement.empty() && !module_.has_outside_callers));
    Usage all = TraceAccesses(module_, input_.view, functions);
    for (const EntryPoint* entry : input_.entries) {
      ForEachListedResource(module_, *entry,
                            [&](InstIndex variable) { all.flags[variable] |= Usage::kUsed; });
    }
    AddGraphAccesses(module_, all);
    NumberResources();
    std::optional<EntryUsages> usages;
    if (!one_user) usages.emplace(module_, input_.view);
    for (const EntryPoint* entry : input_.entries) {
      out_.Nested(Signature::kEntryPointsFieldNumber,
                  [&] { WriteEntryPoint(*entry, one_user ? AsList(all) : usages->Of(*entry)); });
    }
    const PlainVector<int32_t> field_uses = CountFieldUses(all);
    WriteResources(Signature::kResourcesFieldNumber, all, field_uses);
    WriteSpecConstants();
    WriteResources(Signature::kPushConstantsFieldNumber, all, field_uses);
    for (const spv::Capability capability : module_.capabilities) {
      out_.RepeatedText(Signature::kCapabilitiesFieldNumber,
                        EnumerantName(NamedKind::kCapability, static_cast<uint32_t>(capability)));
    }
    for (const InstIndex index : module_.extensions) {
      out_.RepeatedText(Signature::kExtensionsFieldNumber,
                        Printable(module_.StringAt(module_.insts[index], 0)));
    }
    out_.Text(Signature::kSpirvVersionFieldNumber,
              absl::StrCat("1.", (module_.version() >> 8) & 0xFF));
    out_.Integer(Signature::kInstructionCountFieldNumber, input_.instruction_count);
    out_.Bool(Signature::kUntracedAccessFieldNumber, all.untraced);
    return out_.Finish();
  }

 private:
  // Where the signature lists a variable, if it is a resource that stays.
  struct Listing {
    const Resource* resource;
    uint32_t position;  // among the descriptors
  };

  InstIndex InstOf(const Resource& resource) const { return module_.defs[resource.variable].index; }

  uint8_t FlagsOf(const Resource& resource, const Usage& usage) const {
    return usage.flags[InstOf(resource)] & PossibleFlags(resource.kind);
  }

  void NumberResources() {
    listings_ = PlainVector<Listing>(module_.variables.size());
    uint32_t position = 0;
    for (const Resource& resource : resources_.list) {
      if (!input_.view.Has(InstOf(resource))) continue;
      ListingOf(InstOf(resource)) = {&resource, IsPushed(resource) ? 0 : position++};
    }
  }

  Listing& ListingOf(InstIndex variable) {
    return listings_[std::lower_bound(module_.variables.begin(), module_.variables.end(),
                                      variable) -
                     module_.variables.begin()];
  }

  SparseUsage AsList(const Usage& usage) const {
    SparseUsage list{.untraced = usage.untraced};
    list.uses.reserve(module_.variables.size());
    for (const InstIndex variable : module_.variables) {
      if (usage.flags[variable] != 0) list.uses.push_back({variable, usage.flags[variable]});
    }
    return list;
  }

  // By field, as differences: the sum up to a field counts the accesses that cover it.
  PlainVector<int32_t> CountFieldUses(const Usage& usage) const {
    PlainVector<Indices> fields_of(module_.globals.limit);
    for (const Resource& resource : resources_.list) fields_of[InstOf(resource)] = resource.fields;
    PlainVector<int32_t> steps(resources_.fields.size() + 1);
    for (const Usage::FieldRange& range : usage.fields) {
      const Indices fields = fields_of[module_.defs[range.variable].index];
      ++steps[std::min(fields.first + range.first, fields.limit)];
      --steps[std::min(fields.first + range.first + range.count, fields.limit)];
    }
    for (size_t i = 1; i < steps.size(); ++i) steps[i] += steps[i - 1];
    return steps;
  }

  template <typename Message>
  void WriteAccess(uint8_t flags) {
    out_.Bool(Message::kLoadedFieldNumber, (flags & Usage::kLoaded) != 0);
    out_.Bool(Message::kStoredFieldNumber, (flags & Usage::kStored) != 0);
    out_.Bool(Message::kAtomicFieldNumber, (flags & Usage::kAtomic) != 0);
    out_.Bool(Message::kOutputFieldNumber, (flags & Usage::kChanged) != 0);
  }

  // The descriptors or the push constants, as `list` says.
  void WriteResources(int list, const Usage& usage, const PlainVector<int32_t>& field_uses) {
    using Message = v1::Resource;
    for (const Resource& resource : resources_.list) {
      if (!input_.view.Has(InstOf(resource)) ||
          IsPushed(resource) != (list == v1::Signature::kPushConstantsFieldNumber)) {
        continue;
      }
      out_.Nested(list, [&] {
        out_.Integer(Message::kSetFieldNumber, resource.set);
        out_.Integer(Message::kBindingFieldNumber, resource.binding);
        out_.Text(Message::kNameFieldNumber, resource.name);
        out_.Integer(Message::kKindFieldNumber, resource.kind);
        out_.Integer(Message::kArraySizeFieldNumber, resource.array_size);
        out_.Bool(Message::kUsedFieldNumber, FlagsOf(resource, usage) != 0);
        WriteAccess<Message>(FlagsOf(resource, usage));
        out_.Integer(Message::kSizeFieldNumber, Clamp(resource.size));
        for (const uint32_t index : resource.fields) {
          out_.Nested(Message::kFieldsFieldNumber,
                      [&] { WriteField(resources_.fields[index], field_uses[index] > 0); });
        }
      });
    }
  }

  void WriteField(const Field& field, bool used) {
    const Type& type = input_.facts.types[field.type];
    out_.Text(v1::Field::kPathFieldNumber, resources_.PathOf(field));
    out_.Text(v1::Field::kTypeFieldNumber, ScalarName(type));
    out_.Integer(v1::Field::kOffsetFieldNumber, Clamp(field.offset));
    out_.Integer(v1::Field::kSizeFieldNumber, type.size);
    for (const uint32_t index : field.dimensions) {
      out_.Nested(v1::Field::kDimensionsFieldNumber, [&] {
        out_.Integer(v1::Dimension::kCountFieldNumber, resources_.dimensions[index].count);
        out_.Integer(v1::Dimension::kStrideFieldNumber, resources_.dimensions[index].stride);
      });
    }
    out_.Bool(v1::Field::kUsedFieldNumber, used);
  }

  void WriteEntryPoint(const EntryPoint& entry, const SparseUsage& usage) {
    using Message = v1::EntryPoint;
    out_.Text(Message::kNameFieldNumber, Printable(entry.name));
    out_.Text(Message::kStageFieldNumber,
              EnumerantName(NamedKind::kExecutionModel, static_cast<uint32_t>(entry.model)));
    if (const auto size = WorkgroupSize(module_, input_.facts, entry)) {
      out_.Nested(Message::kWorkgroupSizeFieldNumber, [&] {
        for (const uint32_t extent : *size) out_.Varint(extent);
      });
    }
    uint32_t pushed_size = 0;
    absl::InlinedVector<std::pair<uint32_t, uint8_t>, 16> descriptors;
    for (const SparseUsage::Use use : usage.uses) {
      const auto [resource, position] = ListingOf(use.variable);
      const uint8_t flags = resource != nullptr ? use.flags & PossibleFlags(resource->kind) : 0;
      if (flags == 0) continue;
      if (IsPushed(*resource)) {
        // A push-constant range is a multiple of 4 bytes.
        pushed_size = std::max(pushed_size, Clamp((resource->size + 3) / 4 * 4));
      } else {
        descriptors.emplace_back(position, flags);
      }
    }
    std::sort(descriptors.begin(), descriptors.end());
    for (const auto& descriptor : descriptors) {
      out_.Nested(Message::kResourcesFieldNumber, [&] {
        out_.Integer(v1::ResourceUse::kResourceFieldNumber, descriptor.first);
        WriteAccess<v1::ResourceUse>(descriptor.second);
      });
    }
    out_.Integer(Message::kPushConstantSizeFieldNumber, pushed_size);
    out_.Integer(Message::kWorkgroupMemorySizeFieldNumber, Clamp(WorkgroupMemory(usage)));
    WriteStageVariables(module_, input_.facts.types, entry, out_);
    out_.Bool(Message::kUntracedAccessFieldNumber, usage.untraced);
  }

  uint64_t WorkgroupMemory(const SparseUsage& usage) {
    uint64_t plain = 0;
    uint64_t aliased = 0;  // blocks all start at offset 0
    if (!layout_ && module_.Has(spv::Capability::WorkgroupMemoryExplicitLayoutKHR))
      layout_.emplace(module_, input_.facts.types);
    for (const SparseUsage::Use use : usage.uses) {
      const Inst& variable = module_.insts[use.variable];
      if (module_.TypeOf(variable.result).storage != spv::StorageClass::Workgroup) continue;
      const TypeIndex content = module_.ContentOf(variable);
      const Type& type = input_.facts.types[content];
      if (layout_ &&
          module_.defs[input_.facts.types[layout_->Innermost(content)].id].Is(Def::kBlock)) {
        aliased = std::max(aliased, layout_->Extent(content));
      } else {
        plain = (plain + type.alignment - 1) / type.alignment * type.alignment + type.size;
      }
    }
    return plain + aliased;
  }

  void WriteSpecConstants() {
    std::vector<std::pair<uint32_t, const SpecValue*>> open;
    for (const SpecValue& value : input_.spec_values) {
      if (value.open) open.emplace_back(value.spec_id, &value);
    }
    std::sort(open.begin(), open.end());
    for (const auto& by_spec_id : open) {
      const SpecValue* value = by_spec_id.second;
      const Type& type = input_.facts.TypeOf(value->id);
      const std::string text = type.shape == Shape::kScalar
                                   ? scalar::Format(type.scalar, value->bits)
                                   : absl::StrCat("0x", absl::Hex(value->bits));
      out_.Nested(v1::Signature::kSpecConstantsFieldNumber, [&] {
        out_.Integer(v1::SpecConstant::kIdFieldNumber, value->spec_id);
        out_.Text(v1::SpecConstant::kNameFieldNumber, Printable(module_.NameOf(value->id)));
        out_.Text(v1::SpecConstant::kTypeFieldNumber, ScalarName(type));
        out_.Text(v1::SpecConstant::kDefaultValueFieldNumber, text);
      });
    }
  }

  const SignatureInput& input_;
  const Module& module_;
  const Resources& resources_;
  PlainVector<Listing> listings_;  // parallel to Module::variables
  std::optional<Layout> layout_;
  WireWriter out_{4096};
};

}  // namespace

std::string CollectSignature(const SignatureInput& input) {
  return SignatureCollector(input).Run();
}

}  // namespace foldry::spirv
