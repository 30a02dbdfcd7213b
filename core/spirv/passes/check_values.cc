#include "core/spirv/passes/check_values.h"

#include <algorithm>
#include <bit>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/spirv/layout.h"
#include "core/spirv/stage_places.h"

namespace foldry::spirv {
namespace {

using spv::StorageClass;

constexpr spv::Capability kUntypedPointers{4473};

class ValueChecker {
 public:
  ValueChecker(const Module& module, const Variant& variant, const Live& live)
      : module_(module), variant_(variant), live_(live) {}

  absl::Status Run() {
    for (const InstIndex index : module_.special) {
      if (live_.kept[index] != 0) FOLDRY_RETURN_IF_ERROR(Check(module_.insts[index]));
    }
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
    return module_.defs[module_.types[type].id].Is(Def::kSpecial);
  }

  const Layout& layout() { return layout_ ? *layout_ : layout_.emplace(module_); }

  // `culprit` is a type or a constant.
  [[gnu::cold]] absl::Status Blame(Id culprit, const std::string& fault,
                                   absl::string_view advice) const {
    const std::string inputs = DescribeInputs(module_, variant_.spec_values, culprit);
    return Invalid(fault, inputs.empty() ? "" : " with the constants ", inputs, "; ", advice);
  }

  absl::Status Check(const Inst& inst) {
    const uint32_t* words = module_.OperandsOf(inst);
    switch (inst.op) {
      case Op::OpTypeStruct:
        return CheckOffsets(module_.defs[inst.result].type);
      case Op::OpTypeArray:
      case Op::OpTypeRuntimeArray:
        return CheckStride(module_.defs[inst.result].type);
      case Op::OpConstantComposite:
      case Op::OpSpecConstantComposite:
      case Op::OpCompositeConstruct:
        return CheckElementCount(module_.TypeOf(inst.result), inst.size);
      case Op::OpCompositeExtract:
        return CheckPath(words[0], {words + 1, inst.size - 1U});
      case Op::OpCompositeInsert:
        return CheckPath(words[1], {words + 2, inst.size - 2U});
      case Op::OpGroupNonUniformRotateKHR:
        return CheckClusterSize(words[3]);
      default:
        return inst.op == kOpTypeVectorId ? CheckComponentCount(words[1]) : absl::OkStatus();
    }
  }

  absl::Status CheckElementCount(const Type& type, uint32_t count) const {
    if (type.shape != Shape::kArray || type.count == 0 || type.count == count)
      return absl::OkStatus();
    return Blame(
        type.length,
        absl::StrCat("an array that is built from ", count, " elements has length ", type.count),
        absl::StrCat("give values that make it ", count));
  }

  absl::Status CheckPath(Id composite, absl::Span<const uint32_t> path) const {
    const Type* type = &module_.TypeOf(composite);
    for (const uint32_t index : path) {
      if (type->shape == Shape::kArray && type->count != 0 && index >= type->count) {
        return Blame(
            type->length,
            absl::StrCat("an array whose element ", index, " is used has length ", type->count),
            "give values that make it longer");
      }
      const std::optional<Part> part = module_.types.PartOf(*type, index);
      type = &module_.types[part ? part->type : type->element];
    }
    return absl::OkStatus();
  }

  absl::Status CheckClusterSize(Id size) const {
    const Fact& fact = variant_.facts[size];
    if (!variant_.facts.IsIndex(size) || std::has_single_bit(fact.range.first))
      return absl::OkStatus();
    return Blame(size, absl::StrCat("a subgroup's cluster size is ", fact.range.first),
                 "give values that make it a power of two");
  }

  absl::Status CheckComponentCount(Id count) const {
    if (!variant_.facts.IsAll(count, 0)) return absl::OkStatus();
    return Blame(count, "a vector that the code uses has no components",
                 "give values that make it at least 1 long");
  }

