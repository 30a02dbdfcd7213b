#include "core/spirv/signature/signature.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/strings/str_cat.h"
#include "core/base/printable.h"
#include "core/scalar/text.h"
#include "core/spirv/layout.h"
#include "core/spirv/signature/entry_usage.h"
#include "core/spirv/signature/stage_variables.h"
#include "core/spirv/signature/type_names.h"
#include "core/spirv/signature/vulkan_names.h"

namespace foldry::spirv {
namespace {

uint32_t Clamp(uint64_t bytes) { return std::min<uint64_t>(bytes, kAbsent); }

bool IsPushed(const Resource& resource) { return resource.kind == FOLDRY_RESOURCE_PUSH_CONSTANT; }

// An instruction that we do not know counts as a write, but only some kinds can be written.
uint8_t PossibleFlags(FoldryResourceKind kind) {
  const bool writable =
      kind == FOLDRY_RESOURCE_STORAGE_BUFFER || kind == FOLDRY_RESOURCE_STORAGE_IMAGE ||
      kind == FOLDRY_RESOURCE_STORAGE_TEXEL_BUFFER || kind == FOLDRY_RESOURCE_OTHER;
  return writable ? 0xFF : Usage::kUsed | Usage::kLoaded;
}

FoldryAccess AccessOf(uint8_t flags) {
  return {.loaded = (flags & Usage::kLoaded) != 0,
          .stored = (flags & Usage::kStored) != 0,
          .atomic = (flags & Usage::kAtomic) != 0,
          .output = (flags & Usage::kChanged) != 0};
}

class SignatureCollector {
 public:
  explicit SignatureCollector(const SignatureInput& input)
      : input_(input), module_(input.module), resources_(input.resources) {}

