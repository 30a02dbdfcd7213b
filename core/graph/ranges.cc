#include "core/graph/ranges.h"

#include <algorithm>
#include <limits>

namespace foldry::graph {
namespace {

using scalar::Range;

Range ToRange(Type type, Interval interval) {
  return {BitsOf(type, interval.min), BitsOf(type, interval.max)};
}

std::optional<scalar::Op> EvaluatorCast(Type result, Type operand) {
  using E = scalar::Op;
  if (result.is_bool()) return std::nullopt;
  if (operand.is_float()) {
    return result.is_float() ? E::kFConvert : result.is_signed() ? E::kFToS : E::kFToU;
  }
  if (result.is_float()) return operand.is_signed() ? E::kSToF : E::kUToF;
  return operand.is_signed() ? E::kSConvert : E::kUConvert;
}

}  // namespace

Interval DeclaredInterval(const Scalar& scalar) {
  const Interval full = Interval::Of(scalar.type);
  return {scalar.min ? ValueOf(scalar.type, *scalar.min) : full.min,
          scalar.max ? ValueOf(scalar.type, *scalar.max) : full.max};
}

std::optional<scalar::Op> EvaluatorOp(const Node& node, Type operand) {
  using E = scalar::Op;
  const auto pick = [operand](E for_float, E for_signed, E for_unsigned) {
    return operand.is_float() ? for_float : operand.is_signed() ? for_signed : for_unsigned;
  };
  // clang-format off
  switch (node.op) {
    case Op::kNeg: return pick(E::kFNeg, E::kNeg, E::kNeg);
    case Op::kAbs: return pick(E::kFAbs, E::kSAbs, E::kUConvert);
    case Op::kNot: return E::kNot;
    case Op::kPopcount: return E::kBitCount;
    case Op::kFloor: return E::kFloor;
    case Op::kCeil: return E::kCeil;
    case Op::kTrunc: return E::kTrunc;
    case Op::kRound: return E::kRoundEven;
    case Op::kSqrt: return E::kSqrt;
    case Op::kAdd: return pick(E::kFAdd, E::kAdd, E::kAdd);
    case Op::kSub: return pick(E::kFSub, E::kSub, E::kSub);
    case Op::kMul: return pick(E::kFMul, E::kMul, E::kMul);
    case Op::kDiv: return pick(E::kFDiv, E::kSDiv, E::kUDiv);
    case Op::kRem: return operand.is_signed() ? E::kSRem : E::kURem;
    case Op::kMin: return pick(E::kFMin, E::kSMin, E::kUMin);
    case Op::kMax: return pick(E::kFMax, E::kSMax, E::kUMax);
    case Op::kAnd: return E::kAnd;
    case Op::kOr: return E::kOr;
    case Op::kXor: return E::kXor;
    case Op::kShl: return E::kShl;
    case Op::kShr: return operand.is_signed() ? E::kAShr : E::kLShr;
    case Op::kEq: return pick(E::kFOrdEq, E::kEq, E::kEq);
    case Op::kNe: return pick(E::kFUnordNe, E::kNe, E::kNe);
    case Op::kLt: return pick(E::kFOrdLt, E::kSLt, E::kULt);
    case Op::kLe: return pick(E::kFOrdLe, E::kSLe, E::kULe);
    case Op::kFma: return E::kFma;
    case Op::kCast: return EvaluatorCast(node.type, operand);
    default: return std::nullopt;
  }
  // clang-format on
}

Ranges::Ranges(const Program& program, const Kernel& kernel, const Nodes& nodes)
    : program_(program), nodes_(nodes), workgroup_size_(kernel.workgroup_size) {
  for (int axis = 0; axis < 3; ++axis)
    workgroups_[axis] = {1, program.WorkgroupLimit(kernel, axis)};
  ranges_.reserve(nodes.capacity());
  for (const Node& node : nodes) Append(Compute(node));
}

void Ranges::NoteLaunch(const Node& node) {
  for (int axis = 0; axis < 3; ++axis) {
    const Interval count = (*this)[node.operand[axis]];
    const Wide limit = workgroups_[axis].max;
    workgroups_[axis] = {std::clamp<Wide>(count.min, 1, limit),
                         std::clamp<Wide>(count.max, 1, limit)};
  }
}

Range Ranges::ComputeInput(const Node& node) const {
  if (const std::optional<uint64_t> bits = program_.Known(node)) return Range::Exactly(*bits);
  if (node.op == Op::kScalar) {
    return ToRange(node.type, DeclaredInterval(program_.scalars[node.immediate]));
  }
  if (node.field.kind == Field::kExtent) return {0, std::numeric_limits<int32_t>::max()};
  return Range::Full(node.type.scalar);
}

Interval Ranges::ComputeId(const Node& node) const {
  const Interval count = workgroups_[node.part];
  const Wide size = workgroup_size_[node.part];
  switch (node.op) {
    case Op::kGlobalId:
      return {0, count.max * size - 1};
    case Op::kLocalId:
      return {0, size - 1};
    case Op::kWorkgroupId:
      return {0, count.max - 1};
    case Op::kWorkgroupCount:
      return count;
    case Op::kSubgroupLane:
      return {0, 127};
    case Op::kSubgroupSize:
      return {1, 128};
    default:
      return Interval::Of(kI32);
  }
}

Range Ranges::Compute(const Node& node) const {
  if (Isa(node.op, OpClass::kInput)) return ComputeInput(node);
  const Range full = Range::Full(node.type.scalar);
  if (node.type.lanes != 1 || node.type.is_float()) return full;
  if (Isa(node.op, OpClass::kId)) return ToRange(kI32, ComputeId(node));
  const auto [a, b, c, unused] = node.operand;
  if (node.op == Op::kLoop) return ToRange(node.type, {0, std::max<Wide>((*this)[a].max - 1, 0)});
  if (!Isa(node.op, OpClass::kArithmetic)) return full;
  if (node.op == Op::kSelect) return Union(node.type.scalar, ranges_[b], ranges_[c]);

  const Type operand = nodes_[a].type;
  if (operand.is_float()) return full;
  if (node.op == Op::kBitcast) return ranges_[a];
  const std::optional<scalar::Op> op = EvaluatorOp(node, operand);
  if (!op) return full;
  return EvaluateRange(*op, node.type.scalar, operand.scalar, ranges_[a],
                       node.operand_count > 1 ? ranges_[b] : Range{});
}

}  // namespace foldry::graph
