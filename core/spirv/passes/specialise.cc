// Chooses each specialisation constant's value from the options. It then evaluates, in the module's
// order, the constants and array lengths that depend on them. The results are facts: the module
// does not change, and the writer spells them out.
//
//   %n = OpSpecConstant 4                       with n=8:    %n is 8
//   %m = OpSpecConstantOp IMul %n %two          =>           %m is 16
//   %t = OpTypeArray %float %m                               %t has 16 elements

#include "core/spirv/passes/specialise.h"

#include <algorithm>
#include <map>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "core/base/hash_map.h"
#include "core/base/nearest.h"
#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/scalar/text.h"
#include "core/spirv/passes/evaluate.h"

namespace foldry::spirv {
namespace {

bool IsSpecValue(Op op) {
  return op == Op::OpSpecConstant || op == Op::OpSpecConstantTrue || op == Op::OpSpecConstantFalse;
}

uint64_t DefaultOf(const Module& module, const Inst& constant) {
  if (constant.op == Op::OpSpecConstant) return module.LiteralOf(constant);
  return constant.op == Op::OpSpecConstantTrue ? 1 : 0;
}

// `ids`, and all that their declarations are made from, but for what a pointer leads to.
HashSet<Id> InputsOf(const Module& module, absl::Span<const Id> ids) {
  HashSet<Id> seen;
  for (const Id id : ids) seen.insert(id);
  for (std::vector<Id> stack(ids.begin(), ids.end()); !stack.empty();) {
    const Inst& inst = module.InstOf(stack.back());
    stack.pop_back();
    if (inst.op == Op::OpTypePointer) continue;
    module.ForEachId(inst, [&](Id operand) {
      if (seen.insert(operand)) stack.push_back(operand);
    });
  }
  return seen;
}

// By SpecId: the name of the first constant that has one, or else the number.
std::map<uint32_t, std::string> NameSpecIds(const Module& module, const SpecValues& values) {
  std::map<uint32_t, std::string> names;
  for (const SpecValue& value : values) {
    const absl::string_view name = module.NameOf(value.id);
    if (!name.empty()) names.emplace(value.spec_id, Printable(name));
  }
  for (const SpecValue& value : values) names.emplace(value.spec_id, absl::StrCat(value.spec_id));
  names.erase(kAbsent);
  return names;
}

class ValueChooser {
 public:
  ValueChooser(const Module& module, SpecValues& values) : module_(module), values_(values) {}

  absl::Status Run(const Options& options) {
    for (SpecValue& value : values_) {
      const auto given =
          std::ranges::lower_bound(options.spec_bits, value.spec_id, {}, &SpecBits::spec_id);
      if (value.spec_id != kAbsent && given != options.spec_bits.end() &&
          given->spec_id == value.spec_id)
        FOLDRY_RETURN_IF_ERROR(SetBits(value, *given));
    }
    for (const auto& [name, text] : options.spec) {
      FOLDRY_ASSIGN_OR_RETURN(const std::vector<SpecValue*> found, Find(name));
      for (SpecValue* value : found) FOLDRY_RETURN_IF_ERROR(Set(*value, name, text));
    }
    for (const absl::string_view name : options.keep_spec) {
      if (name == "all") {
        for (SpecValue& value : values_) value.open = value.spec_id != kAbsent;
        continue;
      }
      FOLDRY_ASSIGN_OR_RETURN(const std::vector<SpecValue*> found, Find(name));
      for (SpecValue* value : found) value->open = true;
    }
    return absl::OkStatus();
  }

 private:
  // A name stands for its SpecId, which other constants may share.
  absl::StatusOr<std::vector<SpecValue*>> Find(absl::string_view name) {
    HashSet<uint32_t> spec_ids;
    if (uint32_t number = 0; absl::SimpleAtoi(name, &number)) spec_ids.insert(number);
    for (const SpecValue& value : values_) {
      if (!name.empty() && module_.NameOf(value.id) == name) spec_ids.insert(value.spec_id);
    }
    std::vector<SpecValue*> found;
    for (SpecValue& value : values_) {
      if (value.spec_id != kAbsent && spec_ids.contains(value.spec_id)) found.push_back(&value);
    }
    if (!found.empty()) return found;
    std::vector<std::string> names;
    for (const auto& [spec_id, known] : NameSpecIds(module_, values_)) names.push_back(known);
    return Invalid("there is no specialisation constant \"", Printable(name), "\"; ",
                   names.empty() ? "the module has none"
                                 : absl::StrCat("the nearest are ", NearestNames(name, names),
                                                ", and foldry inspect lists them all"));
  }

  absl::Status SetBits(SpecValue& value, const SpecBits& given) const {
    const Type& type = module_.TypeOf(value.id);
    if (given.size && *given.size != type.size) {
      return Invalid("specialisation constant ", value.spec_id, " has ", type.size,
                     " bytes, and is given ", *given.size, "; correct the size of its map entry");
    }
    // A boolean travels as a VkBool32.
    const bool truth = static_cast<uint32_t>(given.bits) != 0;
    value.bits = type.scalar == scalar::kBool ? (truth ? 1 : 0) : given.bits & type.scalar.mask();
    value.given = true;
    return absl::OkStatus();
  }

  absl::Status Set(SpecValue& value, absl::string_view name, absl::string_view text) const {
    const Type& type = module_.TypeOf(value.id);
    const std::string subject = absl::StrCat("specialisation constant ", Printable(name));
    if (type.shape != Shape::kScalar) {
      return Invalid(subject,
                     " has a type that cannot be read from text; give its bits with --spec-bits");
    }
    const absl::StatusOr<uint64_t> bits = scalar::Parse(type.scalar, text);
    if (!bits.ok()) return Invalid(subject, ": ", bits.status().message());
    if (value.given && value.bits != *bits) {
      return Invalid(subject, " (id ", value.spec_id, ") is given two different values; keep one");
    }
    value.bits = *bits;
    value.given = true;
    return absl::OkStatus();
  }

