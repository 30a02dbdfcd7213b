#include "core/graph/emit/c_syntax.h"

#include <algorithm>
#include <bit>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "core/scalar/floats.h"
#include "core/scalar/text.h"

namespace foldry::graph {
namespace {

void WriteFloatExpression(const Node& node, const std::array<COperand, 3>& operands, CText& out) {
  if (node.op == Op::kNeg) return out.Append("-", operands[0]);
  const absl::string_view symbol = COperator(node.op);
  if (!symbol.empty()) return out.Append(operands[0], symbol, operands[1]);
  const absl::string_view function = node.op == Op::kAbs     ? "fabs"
                                     : node.op == Op::kRound ? "nearbyint"
                                                             : Info(node.op).mnemonic;
  out.Append(function, absl::string_view(node.type == kF32 ? "f(" : "("), operands[0]);
  for (int i = 1; i < node.operand_count; ++i) out.Append(", ", operands[i]);
  out.Append(")");
}

// Whether a signed operation certainly stays within its type.
bool NeverWraps(const Node& node, Interval a, Interval b) {
  const Interval fits = Interval::Of(node.type);
  switch (node.op) {
    case Op::kNeg:
      return fits.Contains(a * -1);
    case Op::kAdd:
      return fits.Contains(a + b);
    case Op::kSub:
      return fits.Contains(a + b * -1);
    case Op::kMul:
      return fits.Contains(a * b.min) && fits.Contains(a * b.max);
    default:
      return false;
  }
}

// Plain signed arithmetic lets the C compiler widen indices and vectorise, so it is used wherever
// ranges rule out overflow. The rest is done in an unsigned type that is not promoted to int.
void WriteIntegerExpression(const Node& node, Interval x, Interval y, const COperand& a,
                            const COperand& b, CText& out) {
  const Type type = node.type;
  const bool is_wide = type == kU32 || type == kU64;
  const absl::string_view wide = is_wide ? "" : type.width() == 64 ? "(uint64_t)" : "(uint32_t)";
  const absl::string_view symbol = COperator(node.op);
  const auto wrapped = [&](const auto&... pieces) {
    is_wide ? out.Append(pieces...) : out.Append("(", CType(type), ")(", pieces..., ")");
  };
  const bool is_plain = type.is_signed() && NeverWraps(node, x, y);
  switch (node.op) {
    case Op::kNot:
      return wrapped("~", wide, a);
    case Op::kMin:
      return out.Append(a, " < ", b, " ? ", a, " : ", b);
    case Op::kMax:
      return out.Append(a, " < ", b, " ? ", b, " : ", a);
    case Op::kNeg:
      return is_plain ? out.Append("-", a) : wrapped("0u - ", wide, a);
    case Op::kShl:
      if (type.is_signed() && y.min == y.max && y.min >= 0 && y.min < type.width() - 1 &&
          Interval::Of(type).Contains(x * (Wide{1} << y.min))) {
        return out.Append(a, " * ((", CType(type), ")1 << ", b, ")");
      }
      return wrapped(wide, a, symbol, b);
    case Op::kAdd:
    case Op::kSub:
    case Op::kMul:
      if (!is_plain && !is_wide) return wrapped(wide, a, symbol, wide, b);
      break;
    case Op::kDiv:
    case Op::kRem:
      // Unsigned division needs no fix for the sign.
      if (x.min >= 0 && y.min >= 0) return wrapped(wide, a, symbol, wide, b);
      break;
    default:
      break;
  }
  out.Append(a, symbol, b);
}

}  // namespace

absl::string_view COperator(Op op) {
  // clang-format off
  switch (op) {
    case Op::kAdd: return " + ";
    case Op::kNeg: case Op::kSub: return " - ";
    case Op::kMul: return " * ";
    case Op::kDiv: return " / ";
    case Op::kRem: return " % ";
    case Op::kAnd: return " & ";
    case Op::kOr: return " | ";
    case Op::kXor: return " ^ ";
    case Op::kShl: return " << ";
    case Op::kShr: return " >> ";
    case Op::kEq: return " == ";
    case Op::kNe: return " != ";
    case Op::kLt: return " < ";
    case Op::kLe: return " <= ";
    default: return "";
  }
  // clang-format on
}

absl::string_view CType(Type type) {
  static constexpr std::array<std::array<absl::string_view, 4>, 3> kNames = {{
      {"int8_t", "int16_t", "int32_t", "int64_t"},
      {"uint8_t", "uint16_t", "uint32_t", "uint64_t"},
      {"", "uint16_t", "float", "double"},
  }};
  if (type.is_bool()) return "_Bool";
  return kNames[type.is_signed()  ? 0
                : type.is_float() ? 2
                                  : 1][std::countr_zero(type.lane_bytes())];
}

std::string CConstant(Type type, uint64_t bits) {
  if (type == kI64 && bits == type.scalar.sign_bit()) return "INT64_MIN";
  if (type.is_signed()) return absl::StrCat(type.scalar.SignExtend(bits));
  if (!type.is_float() || type == kF16) return absl::StrCat(bits, type.width() >= 32 ? "u" : "");
  if (!scalar::IsFinite(type.scalar, bits)) {
    return CBitcast(type, type.as_unsigned(), absl::StrCat("0x", absl::Hex(bits), "u"));
  }
  const std::string digits = scalar::Format(type.scalar, bits);
  return absl::StrCat(digits, digits.find_first_of(".e") == digits.npos ? ".0" : "",
                      type == kF32 ? "f" : "");
}

std::string CBitcast(Type to, Type from, absl::string_view value) {
  if (to.width() < 32 || (!to.is_float() && !from.is_float())) {
    return absl::StrCat("(", CType(to), ")", value);
  }
  return absl::StrCat("(union { ", CType(from), " from; ", CType(to), " to; }){", value, "}.to");
}

void WriteCExpression(const Nodes& nodes, const Ranges& ranges, NodeId id,
                      const std::array<COperand, 3>& operands, CText& out) {
  const Node& node = nodes[id];
  const auto& [a, b, c] = operands;
  const Type from = nodes[node.operand[0]].type;
  if (node.op == Op::kSelect) return out.Append(a, " ? ", b, " : ", c);
  if (node.op == Op::kBitcast) {
    CText value;
    value.Append(a);
    return out.Append(CBitcast(node.type, from, value.Take()));
  }
  if (node.op == Op::kCast) {
    if (node.type == kF16) return out.Append("fy_to_half(", a, ")");
    if (from == kF16) return out.Append("fy_from_half(", a, ")");
    return out.Append("(", CType(node.type), ")", a);
  }
  if (Isa(node.op, OpClass::kCompare) && !from.is_float() &&
      (a.text.empty() ? a.variable == b.variable : a.text == b.text)) {
    // Compilers warn of a value that is compared with itself, or that is not used.
    return out.Append("((void)", a, ", ", node.op == Op::kEq || node.op == Op::kLe ? 1 : 0, ")");
  }
  if (node.type.is_bool()) {
    return node.op == Op::kNot ? out.Append("!", a) : out.Append(a, COperator(node.op), b);
  }
  if (node.type.is_float()) return WriteFloatExpression(node, operands, out);
  WriteIntegerExpression(node, ranges[node.operand[0]], ranges[node.operands().back()], a, b, out);
}

std::string CWord(absl::string_view text) {
  std::string word(text);
  std::replace_if(
      word.begin(), word.end(), [](char c) { return !absl::ascii_isalnum(c); }, '_');
  return word;
}

}  // namespace foldry::graph
