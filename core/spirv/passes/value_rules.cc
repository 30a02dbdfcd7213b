#include "core/spirv/passes/value_rules.h"

#include <algorithm>
#include <bit>
#include <optional>

#include "absl/strings/str_cat.h"

namespace foldry::spirv {
namespace {

using absl::StrCat;
using Value = std::optional<uint64_t>;

constexpr Op kOpTensorRead{4164};
constexpr Op kOpTensorWrite{4165};
constexpr Op kOpTensorQuerySize{4166};
constexpr Op kOpGraphInput{4184};
constexpr Op kOpGraphSetOutput{4185};
constexpr Op kOpMatrixLoad{4457};
constexpr Op kOpMatrixStore{4458};
constexpr Op kOpMatrixMulAdd{4459};
constexpr Op kOpVectorMatrixMul{5289};
constexpr Op kOpVectorMatrixMulAdd{5292};
constexpr Op kOpMatrixTranspose{5390};
constexpr spv::Capability kMatrixLayoutsArm{4201};
constexpr spv::Capability kMatrixConversions{5431};

// The operands of a cooperative matrix's type.
enum MatrixOperand : uint8_t { kScope = 1, kRows, kColumns, kUse };

bool Differ(Value a, Value b) { return a && b && *a != *b; }
bool IsOutside(Value value, uint64_t least, uint64_t most) {
  return value && (*value < least || *value > most);
}

class RuleChecker {
 public:
  RuleChecker(const Module& module, const Facts& facts, const Inst& inst)
      : module_(module), facts_(facts), inst_(inst) {}

  std::string Run() const {
    const Op op = inst_.op;
    const uint32_t* words = module_.OperandsOf(inst_);
    if (inst_.Is(Inst::kUnknown)) return "";
    if (inst_.family == Family::kType) return CheckType();
    if (op == Op::OpConstantComposite || op == Op::OpSpecConstantComposite ||
        op == Op::OpCompositeConstruct) {
      return CheckParts();
    }
    if (op == Op::OpCompositeExtract) return CheckPath(words[0], {words + 1, inst_.size - 1U});
    if (op == Op::OpCompositeInsert) return CheckPath(words[1], {words + 2, inst_.size - 2U});
    if (op == Op::OpGroupNonUniformRotateKHR && !std::has_single_bit(At(inst_, 3).value_or(1)))
      return "a subgroup's cluster size is no power of two";
    if (op >= kOpTensorRead && op <= kOpTensorQuerySize) return CheckTensorAccess();
    if (op == kOpGraphInput || op == kOpGraphSetOutput) return CheckGraphPort();
    if (op == kOpMatrixLoad || op == kOpMatrixStore) return CheckMatrixLayout();
    if (op == kOpMatrixMulAdd || op == Op::OpCooperativeMatrixMulAddNV) return CheckProduct();
    if (op == kOpVectorMatrixMul || op == kOpVectorMatrixMulAdd) return CheckVectorProduct();
    const bool is_lanewise = (op >= Op::OpConvertFToU && op <= Op::OpFMod) ||
                             (op >= Op::OpShiftRightLogical && op <= Op::OpNot) ||
                             op == kOpMatrixTranspose;
    return is_lanewise ? CheckSameShapes() : "";
  }

 private:
  Id IdAt(const Inst& inst, uint32_t position) const {
    const bool is_id =
        position < inst.ids || (position < inst.size && inst.Is(Inst::kMixed) &&
                                module_.word_kinds[inst.at + position] == WordKind::kId);
    return is_id ? module_.words[inst.at + position] : 0;
  }
  Value At(const Inst& inst, uint32_t position) const {
    const Id id = IdAt(inst, position);
    return facts_.IsIndex(id) ? Value(facts_[id].range.first) : std::nullopt;
  }
  const Inst& TypeOf(Id value) const { return module_.InstOf(facts_.TypeOf(value).id); }
  const Inst& TypeAt(uint32_t position) const { return TypeOf(IdAt(inst_, position)); }

  // Of an array or a cooperative vector.
  Value Length(const Inst& type) const {
    return type.op == Op::OpTypeArray || type.op == kOpTypeVectorId ? At(type, 1) : std::nullopt;
  }
  // Of a tensor.
  Value Extent(const Inst& type, uint32_t dimension) const {
    const Id shape = IdAt(type, 2);
    if (type.op != kOpTypeTensor || dimension >= facts_.TypeOf(shape).leaves) return std::nullopt;
    const Range leaf = facts_.LeafOf(shape, dimension);
    return leaf.is_constant() ? Value(leaf.first) : std::nullopt;
  }