  // Offsets and strides mean nothing in a type that only an invocation's own memory has.
  [[gnu::cold]] bool IsLaidOut(TypeIndex wanted) const {
    if (module_.Has(kUntypedPointers)) return true;
    PlainVector<Mark> laid_out(module_.types.size());
    for (TypeIndex index = 0; index < module_.types.size(); ++index) {
      const Type& type = module_.types[index];
      if (type.shape != Shape::kPointer || live_.kept[module_.defs[type.id].index] == 0) continue;
      const bool is_own = type.storage == StorageClass::Function ||
                          type.storage == StorageClass::Private ||
                          (type.storage == StorageClass::Workgroup &&
                           !module_.Has(spv::Capability::WorkgroupMemoryExplicitLayoutKHR));
      if (!is_own) laid_out[type.element] = 1;
    }
    for (TypeIndex index = module_.types.size(); index-- > wanted;) {
      const Type& type = module_.types[index];
      if (laid_out[index] == 0 || !type.is_composite()) continue;
      laid_out[type.element] = 1;
      for (const Member& member : module_.types.MembersOf(type)) laid_out[member.type] = 1;
    }
    return laid_out[wanted] != 0;
  }

  // Only the scalar layout lets something start in the padding of an array's last element. The
  // module's author knew which layout applies at the defaults, but we do not for other values.
  uint64_t RoomFor(TypeIndex type, const Member& member, uint64_t available) {
    const uint64_t extent = layout().Extent(type, member);
    const uint64_t padded = layout().PaddedExtent(type);
    if (padded <= std::max(extent, available)) return extent;
    return HasChangedInput(module_, variant_.spec_values, module_.types[type].id) ? padded : extent;
  }

  absl::Status CheckStride(TypeIndex index) {
    const Type& array = module_.types[index];
    const uint32_t stride = module_.AnnotationOf(array.id).array_stride;
    if (stride == 0 || !IsSpecial(array.element)) return absl::OkStatus();
    const uint64_t room = RoomFor(array.element, {}, stride);
    if (room <= stride || !IsLaidOut(index)) return absl::OkStatus();
    return Blame(module_.types[array.element].id,
                 absl::StrCat("the elements of an array whose stride is ", stride, " bytes take ",
                              room, " bytes"),
                 kLayoutAdvice);
  }

  absl::Status CheckOffsets(TypeIndex index) {
    const absl::Span<const Member> members = module_.types.MembersOf(module_.types[index]);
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
          module_.types[member.type].id,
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
    const std::optional<LocationClash> clash = FindLocationClash(module_, layout(), entry, storage);
    if (!clash || !(IsSpecial(clash->first) || IsSpecial(clash->second))) return absl::OkStatus();
    return Blame(
        module_.types[IsSpecial(clash->first) ? clash->first : clash->second].id,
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
  const auto add_users = [&](Id id, Op op) {
    bodies.users.ForEach(id, [&](InstIndex user) {
      if (module.insts[user].op == op) found.push_back(user);
    });
  };
  bool has_special_types = false;
  const bool rotates = module.Has(spv::Capability::GroupNonUniformRotateKHR);
  for (const InstIndex index : module.special) {
    const Inst& inst = module.insts[index];
    has_special_types |= inst.type == 0;
    if (module.defs[inst.type].Is(Def::kSpecial)) add_users(inst.result, Op::OpCompositeExtract);
  }
  if (!has_special_types && !rotates) return found;
  const Def* const defs = module.defs.data();
  for (const InstIndex index : bodies.insts) {
    const Inst& inst = module.insts[index];
    if (inst.op == Op::OpGroupNonUniformRotateKHR && inst.ids > 3 &&
        defs[module.words[inst.at + 3]].Is(Def::kSpecial)) {
      found.push_back(index);
    }
    if (!defs[inst.type].Is(Def::kSpecial)) continue;
    if (inst.op == Op::OpCompositeConstruct || inst.op == Op::OpCompositeInsert)
      found.push_back(index);
    add_users(inst.result, Op::OpCompositeExtract);
  }
  return found;
}

absl::Status CheckSpecValues(const Module& module, const Variant& variant, const Live& live) {
  return ValueChecker(module, variant, live).Run();
}

}  // namespace foldry::spirv
