#include "core/graph/emit/spirv_floats.h"

#include <cmath>
#include <numbers>

#include "core/scalar/floats.h"

namespace foldry::graph {
namespace {

// Below this, sin x, tan x and tanh x round to x in f32, and cos x to 1.
constexpr double kSmallAngle = 0x1p-12;

// Builds the operations of one float type.
class FloatGuards {
 public:
  FloatGuards(Builder& builder, Type type) : b_(builder), type_(type), bits_(type.as_unsigned()) {}

  NodeId Guarded(const Node& node) {
    const NodeId a = node.operand[0], b = node.operand[1];
    // clang-format off
    switch (node.op) {
      case Op::kAbs: return Abs(a);
      case Op::kFloor: case Op::kCeil: case Op::kTrunc: case Op::kRound: return Whole(node.op, a);
      case Op::kSqrt: return Sqrt(a);
      case Op::kExp: case Op::kExp2: return Exponential(node.op, a);
      case Op::kLog: case Op::kLog2: return Logarithm(node.op, a);
      case Op::kSin: case Op::kCos: case Op::kTan: return Trigonometric(node.op, a);
      case Op::kTanh: return Tanh(a);
      case Op::kPow: return Pow(a, b);
      case Op::kDiv: return Divide(a, b);
      default: return b_.Add(node);
    }
    // clang-format on
  }

 private:
  NodeId Float(double value) { return b_.Const(type_, scalar::FromDouble(type_.scalar, value)); }
  NodeId Equal(NodeId a, NodeId b) { return b_.Binary(Op::kEq, a, b); }
  NodeId Less(NodeId a, NodeId b) { return b_.Binary(Op::kLt, a, b); }
  NodeId Both(NodeId a, NodeId b) { return b_.Binary(Op::kAnd, a, b); }
  NodeId Either(NodeId a, NodeId b) { return b_.Binary(Op::kOr, a, b); }
  NodeId Times(NodeId a, NodeId b) { return b_.Binary(Op::kMul, a, b); }
  NodeId Is(NodeId x, double value) { return Equal(x, Float(value)); }
  NodeId IsNan(NodeId x) { return b_.Binary(Op::kNe, x, x); }
  NodeId IsBelow(NodeId x, double bound) { return Less(x, Float(bound)); }
  NodeId IsAbove(NodeId x, double bound) { return Less(Float(bound), x); }
  NodeId IsBetween(NodeId x, double low, double high) {
    const NodeId above = IsAbove(x, low);
    return Both(above, IsBelow(x, high));
  }
  // The order in which C++ evaluates arguments differs between compilers, and the order of nodes
  // must not. So no call here has two arguments that add nodes.
  NodeId Where(NodeId condition, double value, NodeId otherwise) {
    return b_.Select(condition, Float(value), otherwise);
  }
  NodeId Choose(NodeId condition, double value, double otherwise) {
    return Where(condition, value, Float(otherwise));
  }

  NodeId Masked(NodeId x, uint64_t mask) {
    const NodeId bits = b_.Convert(Op::kBitcast, bits_, x);
    return b_.Binary(Op::kAnd, bits, b_.Const(bits_, mask));
  }
  NodeId SignBit(NodeId x) { return Masked(x, type_.scalar.sign_bit()); }
  NodeId SizeBits(NodeId x) { return Masked(x, ~type_.scalar.sign_bit()); }
  NodeId Abs(NodeId x) { return b_.Convert(Op::kBitcast, type_, SizeBits(x)); }
  NodeId WithSignOf(NodeId x, NodeId magnitude) {
    const NodeId sign = SignBit(x);
    return b_.Convert(Op::kBitcast, type_, b_.Binary(Op::kOr, sign, SizeBits(magnitude)));
  }

  // Each way of rounding keeps the sign.
  NodeId Whole(Op op, NodeId x) {
    // From 2^52 on, every float is whole.
    const NodeId may_have_fraction = IsBelow(Abs(x), 0x1p52);
    const NodeId whole = type_ == kF64 ? WholeByAdding(op, x) : b_.Unary(op, x);
    return b_.Select(may_have_fraction, WithSignOf(x, whole), x);
  }

  // Mesa's lavapipe takes an f64 above 2^24 to be whole already.
  NodeId WholeByAdding(Op op, NodeId operand) {
    const NodeId x = op == Op::kTrunc ? Abs(operand) : operand;
    const NodeId shift = WithSignOf(x, Float(0x1p52));
    const NodeId nearest = b_.Binary(Op::kSub, b_.Binary(Op::kAdd, x, shift), shift);
    if (op == Op::kRound) return nearest;
    const bool up = op == Op::kCeil;
    const NodeId missed = up ? Less(nearest, x) : Less(x, nearest);
    return b_.Binary(Op::kAdd, nearest, Choose(missed, up ? 1 : -1, 0));
  }

  NodeId Sqrt(NodeId x) {
    const NodeId ordinary = IsBetween(x, 0, INFINITY), special = Where(IsBelow(x, 0), NAN, x);
    return b_.Select(ordinary, b_.Unary(Op::kSqrt, x), special);
  }

  NodeId Exponential(Op op, NodeId x) {
    // From these on, an f32 result rounds to 0 or to infinity.
    const NodeId ordinary =
        op == Op::kExp2 ? IsBetween(x, -150, 128) : IsBetween(x, -104, 0x1.62e43p6);
    const NodeId infinity_or_nan = b_.Binary(Op::kAdd, x, Float(INFINITY));
    const NodeId special = Where(IsBelow(x, 0), 0, infinity_or_nan);
    const NodeId result = b_.Select(ordinary, Abs(b_.Unary(op, x)), special);
    return Where(Is(x, 0), 1, result);
  }