  std::string CheckType() const {
    const Op op = inst_.op;
    if (op == kOpTypeVectorId && At(inst_, 1) == 0) return "a vector has no components";
    if (op == kOpTypeCooperativeMatrix && module_.structured &&
        (IsOutside(At(inst_, kScope), 2, 3) || IsOutside(At(inst_, kUse), 0, 2))) {
      return "a cooperative matrix has a scope or a use that is not allowed";
    }
    if ((op == kOpTypeTensorLayout || op == kOpTypeTensorView) && IsOutside(At(inst_, 0), 1, 5))
      return "a tensor layout or view does not have 1 to 5 dimensions";
    if (op == kOpTypeTensorLayout && IsOutside(At(inst_, 1), 0, 4))
      return "a tensor layout has an unknown clamp mode";
    if (op == kOpTypeTensorView) return CheckPermutation();
    if (op != kOpTypeTensor) return "";
    if (At(inst_, 1) == 0 || Differ(At(inst_, 1), Length(TypeAt(2))))
      return "a tensor's rank is 0, or not that of its shape";
    for (uint32_t i = 0; i < facts_.TypeOf(IdAt(inst_, 2)).leaves; ++i) {
      if (Extent(inst_, i) == 0) return "a tensor has no elements";
    }
    return "";
  }

  std::string CheckPermutation() const {
    const uint32_t count = inst_.size - 2;
    uint32_t seen = 0;
    bool valid = count <= 5 && !Differ(At(inst_, 0), count);
    for (uint32_t i = 0; valid && i < count; ++i) {
      const Value dimension = At(inst_, 2 + i);
      if (!dimension) continue;
      valid = *dimension < count && (seen >> *dimension & 1) == 0;
      if (valid) seen |= 1U << *dimension;
    }
    return valid ? "" : "a tensor view does not name each of its dimensions once";
  }

  std::string CheckParts() const {
    const Inst& type = TypeOf(inst_.result);
    const bool is_array = type.op == Op::OpTypeArray;
    uint64_t count = 0;
    for (uint32_t i = 0; i < inst_.ids; ++i) {
      if (is_array && TypeAt(i).result != IdAt(type, 0))
        return "an array is built from elements of another type";
      // A vector may be built from shorter vectors.
      const Value lanes = type.op == kOpTypeVectorId && TypeAt(i).op == kOpTypeVectorId
                              ? Length(TypeAt(i))
                              : std::max(facts_.TypeOf(IdAt(inst_, i)).lanes(), 1U);
      if (!lanes) return "";
      count += is_array ? 1 : *lanes;
    }
    const Value length = type.op == kOpTypeTensor ? Extent(type, 0) : Length(type);
    if (!length || *length == count) return "";
    return StrCat(is_array ? "an array" : "a vector or tensor", " that is built from ", count,
                  " elements has length ", *length);
  }

  std::string CheckPath(Id composite, absl::Span<const uint32_t> path) const {
    const Inst* type = &TypeOf(composite);
    for (const uint32_t index : path) {
      if (const Value length = Length(*type); length && index >= *length)
        return StrCat("an array or vector whose element ", index, " is used has length ", *length);
      type = &module_.InstOf(IdAt(*type, type->op == Op::OpTypeStruct ? index : 0));
    }
    return "";
  }

  std::string CheckTensorAccess() const {
    const Value rank = At(TypeAt(0), 1);
    if (inst_.op == kOpTensorRead || inst_.op == kOpTensorWrite)
      return Differ(rank, Length(TypeAt(1))) ? "a tensor's coordinates do not fit its rank" : "";
    return rank && IsOutside(At(inst_, 1), 0, *rank - 1) ? "a tensor lacks a dimension" : "";
  }

