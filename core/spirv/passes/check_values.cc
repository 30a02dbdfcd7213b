#include "core/spirv/passes/check_values.h"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/spirv/layout.h"
#include "core/spirv/passes/value_rules.h"
#include "core/spirv/stage_places.h"

namespace foldry::spirv {
namespace {

using spv::StorageClass;

constexpr spv::Capability kUntypedPointers{4473};
constexpr Op kFirstExtension{4096};

class ValueChecker {
 public:
  ValueChecker(const Module& module, const Variant& variant, const Live& live)
      : module_(module), variant_(variant), live_(live) {}

  absl::Status Run() {
    for (const InstIndex index : variant_.analyses.value_dependent) {
      if (live_.kept[index] != 0) FOLDRY_RETURN_IF_ERROR(Check(module_.insts[index]));
    }
    for (const EntryPoint* entry : variant_.entries) {
      FOLDRY_RETURN_IF_ERROR(CheckLocations(*entry, StorageClass::Input));
      FOLDRY_RETURN_IF_ERROR(CheckLocations(*entry, StorageClass::Output));
    }
    return absl::OkStatus();
  }

 private:
  bool IsSpecial(TypeIndex type) const {
    return module_.defs[variant_.facts.types[type].id].Is(Def::kSpecial);
  }

  const Layout& layout() {
    return layout_ ? *layout_ : layout_.emplace(module_, variant_.facts.types);
  }

  // The culprits are types or constants.
  [[gnu::cold]] absl::Status Blame(absl::Span<const Id> culprits, const std::string& fault,
                                   absl::string_view advice) const {
    return Invalid(fault, DescribeInputs(module_, variant_.spec_values, culprits), "; ", advice);
  }

  absl::Status Check(const Inst& inst) {
    const TypeIndex type = module_.defs[inst.result].type;
    if (inst.op == Op::OpTypeStruct) return CheckOffsets(type);
    if (inst.op == Op::OpTypeArray || inst.op == Op::OpTypeRuntimeArray) return CheckStride(type);
    const std::string fault = BrokenValueRule(module_, variant_.facts, inst);
    if (fault.empty()) return absl::OkStatus();
    std::vector<Id> culprits = {variant_.facts.types[type].id};
    module_.ForEachId(inst, [&](Id id) {
      if (module_.defs[id].Is(Def::kSpecial)) culprits.push_back(id);
      culprits.push_back(variant_.facts.TypeOf(id).id);
    });
    return Blame(culprits, fault, "give values that the module was written for");
  }

  // Offsets and strides mean nothing in a type that only an invocation's own memory has.
  [[gnu::cold]] bool IsLaidOut(TypeIndex wanted) const {
    if (module_.Has(kUntypedPointers)) return true;
    PlainVector<Mark> laid_out(variant_.facts.types.size());
    for (TypeIndex index = 0; index < variant_.facts.types.size(); ++index) {
      const Type& type = variant_.facts.types[index];
      if (type.shape != Shape::kPointer || live_.kept[module_.defs[type.id].index] == 0) continue;
      const bool is_own = type.storage == StorageClass::Function ||
                          type.storage == StorageClass::Private ||
                          (type.storage == StorageClass::Workgroup &&
                           !module_.Has(spv::Capability::WorkgroupMemoryExplicitLayoutKHR));
      if (!is_own) laid_out[type.element] = 1;
    }
    for (TypeIndex index = variant_.facts.types.size(); index-- > wanted;) {
      const Type& type = variant_.facts.types[index];
      if (laid_out[index] == 0 || !type.is_composite()) continue;
      laid_out[type.element] = 1;
      for (const Member& member : variant_.facts.types.MembersOf(type)) laid_out[member.type] = 1;
    }
    return laid_out[wanted] != 0;
  }

  // Only the scalar layout lets something start in the padding of an array's last element. The
  // module's author knew which layout applies at the defaults, but we do not for other values.
  uint64_t RoomFor(TypeIndex type, const Member& member, uint64_t available) {
    const uint64_t extent = layout().Extent(type, member);
    const uint64_t padded = layout().PaddedExtent(type);
    if (padded <= std::max(extent, available)) return extent;
    return HasChangedInput(module_, variant_.spec_values, variant_.facts.types[type].id) ? padded
                                                                                         : extent;
  }

