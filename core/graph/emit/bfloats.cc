#include "core/graph/emit/bfloats.h"

#include <algorithm>
#include <vector>

#include "core/graph/builder.h"
#include "core/graph/passes/schedule.h"

namespace foldry::graph {
namespace {

constexpr scalar::Type kBfloatBits{scalar::Kind::kUnsigned, 16};

class BfloatLowerer {
 public:
  explicit BfloatLowerer(const Nodes& nodes) : nodes_(nodes), b_(nodes.size()) {}

  Nodes Run() {
    std::vector<NodeId> renamed(nodes_.size());
    for (const NodeId id : Ids(nodes_)) {
      const Node& original = nodes_[id];
      const Type last =
          original.operand_count > 0 ? nodes_[original.operands().back()].type : Type{};
      Node node = original.Renamed(renamed);
      if (node.op == Op::kStore && nodes_[original.operand[1]].type.is_bfloat()) {
        node.operand[1] = Pack(node.operand[1]);
      } else if (node.op == Op::kBitcast && last.is_bfloat()) {
        node.operand[0] = Pack(node.operand[0]);
      }
      renamed[id] = node.type.is_bfloat() ? Value(node)
                    : Isa(node.op, OpClass::kConvert)
                        ? b_.Convert(node.op, node.type, node.operand[0])
                        : b_.Add(node);
    }
    return Schedule(b_.nodes());
  }

 private:
  // `node` gives a bf16, and has its operands lowered.
  NodeId Value(Node node) {
    const Type wide{kF32.scalar, node.type.lanes}, bits{kBfloatBits, node.type.lanes};
    const NodeId a = node.operand[0];
    node.type = wide;
    switch (node.op) {
      case Op::kConst:
        return b_.Const(kF32, node.immediate << 16);
      case Op::kScalar:
      case Op::kLoad:
        node.type = bits;
        if (node.operand_count > 2) node.operand[2] = Pack(node.operand[2]);
        return Unpack(b_.Add(node));
      case Op::kBitcast:
        return Unpack(b_.Convert(Op::kBitcast, bits, a));
      case Op::kCast:
        return Round(ToOddF32(a));
      case Op::kFma:
        return Round(FusedMultiplyAdd(node));
      // These give a value that bf16 holds.
      case Op::kNeg:
      case Op::kAbs:
      case Op::kFloor:
      case Op::kCeil:
      case Op::kTrunc:
      case Op::kRound:
      case Op::kMin:
      case Op::kMax:
      case Op::kSelect:
      case Op::kSplat:
      case Op::kExtract:
      case Op::kInsert:
      case Op::kSubgroupShuffle:
        return b_.Add(node);
      default:
        // An f32 has over twice the digits, so rounding twice gives what rounding once would.
        return Round(b_.Add(node));
    }
  }

  NodeId As(Op op, scalar::Type type, NodeId a) {
    return b_.Convert(op, {type, b_[a].type.lanes}, a);
  }
  NodeId Bits(NodeId f32) { return As(Op::kBitcast, kU32.scalar, f32); }
  NodeId Float(NodeId bits) { return As(Op::kBitcast, kF32.scalar, bits); }
  NodeId Binary(Op op, NodeId a, NodeId b) {
    Type type = b_[a].type;
    if (Isa(op, OpClass::kCompare)) type.scalar = scalar::kBool;
    return b_.Add(Node::Make(op, type, {a, b}));
  }
  // A constant of the type of `a`.
  NodeId Like(NodeId a, uint64_t bits) {
    const Type type = b_[a].type;
    const NodeId lane = b_.Const(type.lane(), bits);
    return type.is_vector() ? b_.Add(Node::Make(Op::kSplat, type, {lane})) : lane;
  }
  NodeId With(Op op, NodeId a, uint64_t bits) { return Binary(op, a, Like(a, bits)); }
  NodeId IsSmaller(NodeId a, NodeId b) {
    const NodeId size = b_.Unary(Op::kAbs, a);
    return Binary(Op::kLt, size, b_.Unary(Op::kAbs, b));
  }

  NodeId Pack(NodeId value) { return As(Op::kCast, kBfloatBits, With(Op::kShr, Bits(value), 16)); }
  NodeId Unpack(NodeId bits) { return Float(With(Op::kShl, As(Op::kCast, kU32.scalar, bits), 16)); }

