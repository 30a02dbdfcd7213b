#include "core/graph/passes/simplifier.h"

#include <bit>

namespace foldry::graph {

Simplifier::Simplifier(const Program& program, const Kernel& kernel)
    : builder_(kernel.nodes.size() * 9 / 8), ranges_(program, kernel, builder_.nodes()) {}

std::optional<Wide> Simplifier::Value(NodeId id) const {
  const Node& node = builder_[id];
  if (node.op != Op::kConst || node.type.is_float()) return std::nullopt;
  return ValueOf(node.type, node.immediate);
}

std::optional<Wide> Simplifier::ConstantOf(Op op, NodeId id) const {
  return builder_[id].op == op ? Value(builder_[id].operand[1]) : std::nullopt;
}

NodeId Simplifier::Zero(Type type) {
  const NodeId zero = Const(type.lane(), 0);
  return type.is_vector() ? Add(Node::Make(Op::kSplat, type, {zero})) : zero;
}

NodeId Simplifier::Add(const Node& node) {
  if (node.is_pure() && node.operand_count > 0) {
    if (Has(node.op, kCommutative) && builder_[node.operand[0]].op == Op::kConst &&
        builder_[node.operand[1]].op != Op::kConst) {
      return Add(node.Swapped());
    }
    NodeId simpler = Evaluate(node);
    if (simpler == kNoNode) simpler = SimplifyAny(node);
    if (simpler != kNoNode) return simpler;
  }
  const scalar::Range range = ranges_.Compute(node);
  const bool becomes_constant = node.is_pure() && node.op != Op::kConst && range.is_constant();
  const NodeId id = becomes_constant
                        ? builder_.Add(Node::Make(Op::kConst, node.type, {}, range.first))
                        : builder_.Add(node);
  if (id == ranges_.size()) ranges_.Append(range);
  return id;
}

NodeId Simplifier::Evaluate(const Node& node) {
  std::array<uint64_t, 3> bits{};
  for (int i = 0; i < node.operand_count; ++i) {
    if (builder_[node.operand[i]].op != Op::kConst) return kNoNode;
    bits[i] = builder_[node.operand[i]].immediate;
  }
  const Type operand = builder_[node.operand[0]].type;
  if (node.op == Op::kBitcast) return Const(node.type, bits[0]);
  const bool is_test = node.op == Op::kCast && node.type.is_bool();
  const std::optional<scalar::Op> op =
      EvaluatorOp(is_test ? Node::Make(Op::kNe, kBool) : node, operand);
  if (!op) return kNoNode;
  const std::optional<scalar::Result> result =
      scalar::Evaluate(*op, node.type.scalar, operand.scalar, bits[0], bits[1], bits[2]);
  return result ? Const(node.type, result->bits) : kNoNode;
}

NodeId Simplifier::SimplifyAny(const Node& node) {
  const auto [a, b, c, unused] = node.operand;
  if (node.op == Op::kExtract) return SimplifyExtract(node);
  if (node.op == Op::kSelect) {
    if (const std::optional<Wide> condition = Value(a)) return *condition != 0 ? b : c;
    return b == c ? b : kNoNode;
  }
  const Type operand = builder_[a].type;
  if (Isa(node.op, OpClass::kConvert)) return operand == node.type ? a : kNoNode;
  // Floats have few identities that hold for NaN and -0 too, and none that is worth a rule.
  if (operand.is_float() || node.type.is_vector()) return kNoNode;
  return SimplifyInteger(node);
}

NodeId Simplifier::SimplifyExtract(const Node& node) {
  NodeId vector = node.operand[0];
  for (uint32_t step = 0; step <= kMaxLanes; ++step) {
    const Node& source = builder_[vector];
    if (source.op == Op::kSplat) return source.operand[0];
    if (source.op != Op::kInsert) break;
    if (source.part == node.part) return source.operand[1];
    vector = source.operand[0];
  }
  return kNoNode;
}

NodeId Simplifier::SimplifyInteger(const Node& node) {
  const NodeId a = node.operand[0], b = node.operand[1];
  const Node& left = builder_[a];
  switch (node.op) {
    case Op::kNeg:
    case Op::kNot:
      return left.op == node.op ? left.operand[0] : kNoNode;
    case Op::kAbs:
      return ranges_[a].min >= 0 ? a : kNoNode;
    case Op::kMin:
    case Op::kMax:
      if (a == b || ranges_[a].max <= ranges_[b].min) return node.op == Op::kMin ? a : b;
      if (ranges_[b].max <= ranges_[a].min) return node.op == Op::kMin ? b : a;
      return kNoNode;
    case Op::kAnd:
    case Op::kOr:
      if (a == b) return a;
      break;
    case Op::kSub:
      if (left.op == Op::kAdd && left.operand[0] == b) return left.operand[1];
      if (left.op == Op::kAdd && left.operand[1] == b) return left.operand[0];
      [[fallthrough]];
    case Op::kXor:
    case Op::kNe:
    case Op::kLt:
      if (a == b) return Const(node.type, 0);
      break;
    case Op::kEq:
    case Op::kLe:
      if (a == b) return Const(kBool, 1);
      break;
    default:
      break;
  }
  const std::optional<Wide> constant = Isa(node.op, OpClass::kBinary) ? Value(b) : std::nullopt;
  return constant ? SimplifyWithConstant(node, *constant) : kNoNode;
}

NodeId Simplifier::SimplifyWithConstant(const Node& node, Wide constant) {
  const Type type = node.type;
  const NodeId a = node.operand[0], inner = builder_[a].operand[0];
  const uint64_t bits = BitsOf(type, constant);
  const std::optional<Wide> earlier = ConstantOf(node.op, a);
  switch (node.op) {
    case Op::kAdd:
      if (earlier) return Binary(Op::kAdd, inner, Const(type, *earlier + constant));
      return constant == 0 ? a : kNoNode;
    case Op::kSub:
      return Binary(Op::kAdd, a, Const(type, -constant));
    case Op::kMul:
      if (earlier) return Binary(Op::kMul, inner, Const(type, BitsOf(type, *earlier) * bits));
      return constant == 1 ? a : kNoNode;
    case Op::kDiv:
      if (constant == -1) return Add(Node::Make(Op::kNeg, type, {a}));
      return constant == 0 ? node.operand[1] : constant == 1 ? a : kNoNode;
    case Op::kRem:
      if (constant == 1 || constant == -1) return Const(type, 0);
      return constant == 0 ? a : kNoNode;
    case Op::kAnd:
      return std::countr_one(bits) + std::countl_zero(ranges_.range(a).UnsignedMax(type.scalar)) >=
                     64
                 ? a
                 : kNoNode;
    case Op::kOr:
    case Op::kXor:
      return constant == 0 ? a : kNoNode;
    case Op::kShl:
    case Op::kShr:
      if (bits >= type.scalar.width) return Binary(node.op, a, Const(type, bits % type.width()));
      return constant == 0 ? a : kNoNode;
    default:
      return kNoNode;
  }
}

}  // namespace foldry::graph