  absl::Status CheckStride(TypeIndex index) {
    const Type& array = variant_.facts.types[index];
    const uint32_t stride = module_.AnnotationOf(array.id).array_stride;
    if (stride == 0 || !IsSpecial(array.element)) return absl::OkStatus();
    const uint64_t room = RoomFor(array.element, {}, stride);
    if (room <= stride || !IsLaidOut(index)) return absl::OkStatus();
    return Blame({variant_.facts.types[array.element].id},
                 absl::StrCat("the elements of an array whose stride is ", stride, " bytes take ",
                              room, " bytes"),
                 kLayoutAdvice);
  }

  absl::Status CheckOffsets(TypeIndex index) {
    const absl::Span<const Member> members =
        variant_.facts.types.MembersOf(variant_.facts.types[index]);
    std::vector<const Member*> by_offset;
    for (const Member& member : members) {
      if (member.has_offset) by_offset.push_back(&member);
    }
    std::stable_sort(by_offset.begin(), by_offset.end(),
                     [](const Member* a, const Member* b) { return a->offset < b->offset; });
    for (size_t i = 0; i + 1 < by_offset.size(); ++i) {
      const Member& member = *by_offset[i];
      if (!IsSpecial(member.type)) continue;
      const uint32_t available = by_offset[i + 1]->offset - member.offset;
      const uint64_t room = RoomFor(member.type, member, available);
      if (room <= available) continue;
      if (!IsLaidOut(index)) break;
      const auto name = [&](const Member& of) {
        const absl::string_view text = module_.StringAt(module_.insts[of.name], 2);
        return text.empty() ? absl::StrCat(&of - members.data()) : Printable(text);
      };
      return Blame(
          {variant_.facts.types[member.type].id},
          absl::StrCat("member ", name(member), " has ", available, " bytes before member ",
                       name(*by_offset[i + 1]), ", and takes ", room),
          kLayoutAdvice);
    }
    return absl::OkStatus();
  }

  absl::Status CheckLocations(const EntryPoint& entry, StorageClass storage) {
    bool any_special = false;
    ForEachStageVariable(module_, entry, storage, [&](const Inst& variable) {
      any_special |= IsSpecial(module_.ContentOf(variable));
    });
    if (!any_special) return absl::OkStatus();
    if (const TypeIndex array = FindMisfitBuiltIn(module_, layout(), entry, storage);
        array != 0 && IsSpecial(array)) {
      return Blame({variant_.facts.types[array].id},
                   absl::StrCat("an array of built-ins may not have length ",
                                variant_.facts.types[array].count),
                   "give values that the module was written for");
    }
    const std::optional<LocationClash> clash = FindLocationClash(module_, layout(), entry, storage);
    if (!clash || !(IsSpecial(clash->first) || IsSpecial(clash->second))) return absl::OkStatus();
    return Blame(
        {variant_.facts.types[clash->first].id, variant_.facts.types[clash->second].id},
        absl::StrCat("two of a stage's ", storage == StorageClass::Input ? "inputs" : "outputs",
                     " take location ", clash->location),
        kLayoutAdvice);
  }

  static constexpr absl::string_view kLayoutAdvice =
      "the layout is fixed, so give smaller values, or build the module with larger defaults";

  const Module& module_;
  const Variant& variant_;
  const Live& live_;
  std::optional<Layout> layout_;
};

}  // namespace

PlainVector<InstIndex> FindValueDependent(const Module& module, const Bodies& bodies) {
  PlainVector<InstIndex> found;
  const Def* const defs = module.defs.data();
  const auto add_with_users = [&](InstIndex index) {
    found.push_back(index);
    bodies.users.ForEach(module.insts[index].result,
                         [&](InstIndex user) { found.push_back(user); });
  };
  bool has_special_types = false;
  for (const InstIndex index : module.special) {
    const Inst& inst = module.insts[index];
    has_special_types |= inst.type == 0;
    if (inst.type == 0 || defs[inst.type].Is(Def::kSpecial)) {
      add_with_users(index);
      continue;
    }
    // No core instruction has such a rule on a scalar operand.
    bodies.users.ForEach(inst.result, [&](InstIndex user) {
      if (module.insts[user].op >= kFirstExtension) found.push_back(user);
    });
  }
  if (!module.special.empty()) found.Append(module.trailer);
  if (!has_special_types) return found;
  for (const InstIndex index : bodies.insts) {
    if (defs[module.insts[index].type].Is(Def::kSpecial)) add_with_users(index);
  }
  return found;
}

absl::Status CheckSpecValues(const Module& module, const Variant& variant, const Live& live) {
  if (module.special.empty()) return absl::OkStatus();
  return ValueChecker(module, variant, live).Run();
}

}  // namespace foldry::spirv
