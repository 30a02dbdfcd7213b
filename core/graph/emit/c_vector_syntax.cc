#include "core/graph/emit/c_vector_syntax.h"

#include "absl/strings/str_cat.h"
#include "core/graph/emit/c_syntax.h"

namespace foldry::graph {
namespace {

// A cast between vector types keeps the bits.
std::string Reinterpreted(Type type, int lanes, absl::string_view value) {
  return absl::StrCat("(", CVectorType(type, lanes), ")", value);
}

std::string Converted(Type type, int lanes, absl::string_view value) {
  return absl::StrCat("__builtin_convertvector(", value, ", ", CVectorType(type, lanes), ")");
}

std::string VectorComparison(Op op, Type type, int lanes, absl::string_view a,
                             absl::string_view b) {
  // Compilers warn of an integer that is compared with itself.
  const std::string test =
      a == b && !type.is_float()
          ? absl::StrCat("(", a, " ^ ", a, ")", COperator(op), Reinterpreted(type, lanes, "{0}"))
          : absl::StrCat(a, COperator(op), b);
  return Converted(kBool, lanes, test);
}

std::string LaneByLane(const Nodes& nodes, const Ranges& ranges, NodeId id, int lanes,
                       const std::array<std::string, 3>& vectors) {
  std::array<std::string, 3> spellings;
  std::array<COperand, 3> operands;
  for (int i = 0; i < nodes[id].operand_count; ++i) {
    operands[i].text = spellings[i] = absl::StrCat("(", vectors[i], ")[l]");
  }
  CText lane;
  WriteCExpression(nodes, ranges, id, operands, lane);
  return absl::StrCat("(", CVectorType(nodes[id].type, lanes), "){FY_EACH",
                      lanes == kNativeLanes ? "" : absl::StrCat(lanes), "(", lane.Take(), ")}");
}

}  // namespace

std::string CVectorType(Type lane, int lanes) {
  const Type held = lane.is_bool() ? kI32 : lane == kF16 ? lane.as_unsigned() : lane;
  return absl::StrCat("fy_", TypeName(held),
                      lanes == kNativeLanes ? "v" : absl::StrCat("x", lanes));
}

std::string CLane(Type type, const COperand& value) {
  CText text;
  text.Append(absl::string_view(type.is_bool() ? "-(int32_t)" : ""), value);
  return text.Take();
}

bool GoesLaneByLane(const Nodes& nodes, const Node& node) {
  if (node.op == Op::kCast) return node.type == kF16 || nodes[node.operand[0]].type == kF16;
  return node.type.is_float() && COperator(node.op).empty() && node.op != Op::kAbs &&
         node.op != Op::kSelect && node.op != Op::kBitcast;
}

std::string CVectorSelect(Type type, int lanes, absl::string_view mask, absl::string_view a,
                          absl::string_view b) {
  const Type bits = type.is_bool() ? kU32 : type.as_unsigned();
  return absl::StrCat("FY_SELECT(", CVectorType(type, lanes), ", ", CVectorType(bits, lanes), ", ",
                      mask, ", ", a, ", ", b, ")");
}

std::string CVectorExpression(const Nodes& nodes, const Ranges& ranges, NodeId id, int lanes,
                              const std::array<std::string, 3>& operands) {
  const Node& node = nodes[id];
  const Type type = node.type;
  const auto& [a, b, c] = operands;
  if (GoesLaneByLane(nodes, node)) return LaneByLane(nodes, ranges, id, lanes, operands);
  if (Isa(node.op, OpClass::kCompare)) {
    return VectorComparison(node.op, nodes[node.operand[0]].type, lanes, a, b);
  }
  const auto bits = [&](absl::string_view x) {
    return Reinterpreted(type.as_unsigned(), lanes, x);
  };
  const auto from_bits = [&](const auto&... pieces) {
    return Reinterpreted(type, lanes, absl::StrCat("(", pieces..., ")"));
  };
  switch (node.op) {
    case Op::kSelect:
      return CVectorSelect(type, lanes, a, b, c);
    case Op::kBitcast:
      return Reinterpreted(type, lanes, a);
    case Op::kCast:
      return Converted(type, lanes, a);
    case Op::kNot:
      return "~" + a;
    case Op::kAbs:
      return from_bits(bits(a), " & ", CConstant(type.as_unsigned(), type.scalar.sign_bit() - 1));
    case Op::kMin:
      return CVectorSelect(type, lanes, VectorComparison(Op::kLt, type, lanes, a, b), a, b);
    case Op::kMax:
      return CVectorSelect(type, lanes, VectorComparison(Op::kLt, type, lanes, a, b), b, a);
    case Op::kNeg:
      return type.is_signed() ? from_bits("-", bits(a)) : "-" + a;
    case Op::kAdd:
    case Op::kSub:
    case Op::kMul:
    case Op::kShl:
      // Only unsigned lanes may wrap.
      if (type.is_signed()) return from_bits(bits(a), COperator(node.op), bits(b));
      [[fallthrough]];
    default:
      return absl::StrCat(a, COperator(node.op), b);
  }
}

std::string CVectorLoad(Type type, int lanes, absl::string_view element) {
  // Without the cast, GCC refuses it as an arm of a conditional.
  return Reinterpreted(type, lanes,
                       absl::StrCat("*(const ", CVectorType(type, lanes), "_memory*)&", element));
}

std::string CVectorStore(Type type, int lanes, absl::string_view element, absl::string_view value) {
  return absl::StrCat("*(", CVectorType(type, lanes), "_memory*)&", element, " = ", value, ";");
}

}  // namespace foldry::graph
