#include "core/graph/emit/c_syntax.h"

#include <algorithm>
#include <bit>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "core/scalar/floats.h"
#include "core/scalar/text.h"

namespace foldry::graph {
namespace {

const char* COperator(Op op) {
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
    default: return nullptr;
  }
  // clang-format on
}

std::string CFloatExpression(const Node& node, const std::array<std::string, 3>& operands) {
  if (node.op == Op::kNeg) return "-" + operands[0];
  if (const char* symbol = COperator(node.op)) return operands[0] + symbol + operands[1];
  const char* function = node.op == Op::kAbs     ? "fabs"
                         : node.op == Op::kRound ? "nearbyint"
                                                 : Info(node.op).mnemonic;
  std::string call = absl::StrCat(function, node.type == kF32 ? "f(" : "(", operands[0]);
  for (int i = 1; i < node.operand_count; ++i) absl::StrAppend(&call, ", ", operands[i]);
  return call + ")";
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
std::string CIntegerExpression(const Node& node, Interval x, Interval y, const std::string& a,
                               const std::string& b) {
  const Type type = node.type;
  const char* wide = type.width() == 64 ? "(uint64_t)" : "(uint32_t)";
  const char* symbol = COperator(node.op);
  const auto wrapped = [&](const auto&... pieces) {
    if (type == kU32 || type == kU64) return absl::StrCat(pieces...);
    return absl::StrCat("(", CType(type), ")(", pieces..., ")");
  };
  if (type == kU32 || type == kU64) wide = "";
  const bool is_plain = type.is_signed() && NeverWraps(node, x, y);
  switch (node.op) {
    case Op::kNot:
      return wrapped("~", wide, a);
    case Op::kNeg:
      return is_plain ? "-" + a : wrapped("0u - ", wide, a);
    case Op::kShl:
      if (type.is_signed() && y.min == y.max && y.min >= 0 && y.min < type.width() - 1 &&
          Interval::Of(type).Contains(x * (Wide{1} << y.min))) {
        return absl::StrCat(a, " * ((", CType(type), ")1 << ", b, ")");
      }
      return wrapped(wide, a, symbol, b);
    case Op::kAdd:
    case Op::kSub:
    case Op::kMul:
      return is_plain ? a + symbol + b : wrapped(wide, a, symbol, wide, b);
    case Op::kDiv:
    case Op::kRem:
      // Unsigned division needs no fix for the sign.
      return x.min >= 0 && y.min >= 0 ? wrapped(wide, a, symbol, wide, b) : a + symbol + b;
    default:
      return a + symbol + b;
  }
}

}  // namespace

const char* CType(Type type) {
  static constexpr std::array<std::array<const char*, 4>, 3> kNames = {{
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

std::string CExpression(const Nodes& nodes, const Ranges& ranges, NodeId id,
                        const std::array<std::string, 3>& operands) {
  const Node& node = nodes[id];
  const auto& [a, b, c] = operands;
  const Type from = nodes[node.operand[0]].type;
  if (node.op == Op::kSelect) return absl::StrCat(a, " ? ", b, " : ", c);
  if (node.op == Op::kBitcast) return CBitcast(node.type, from, a);
  if (node.op == Op::kCast) {
    if (node.type == kF16) return absl::StrCat("fy_to_half(", a, ")");
    if (from == kF16) return absl::StrCat("fy_from_half(", a, ")");
    return absl::StrCat("(", CType(node.type), ")", a);
  }
  if (Isa(node.op, OpClass::kCompare) && a == b && !from.is_float()) {
    // Compilers warn of a value that is compared with itself, or that is not used.
    const bool holds = node.op == Op::kEq || node.op == Op::kLe;
    return absl::StrCat("((void)", a, holds ? ", 1)" : ", 0)");
  }
  if (node.type.is_bool()) return node.op == Op::kNot ? "!" + a : a + COperator(node.op) + b;
  if (node.type.is_float()) return CFloatExpression(node, operands);
  return CIntegerExpression(node, ranges[node.operand[0]],
                            ranges[node.operand[node.operand_count - 1]], a, b);
}

std::string CWord(absl::string_view text) {
  std::string word(text);
  std::replace_if(
      word.begin(), word.end(), [](char c) { return !absl::ascii_isalnum(c); }, '_');
  return word;
}

}  // namespace foldry::graph