  NodeId Logarithm(Op op, NodeId operand) {
    // A device may keep denormals in a product, and still take them for 0 in a logarithm.
    const NodeId tiny = IsBelow(operand, 0x1p-126);
    const NodeId x = Times(operand, Choose(tiny, 0x1p24, 1));
    const NodeId excess = Choose(tiny, op == Op::kLog2 ? 24 : 24 * std::numbers::ln2, 0);
    const NodeId logarithm = b_.Binary(Op::kSub, b_.Unary(op, x), excess);
    NodeId special = Where(IsBelow(x, 0), NAN, x);
    special = Where(Is(x, 0), -INFINITY, special);
    const NodeId result = b_.Select(IsBetween(x, 0, INFINITY), logarithm, special);
    return Where(Is(x, 1), 0, result);
  }

  // Vulkan bounds the error only from -pi to pi. All parts of 2 pi but the last have 8 bits, so
  // their products with up to 2^16 turns are exact.
  NodeId WithinOneTurn(NodeId x) {
    const NodeId turns = b_.Unary(Op::kRound, Times(x, Float(0.5 * std::numbers::inv_pi)));
    constexpr double kParts[] = {0x1.92p2, 0x1.fap-10, 0x1.54p-18};
    double rest = 2 * std::numbers::pi;
    for (const double part : kParts) {
      x = b_.Binary(Op::kSub, x, Times(turns, Float(part)));
      rest -= part;
    }
    return b_.Binary(Op::kSub, x, Times(turns, Float(rest)));
  }

  NodeId Trigonometric(Op op, NodeId x) {
    const NodeId size = Abs(x), ordinary = b_.Unary(op, WithinOneTurn(x));
    const NodeId finite = IsBelow(size, INFINITY), small = IsBelow(size, kSmallAngle);
    const NodeId result = b_.Select(small, op == Op::kCos ? Float(1) : x, ordinary);
    return b_.Select(finite, result, Float(NAN));
  }

  // Vulkan defines it as sinh / cosh, which overflow. From 10 on it rounds to 1 in f32.
  NodeId Tanh(NodeId x) {
    const NodeId size = Abs(x), one = WithSignOf(x, Float(1));
    const NodeId special = b_.Select(IsAbove(size, 1), one, x);
    const NodeId ordinary = IsBetween(size, kSmallAngle, 10);
    return b_.Select(ordinary, b_.Unary(Op::kTanh, x), special);
  }

  // Vulkan's own has this formula's precision, and only for a positive base.
  NodeId Pow(NodeId x, NodeId y) {
    const NodeId base = Abs(x);
    NodeId power = Exponential(Op::kExp2, Times(y, Logarithm(Op::kLog2, base)));
    power = Where(Is(base, 1), 1, power);

    const NodeId whole = Equal(Whole(Op::kTrunc, y), y), half = Times(y, Float(0.5));
    const NodeId odd = Both(whole, b_.Binary(Op::kNe, Whole(Op::kTrunc, half), half));
    power = b_.Select(odd, WithSignOf(x, power), power);
    const NodeId negative = IsBetween(x, -INFINITY, 0);
    power = Where(Both(negative, b_.Unary(Op::kNot, whole)), NAN, power);
    return Where(Is(y, 0), 1, power);
  }

  NodeId Divide(NodeId a, NodeId b) {
    // Vulkan bounds the error only up to this divisor, since its reciprocal must be normal.
    const double largest = type_ == kF32 ? 0x1p126 : 0x1p1022;
    if (b_[b].op == Op::kConst) {
      const double divisor = scalar::ToDouble(type_.scalar, b_[b].immediate);
      if (divisor > 0 && divisor <= largest) return b_.Binary(Op::kDiv, a, b);
    }
    const NodeId scale = Choose(IsAbove(Abs(b), largest), 0.25, 1), dividend = Times(a, scale);
    const NodeId quotient = b_.Binary(Op::kDiv, dividend, Times(b, scale));
    // Drivers fold 0 / b to 0, and older ones need not divide by 0. Products are exact there.
    const NodeId by_zero = Is(b, 0), factor = WithSignOf(b, Choose(by_zero, INFINITY, 1));
    const NodeId product = Times(a, b_.Select(IsNan(b), b, factor));
    return b_.Select(Either(by_zero, Is(a, 0)), product, quotient);
  }

  Builder& b_;
  const Type type_, bits_;
};

}  // namespace

NodeId AddSpirvFloatArithmetic(Builder& builder, const Node& node) {
  const Type type = builder[node.operand[0]].type;
  // Vulkan asks little precision of these in f16, and over a short range.
  const bool widens = Has(node.op, kApproximate) || node.op == Op::kSqrt || node.op == Op::kDiv;
  if (type != kF16 || !widens) return FloatGuards(builder, type).Guarded(node);
  Node wide = node;
  wide.type = kF32;
  for (int i = 0; i < node.operand_count; ++i) {
    wide.operand[i] = builder.Convert(Op::kCast, kF32, node.operand[i]);
  }
  return builder.Convert(Op::kCast, kF16, FloatGuards(builder, kF32).Guarded(wide));
}

}  // namespace foldry::graph