  Signature Run() && {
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
    FoldrySignature out{.instruction_count = input_.instruction_count,
                        .untraced_access = all.untraced};
    Convert(input_.entries, out.entry_points, out.entry_point_count, [&](const EntryPoint* entry) {
      return DescribeEntryPoint(*entry, one_user ? AsList(all) : usages->Of(*entry));
    });
    ListResources(all, out);
    ListSpecConstants(out);
    Convert(module_.capabilities, out.capabilities, out.capability_count,
            [&](spv::Capability capability) {
              return arena_.CopyText(
                  EnumerantName(NamedKind::kCapability, static_cast<uint32_t>(capability)));
            });
    Convert(module_.extensions, out.extensions, out.extension_count, [&](InstIndex index) {
      return arena_.CopyText(Printable(module_.StringAt(module_.insts[index], 0)));
    });
    out.spirv_version = arena_.CopyText(absl::StrCat("1.", (module_.version() >> 8) & 0xFF));
    return {out, std::move(arena_)};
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

  // Makes one of the signature's lists, with an item for each of `sources`.
  template <typename Sources, typename Item, typename Describe>
  void Convert(const Sources& sources, const Item*& first, uint32_t& count, Describe describe) {
    Item* next = arena_.Allocate<Item>(sources.size());
    first = next;
    count = sources.size();
    for (const auto& source : sources) *next++ = describe(source);
  }

  void ListResources(const Usage& usage, FoldrySignature& out) {
    const PlainVector<int32_t> field_uses = CountFieldUses(usage);
    // The push constants come first.
    FoldryResource* next = arena_.Allocate<FoldryResource>(resources_.list.size());
    out.push_constants = next;
    for (const Resource& resource : resources_.list) {
      if (!input_.view.Has(InstOf(resource))) continue;
      ++(IsPushed(resource) ? out.push_constant_count : out.resource_count);
      *next = {.name = arena_.CopyText(resource.name),
               .set = resource.set,
               .binding = resource.binding,
               .kind = resource.kind,
               .vulkan_type = VulkanDescriptorType(resource.kind),
               .array_size = resource.array_size,
               .size = Clamp(resource.size),
               .access = AccessOf(FlagsOf(resource, usage)),
               .used = FlagsOf(resource, usage) != 0};
      Convert(resource.fields, next->fields, next->field_count, [&](uint32_t index) {
        return DescribeField(resources_.fields[index], field_uses[index] > 0);
      });
      ++next;
    }
    out.resources = out.push_constants + out.push_constant_count;
  }

  FoldryField DescribeField(const Field& field, bool used) {
    const Type& type = input_.facts.types[field.type];
    FoldryField out{.path = arena_.CopyText(resources_.PathOf(field)),
                    .type = arena_.CopyText(ScalarName(type)),
                    .offset = Clamp(field.offset),
                    .size = static_cast<uint32_t>(type.size),
                    .used = used};
    Convert(field.dimensions, out.dimensions, out.dimension_count, [&](uint32_t index) {
      return FoldryDimension{resources_.dimensions[index].count,
                             resources_.dimensions[index].stride};
    });
    return out;
  }

  FoldryEntryPoint DescribeEntryPoint(const EntryPoint& entry, const SparseUsage& usage) {
    FoldryEntryPoint out{.name = arena_.CopyText(Printable(entry.name)),
                         .stage = arena_.CopyText(EnumerantName(
                             NamedKind::kExecutionModel, static_cast<uint32_t>(entry.model))),
                         .vulkan_stage = VulkanStage(entry.model),
                         .workgroup_memory_size = Clamp(WorkgroupMemory(usage)),
                         .untraced_access = usage.untraced};
    if (const auto size = WorkgroupSize(module_, input_.facts, entry)) {
      out.has_workgroup_size = true;
      std::ranges::copy(*size, out.workgroup_size);
    }

    absl::InlinedVector<std::pair<uint32_t, uint8_t>, 16> descriptors;
    for (const SparseUsage::Use use : usage.uses) {
      const auto [resource, position] = ListingOf(use.variable);
      const uint8_t flags = resource != nullptr ? use.flags & PossibleFlags(resource->kind) : 0;
      if (flags == 0) continue;
      if (IsPushed(*resource)) {
        // A push-constant range is a multiple of 4 bytes.
        out.push_constant_size =
            std::max(out.push_constant_size, Clamp((resource->size + 3) / 4 * 4));
      } else {
        descriptors.emplace_back(position, flags);
      }
    }
    std::sort(descriptors.begin(), descriptors.end());
    Convert(descriptors, out.resources, out.resource_count, [](const auto& descriptor) {
      return FoldryResourceUse{descriptor.first, AccessOf(descriptor.second)};
    });
    ListStageVariables(module_, input_.facts.types, entry, arena_, out);
    return out;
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

  void ListSpecConstants(FoldrySignature& out) {
    std::vector<std::pair<uint32_t, const SpecValue*>> open;
    for (const SpecValue& value : input_.spec_values) {
      if (value.open) open.emplace_back(value.spec_id, &value);
    }
    std::sort(open.begin(), open.end());
    Convert(open, out.spec_constants, out.spec_constant_count, [&](const auto& by_spec_id) {
      const SpecValue* value = by_spec_id.second;
      const Type& type = input_.facts.TypeOf(value->id);
      const std::string text = type.shape == Shape::kScalar
                                   ? scalar::Format(type.scalar, value->bits)
                                   : absl::StrCat("0x", absl::Hex(value->bits));
      return FoldrySpecConstant{.id = value->spec_id,
                                .size = static_cast<uint32_t>(type.size),
                                .name = arena_.CopyText(Printable(module_.NameOf(value->id))),
                                .type = arena_.CopyText(ScalarName(type)),
                                .default_value = arena_.CopyText(text),
                                .default_bits = value->bits};
    });
  }

  const SignatureInput& input_;
  const Module& module_;
  const Resources& resources_;
  PlainVector<Listing> listings_;  // parallel to Module::variables
  std::optional<Layout> layout_;
  Arena arena_{4096};
};

}  // namespace

Signature CollectSignature(const SignatureInput& input) { return SignatureCollector(input).Run(); }

}  // namespace foldry::spirv