  const Module& module_;
  SpecValues& values_;
};

[[gnu::noinline]] Fact EvaluateGlobal(const Module& module, Facts& facts, Inst inst) {
  if (inst.Is(Inst::kUnknown) || module.defs[inst.result].Is(Def::kOpaque)) return {};
  if (inst.op == Op::OpSpecConstantOp) {
    inst.op = static_cast<Op>(module.words[inst.at++]);
    inst.ids = std::min<uint16_t>(--inst.size, Describe(inst.op).leading_ids);
    if (!Describe(inst.op).pure()) return {};
  }
  // Constants are never replaced by one another: equal lengths would make two types one.
  const Fact fact = Evaluate(module, facts, inst);
  const bool relaxed = module.defs[inst.result].Is(Def::kRelaxed);
  return relaxed && !fact.is_constant() ? Fact{} : Fact{.range = fact.range, .known = fact.known};
}

void Resize(Facts& facts, TypeIndex index) {
  Type& type = facts.types[index];
  if (type.shape == Shape::kArray) {
    const uint64_t count = facts.IsIndex(type.length) ? facts[type.length].range.first : 0;
    type.count = std::min<uint64_t>(count, kAbsent);
  }
  if (type.is_composite()) facts.types.Measure(index);
}

}  // namespace

Constants EvaluatePlainConstants(const Module& module, Facts& facts, Arena& arena) {
  Constants constants{ScalarIndex(module, arena)};
  constants.facts.reserve(module.globals.size(), arena);
  for (const InstIndex index : module.globals) {
    const Inst& inst = module.insts[index];
    if (inst.type == 0 || inst.place != Place::kModule) continue;
    const Def& def = module.defs[inst.result];
    if (def.Is(Def::kSpecial)) continue;
    const Type& type = facts.types[def.type];
    Fact& fact = facts[inst.result];
    if (inst.op == Op::OpConstant && !def.Is(Def::kDecorated) && inst.size == 1 &&
        type.shape == Shape::kScalar) {
      // Most of a module's globals, which need none of the evaluator's checks.
      fact.range = Range::Exactly(module.words[inst.at] & type.scalar.mask());
      fact.known = Known::kConstant;
    } else {
      fact = EvaluateGlobal(module, facts, inst);
      if (fact.is_unknown()) continue;
    }
    constants.facts.emplace_back(Range{fact.range.first, fact.range.last}, inst.result, fact.known);
    if (fact.is_constant() && type.shape == Shape::kScalar && !def.Is(Def::kDecorated) &&
        inst.family == Family::kConstant)
      constants.scalars.Add(def.type, fact.range.first, inst.result);
  }
  constants.leaves.reserve(facts.leaves.size(), arena);
  constants.leaves.Append(facts.leaves);
  return constants;
}

Facts Constants::ToFacts(const Module& module, Arena& arena) const {
  Facts all(module, arena);
  for (const Value& value : facts) {
    all[value.id].range = value.range;
    all[value.id].known = value.known;
  }
  all.leaves.Append(leaves);
  return all;
}

absl::StatusOr<SpecValues> ChooseSpecValues(const Module& module, const Options& options,
                                            Arena& arena) {
  SpecValues values;
  values.reserve(16, arena);
  for (const InstIndex index : module.special) {
    const Inst& inst = module.insts[index];
    if (!IsSpecValue(inst.op)) continue;
    values.push_back({.inst = index,
                      .id = inst.result,
                      .spec_id = module.AnnotationOf(inst.result).spec_id,
                      .bits = DefaultOf(module, inst)});
  }
  FOLDRY_RETURN_IF_ERROR(ValueChooser(module, values).Run(options));
  return values;
}

void Specialise(const Module& module, const SpecValues& values, OpenConstants open, Facts& facts) {
  auto value = values.begin();
  for (const InstIndex index : module.special) {
    const Inst& inst = module.insts[index];
    const Type& type = facts.TypeOf(inst.result);
    if (module.defs[inst.result].Is(Def::kType)) {
      Resize(facts, module.defs[inst.result].type);
    } else if (!IsSpecValue(inst.op)) {
      facts[inst.result] = EvaluateGlobal(module, facts, inst);
    } else {
      if (type.shape == Shape::kScalar && !module.defs[inst.result].Is(Def::kOpaque) &&
          (!value->open || open == OpenConstants::kAtDefaults)) {
        facts[inst.result] = Fact::Scalar(type.scalar, Range::Exactly(value->bits));
      }
      ++value;
    }
  }
}

bool HasChangedInput(const Module& module, const SpecValues& values, Id id) {
  const HashSet<Id> inputs = InputsOf(module, {id});
  return std::any_of(values.begin(), values.end(), [&](const SpecValue& value) {
    return inputs.contains(value.id) && value.bits != DefaultOf(module, module.insts[value.inst]);
  });
}

std::string DescribeInputs(const Module& module, const SpecValues& values,
                           absl::Span<const Id> ids) {
  const HashSet<Id> seen = InputsOf(module, ids);
  const std::map<uint32_t, std::string> names = NameSpecIds(module, values);
  std::vector<std::string> inputs;
  for (const SpecValue& value : values) {
    if (value.spec_id == kAbsent || !seen.contains(value.id)) continue;
    inputs.push_back(absl::StrCat(names.at(value.spec_id), "=",
                                  scalar::Format(module.TypeOf(value.id).scalar, value.bits)));
  }
  return inputs.empty() ? "" : " with the constants " + absl::StrJoin(inputs, ", ");
}

}  // namespace foldry::spirv
