#include "core/spirv/passes/entry_points.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "core/base/nearest.h"
#include "core/base/printable.h"
#include "core/base/status.h"

namespace foldry::spirv {
namespace {

using Size = std::array<uint32_t, 3>;

bool MayHaveWorkgroups(spv::ExecutionModel model) {
  using Model = spv::ExecutionModel;
  const bool traces_rays = model >= Model::RayGenerationKHR && model <= Model::CallableKHR;
  return model > Model::Fragment && !traces_rays;
}

std::optional<Size> SizeOfConstant(const Facts& facts, Id constant) {
  if (facts.TypeOf(constant).lanes() != 3 || !facts[constant].is_constant()) return std::nullopt;
  Size size{};
  for (uint32_t i = 0; i < 3; ++i) size[i] = facts.LeafOf(constant, i).first;
  return size;
}

std::optional<Size> SizeOfMode(const Module& module, const Facts& facts, const EntryPoint& entry) {
  const Inst& mode = module.insts[entry.local_size];
  if (mode.size != 5) return std::nullopt;
  Size size{};
  for (uint32_t i = 0; i < 3; ++i) {
    const uint32_t word = module.words[mode.at + 2 + i];
    if (mode.Is(Inst::kMixed) && !facts.IsIndex(word)) return std::nullopt;
    size[i] = mode.Is(Inst::kMixed) ? facts[word].range.first : word;
  }
  return size;
}

// The largest size in each dimension, if all are known.
std::optional<Size> LargestWorkgroup(const Module& module, const Facts& facts,
                                     const EntryPoints& entries) {
  if (module.has_outside_callers) return std::nullopt;
  Size largest = {1, 1, 1};
  for (const EntryPoint* entry : entries) {
    if (!MayHaveWorkgroups(entry->model)) continue;
    const std::optional<Size> size = WorkgroupSize(module, facts, *entry);
    if (!size) return std::nullopt;
    for (int i = 0; i < 3; ++i) largest[i] = std::max(largest[i], (*size)[i]);
  }
  return largest;
}

// It is exact up to 2^32, and above that otherwise.
uint64_t InvocationsIn(const Size& size) {
  return std::min(uint64_t{size[0]} * size[1], (uint64_t{1} << 32) + 1) * size[2];
}

// A count of 0 is no bound.
Range Below(uint64_t count) {
  return count == 0 || count > kAbsent ? kAnything : Range{0, count - 1};
}

Range BuiltInRange(spv::BuiltIn built_in, uint32_t lane, const Size& size,
                   uint32_t max_workgroups) {
  switch (built_in) {
    case spv::BuiltIn::NumWorkgroups:
      return {1, max_workgroups != 0 ? max_workgroups : kAbsent};
    case spv::BuiltIn::WorkgroupId:
      return Below(max_workgroups);
    case spv::BuiltIn::LocalInvocationId:
      return Below(size[lane]);
    case spv::BuiltIn::GlobalInvocationId:
      return Below(uint64_t{max_workgroups} * size[lane]);
    case spv::BuiltIn::LocalInvocationIndex:
      return Below(InvocationsIn(size));
    default:
      return kAnything;
  }
}

}  // namespace

absl::StatusOr<EntryPoints> ChooseEntryPoints(const Module& module, absl::string_view name) {
  EntryPoints chosen;
  for (const EntryPoint& entry : module.entry_points) {
    if (name.empty() || entry.name == name) chosen.push_back(&entry);
  }
  if (name.empty() || !chosen.empty()) return chosen;
  std::vector<std::string> names;
  for (const InstIndex index : module.graph_entries) {
    const absl::string_view graph = module.StringAt(module.insts[index], 1);
    if (graph == name) return chosen;
    names.push_back(Printable(graph));
  }
  for (const EntryPoint& entry : module.entry_points) names.push_back(Printable(entry.name));
  return Invalid(
      "there is no entry point \"", Printable(name), "\"; ",
      names.empty() ? "the module has none" : "the nearest are " + NearestNames(name, names));
}

std::optional<Size> WorkgroupSize(const Module& module, const Facts& facts,
                                  const EntryPoint& entry) {
  if (!MayHaveWorkgroups(entry.model)) return std::nullopt;
  // A decorated constant takes precedence over the execution mode.
  if (module.workgroup_sizes.empty()) return SizeOfMode(module, facts, entry);
  if (WorkgroupSizesDisagree(module, facts)) return std::nullopt;
  return SizeOfConstant(facts, module.workgroup_sizes[0]);
}

bool WorkgroupSizesDisagree(const Module& module, const Facts& facts) {
  const PlainVector<Id>& constants = module.workgroup_sizes;
  for (size_t i = 1; i < constants.size(); ++i) {
    if (SizeOfConstant(facts, constants[i]) != SizeOfConstant(facts, constants[0])) return true;
  }
  return false;
}

absl::Status CheckWorkgroupSizes(const Module& module, const EntryPoints& entries,
                                 const SpecValues& values, const Facts& facts) {
  // Each extent is checked alone, since another may be left open.
  const auto check = [&](Id source, Range extent, const std::optional<Size>& size) {
    // LocalInvocationIndex has 32 bits.
    const bool is_huge = size && module.defs[source].Is(Def::kSpecial) &&
                         InvocationsIn(*size) > uint64_t{kAbsent} + 1;
    if (extent != Range::Exactly(0) && !is_huge) return absl::OkStatus();
    return Invalid(
        "the workgroup size is ", size ? absl::StrJoin(*size, "x") : "empty",
        DescribeInputs(module, values, {source}),
        is_huge ? "; give smaller values" : "; give values that make each extent at least 1");
  };
  for (const Id constant : module.workgroup_sizes) {
    const std::optional<Size> size = SizeOfConstant(facts, constant);
    for (uint32_t i = 0; i < facts.TypeOf(constant).lanes(); ++i) {
      FOLDRY_RETURN_IF_ERROR(check(constant, facts.LeafOf(constant, i), size));
    }
  }
  for (const EntryPoint* entry : entries) {
    const Inst& mode = module.insts[entry->local_size];
    if (!mode.Is(Inst::kMixed) || mode.size != 5) continue;
    for (const Id extent : absl::MakeSpan(module.OperandsOf(mode) + 2, 3)) {
      if (!facts.IsIndex(extent)) continue;
      FOLDRY_RETURN_IF_ERROR(check(extent, facts[extent].range, SizeOfMode(module, facts, *entry)));
    }
  }
  return absl::OkStatus();
}

void SeedBuiltIns(const Module& module, const EntryPoints& entries, uint32_t max_workgroups,
                  Facts& facts) {
  // An OpenCL launch may have a global offset, and a last workgroup of another size.
  if (module.Has(spv::Capability::Kernel)) return;
  const Size size = LargestWorkgroup(module, facts, entries).value_or(Size{});
  for (const InstIndex index : module.variables) {
    const Id variable = module.insts[index].result;
    const uint32_t built_in = module.AnnotationOf(variable).built_in;
    const Type& pointer = facts.TypeOf(variable);
    const Type& type = facts.types[pointer.element];
    if (built_in == kAbsent || pointer.shape != Shape::kPointer ||
        pointer.storage != spv::StorageClass::Input || !type.scalar.is_integer() ||
        type.scalar.width != 32 || type.lanes() == 0 || type.lanes() > 3) {
      continue;
    }
    facts[variable] = Fact::At(facts.leaves.size());
    for (uint32_t lane = 0; lane < type.lanes(); ++lane) {
      facts.leaves.push_back(BuiltInRange(spv::BuiltIn{built_in}, lane, size, max_workgroups));
    }
  }
}

}  // namespace foldry::spirv
