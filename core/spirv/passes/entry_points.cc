#include "core/spirv/passes/entry_points.h"

#include <algorithm>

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

// The largest size in each dimension, if all are known.
std::optional<Size> LargestWorkgroup(const Module& module, const Facts& facts,
                                     const EntryPoints& entries) {
  if (module.Has(spv::Capability::Linkage)) return std::nullopt;
  Size largest = {1, 1, 1};
  for (const EntryPoint* entry : entries) {
    if (!MayHaveWorkgroups(entry->model)) continue;
    const std::optional<Size> size = WorkgroupSize(module, facts, *entry);
    if (!size) return std::nullopt;
    for (int i = 0; i < 3; ++i) largest[i] = std::max(largest[i], (*size)[i]);
  }
  return largest;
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
      return Below(std::min<uint64_t>(uint64_t{size[0]} * size[1], uint64_t{1} << 32) * size[2]);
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
  for (const EntryPoint& entry : module.entry_points) names.push_back(Printable(entry.name));
  return Invalid(
      "there is no entry point \"", Printable(name), "\"; ",
      names.empty() ? "the module has none" : "the nearest are " + NearestNames(name, names));
}

std::optional<Size> WorkgroupSize(const Module& module, const Facts& facts,
                                  const EntryPoint& entry) {
  if (!MayHaveWorkgroups(entry.model)) return std::nullopt;
  // The decorated constant takes precedence over the execution mode.
  const Id constant = module.workgroup_size;
  const Inst& mode = module.insts[entry.local_size];
  if (constant != 0 ? module.TypeOf(constant).lanes() != 3 : mode.size != 5) return std::nullopt;
  Size size{};
  for (uint32_t i = 0; i < 3; ++i) {
    Range extent = kAnything;
    if (constant != 0) {
      extent = facts.LeafOf(constant, i);
    } else if (const uint32_t word = module.words[mode.at + 2 + i]; !mode.Is(Inst::kMixed)) {
      extent = Range::Exactly(word);
    } else if (facts.IsIndex(word)) {
      extent = facts[word].range;
    }
    if (!extent.is_constant()) return std::nullopt;
    size[i] = extent.first;
  }
  return size;
}

absl::Status CheckWorkgroupSizes(const Module& module, const EntryPoints& entries,
                                 const SpecValues& values, const Facts& facts) {
  for (const EntryPoint* entry : entries) {
    const Size size = WorkgroupSize(module, facts, *entry).value_or(Size{1, 1, 1});
    const size_t empty = std::find(size.begin(), size.end(), 0) - size.begin();
    const Inst& mode = module.insts[entry->local_size];
    if (empty == size.size() || (module.workgroup_size == 0 && !mode.Is(Inst::kMixed))) continue;
    const Id id =
        module.workgroup_size != 0 ? module.workgroup_size : module.words[mode.at + 2 + empty];
    const std::string inputs = DescribeInputs(module, values, id);
    if (inputs.empty()) continue;
    return Invalid("the workgroup size is ", size[0], "x", size[1], "x", size[2],
                   " with the constants ", inputs,
                   "; give values that make each extent at least 1");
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
    const Type& pointer = module.TypeOf(variable);
    const Type& type = module.types[pointer.element];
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