  std::string CheckGraphPort() const {
    const bool is_input = inst_.op == kOpGraphInput;
    const uint32_t element = is_input ? 1 : 2;
    const Value index = At(inst_, element - 1);
    const Inst* graph = &inst_ - 1;
    for (; graph != module_.insts.data() && graph->op != kOpGraph; --graph) {
      if (graph->op == inst_.op && index && At(*graph, element - 1) == index &&
          graph->size == inst_.size &&
          (element == inst_.size ||
           (At(inst_, element) && At(*graph, element) == At(inst_, element)))) {
        return "a graph names one input or output twice";
      }
    }
    const Inst& ports = module_.InstOf(graph->type);
    if (!index || ports.size == 0) return "";
    // The type has the number of inputs, the inputs' types, and then the outputs'.
    const uint64_t inputs = module_.words[ports.at];
    const uint64_t position = 1 + std::min<uint64_t>(*index, ports.size) + (is_input ? 0 : inputs);
    if (position >= ports.size || (is_input && *index >= inputs))
      return StrCat("a graph has no ", is_input ? "input " : "output ", *index);
    const Inst* port = &module_.InstOf(IdAt(ports, position));
    if (element < inst_.size) {
      if (const Value length = Length(*port);
          length && IsOutside(At(inst_, element), 0, *length - 1))
        return "a graph's array of tensors lacks an element";
      port = &module_.InstOf(IdAt(*port, 0));
    }
    const Id type = is_input ? inst_.type : TypeAt(0).result;
    return port->result != type ? "a graph's input or output has another type" : "";
  }

  std::string CheckMatrixLayout() const {
    const uint32_t position = inst_.op == kOpMatrixLoad ? 1 : 2;
    const Value layout = At(inst_, position);
    if (!layout) return "";
    // Row-major and column-major are 0 and 1, and ARM's two are 4202 and 4203.
    const bool is_blocked = !IsOutside(layout, 4202, 4203) && module_.Has(kMatrixLayoutsArm);
    if (*layout > 1 && !is_blocked) return "a cooperative matrix has an unknown layout";
    const Value stride = At(inst_, position + 1);
    const bool fits = !is_blocked || !stride || (std::has_single_bit(*stride) && *stride <= 4);
    return position + 1 < inst_.size && fits ? "" : "a cooperative matrix lacks a valid stride";
  }

  std::string CheckProduct() const {
    const Inst &a = TypeAt(0), &b = TypeAt(1), &c = TypeAt(2), &sum = TypeOf(inst_.result);
    bool differ = Differ(At(a, kColumns), At(b, kRows)) || Differ(At(a, kUse), 0) ||
                  Differ(At(b, kUse), 1) || Differ(At(a, kScope), At(b, kScope));
    for (const Inst* total : {&c, &sum}) {
      differ |= Differ(At(*total, kRows), At(a, kRows)) || Differ(At(*total, kUse), 2) ||
                Differ(At(*total, kColumns), At(b, kColumns)) ||
                Differ(At(*total, kScope), At(a, kScope));
    }
    return differ ? "the cooperative matrices of a product do not fit each other" : "";
  }

  std::string CheckVectorProduct() const {
    // These interpretations pack four components into each of the input's.
    constexpr uint64_t kSignedInt8Packed = 1000491000;
    const uint32_t rows = inst_.op == kOpVectorMatrixMul ? 5 : 8;
    const Value interpretation = At(inst_, 1);
    const bool is_plain = IsOutside(interpretation, kSignedInt8Packed, kSignedInt8Packed + 1);
    const bool differ = Differ(At(inst_, rows), Length(TypeOf(inst_.result))) ||
                        (is_plain && Differ(At(inst_, rows + 1), Length(TypeAt(0))));
    return differ ? "a cooperative vector does not fit the matrix that it is multiplied by" : "";
  }

  std::string CheckSameShapes() const {
    const Inst& result = TypeOf(inst_.result);
    const bool is_matrix =
        result.op == kOpTypeCooperativeMatrix || result.op == Op::OpTypeCooperativeMatrixNV;
    const bool swaps = inst_.op == kOpMatrixTranspose;
    for (uint32_t i = 0; i < inst_.ids; ++i) {
      const Inst& operand = TypeAt(i);
      if (operand.op != result.op) continue;
      if (result.op == kOpTypeVectorId && Differ(Length(result), Length(operand)))
        return "the cooperative vectors of one operation differ in length";
      if (is_matrix &&
          (Differ(At(result, kScope), At(operand, kScope)) ||
           Differ(At(result, kRows), At(operand, swaps ? kColumns : kRows)) ||
           Differ(At(result, kColumns), At(operand, swaps ? kRows : kColumns)) ||
           (Differ(At(result, kUse), At(operand, kUse)) && !module_.Has(kMatrixConversions)))) {
        return "the cooperative matrices of one operation differ in shape";
      }
    }
    return "";
  }

  const Module& module_;
  const Facts& facts_;
  const Inst& inst_;
};

}  // namespace

std::string BrokenValueRule(const Module& module, const Facts& facts, const Inst& inst) {
  return RuleChecker(module, facts, inst).Run();
}

}  // namespace foldry::spirv