  // To nearest even. A carry would turn some NaNs into zero or infinity.
  NodeId Round(NodeId f32) {
    const NodeId bits = Bits(f32);
    const NodeId odd = With(Op::kAnd, With(Op::kShr, bits, 16), 1);
    const NodeId rounded = Binary(Op::kAdd, With(Op::kAdd, bits, 0x7FFF), odd);
    const NodeId quiet = With(Op::kOr, bits, 0x00400000);
    const NodeId is_number = With(Op::kLe, With(Op::kAnd, bits, 0x7FFFFFFF), 0x7F800000);
    return Float(With(Op::kAnd, b_.Select(is_number, rounded, quiet), 0xFFFF0000));
  }

  // An f32 that rounds to the bf16 that `a` does: it is a tie only if `a` is one.
  NodeId ToOddF32(NodeId a) {
    const Type type = b_[a].type;
    if (type.is_integer() && type.width() > 16) return WideIntegerToF32(a);
    const NodeId near = As(Op::kCast, kF32.scalar, a);
    if (type.scalar != kF64.scalar) return near;
    const NodeId back = As(Op::kCast, kF64.scalar, near);
    const NodeId is_above = IsSmaller(back, a);
    return BreakTie(near, is_above, IsSmaller(a, back));
  }

  // Moves an f32 that lies midway between two bf16 towards the exact result's magnitude.
  NodeId BreakTie(NodeId near, NodeId is_above, NodeId is_below) {
    const NodeId bits = Bits(near);
    const NodeId lowered = b_.Select(is_below, With(Op::kSub, bits, 1), bits);
    const NodeId moved = b_.Select(is_above, With(Op::kAdd, bits, 1), lowered);
    return Float(b_.Select(With(Op::kEq, With(Op::kAnd, bits, 0xFFFF), 0x8000), moved, bits));
  }

  // Gathers low bits into one until at most 24 are left, so that the conversion is exact.
  NodeId WideIntegerToF32(NodeId a) {
    const Type type = b_[a].type;
    NodeId size = b_.Convert(Op::kBitcast, type.as_unsigned(), b_.Unary(Op::kAbs, a));
    for (int low = 12; low + 12 < type.width(); low += 12) {
      const uint64_t mask = (uint64_t{1} << low) - 1;
      const NodeId any = With(Op::kAdd, With(Op::kAnd, size, mask), mask);
      const NodeId gathered = With(Op::kAnd, Binary(Op::kOr, size, any), ~mask);
      size = b_.Select(With(Op::kLt, size, uint64_t{1} << (low + 12)), size, gathered);
    }
    const NodeId value = As(Op::kCast, kF32.scalar, size);
    if (!type.is_signed()) return value;
    const NodeId is_negative = With(Op::kLt, a, 0);
    return b_.Select(is_negative, b_.Unary(Op::kNeg, value), value);
  }

  // The greater term less the rounded sum is exact, so adding the lesser gives what was lost.
  NodeId FusedMultiplyAdd(const Node& node) {
    const NodeId a = node.operand[0], b = node.operand[1], c = node.operand[2];
    const auto product_plus = [&](NodeId addend) {
      return b_.Add(Node::Make(Op::kFma, node.type, {a, b, addend}));
    };
    const NodeId sum = product_plus(c);
    const NodeId lost_of_c = Binary(Op::kAdd, product_plus(b_.Unary(Op::kNeg, sum)), c);
    const NodeId lost_of_product = product_plus(Binary(Op::kSub, c, sum));
    const NodeId lost = b_.Select(IsSmaller(c, Binary(Op::kMul, a, b)), lost_of_c, lost_of_product);
    const NodeId is_negative = With(Op::kLt, sum, 0);
    const NodeId inwards = b_.Select(is_negative, lost, b_.Unary(Op::kNeg, lost));
    const NodeId is_above = With(Op::kLt, inwards, 0);
    return BreakTie(sum, is_above, Binary(Op::kLt, Like(inwards, 0), inwards));
  }

  const Nodes& nodes_;
  Builder b_;
};

}  // namespace

void LowerBfloats(Program& program) {
  program.ForEachNodeList([](Nodes& nodes) {
    const auto is_bfloat = [](const Node& node) { return node.type.is_bfloat(); };
    if (std::any_of(nodes.begin(), nodes.end(), is_bfloat)) nodes = BfloatLowerer(nodes).Run();
  });
  for (Buffer& buffer : program.buffers) {
    buffer.holds_bfloats |= buffer.type.is_bfloat();
    if (buffer.holds_bfloats) buffer.type.scalar = kBfloatBits;
  }
  for (Scalar& scalar : program.scalars) {
    if (scalar.type.is_bfloat()) scalar.type.scalar = kBfloatBits;
  }
}

}  // namespace foldry::graph
