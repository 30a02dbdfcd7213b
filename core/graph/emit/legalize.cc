#include "core/graph/emit/legalize.h"

#include "core/graph/builder.h"
#include "core/graph/emit/spirv_floats.h"
#include "core/graph/passes/remove_returns.h"
#include "core/graph/passes/split_vectors.h"
#include "core/graph/ranges.h"
#include "core/scalar/floats.h"

namespace foldry::graph {
namespace {

class Legalizer {
 public:
  Legalizer(const Program& program, const Kernel& kernel, Target target, uint32_t status_buffer)
      : program_(program),
        kernel_(kernel),
        target_(target),
        status_buffer_(status_buffer),
        b_(kernel.nodes.size() * 5 / 4, Builder::kNoSharing) {}

  Nodes Run() && {
    std::vector<NodeId> renamed(kernel_.nodes.size());
    for (const NodeId id : Ids(kernel_.nodes)) {
      const Node& original = kernel_.nodes[id];
      const Node node = original.Renamed(renamed);
      renamed[id] = node.is_pure() ? Value(node, original) : Statement(node);
    }
    return std::move(b_).Finish();
  }

 private:
  Type TypeOf(NodeId id) const { return b_[id].type; }
  NodeId Float(Type type, double value) {
    return b_.Const(type, scalar::FromDouble(type.scalar, value));
  }
  // `a op constant`, for integers.
  NodeId With(Op op, NodeId a, uint64_t bits) {
    return b_.Binary(op, a, b_.Const(TypeOf(a), bits));
  }

  // Of an old node. Most divisors and shift counts are constants, which need no analysis.
  Interval RangeOf(NodeId id) {
    const Node& node = kernel_.nodes[id];
    if (node.op == Op::kConst)
      return Interval::Of(node.type, scalar::Range::Exactly(node.immediate));
    if (!ranges_) ranges_.emplace(program_, kernel_);
    return (*ranges_)[id];
  }

  NodeId Value(const Node& node, const Node& original) {
    if (const std::optional<uint64_t> bits = program_.Known(node))
      return b_.Const(node.type, *bits);
    if (!Isa(node.op, OpClass::kArithmetic) || node.op == Op::kSelect) return b_.Add(node);
    const NodeId a = node.operand[0], b = node.operand[1];
    if (node.op == Op::kBitcast) return b_.Convert(Op::kBitcast, node.type, a);
    if (node.op == Op::kCast) return Cast(node.type, a);
    if (TypeOf(a).is_float()) return FloatArithmetic(node);
    switch (node.op) {
      case Op::kDiv:
      case Op::kRem:
        return Divide(node, original);
      case Op::kShl:
      case Op::kShr:
        if (Interval{0, node.type.width() - 1}.Contains(RangeOf(original.operand[1]))) break;
        return b_.Binary(node.op, a, With(Op::kAnd, b, node.type.width() - 1));
      case Op::kMin:
      case Op::kMax:
        return IntegerExtreme(node.op, a, b);
      case Op::kAbs:
        if (!node.type.is_signed()) return a;
        return b_.Select(With(Op::kLt, a, 0), b_.Unary(Op::kNeg, a), a);
      case Op::kPopcount:
        return Popcount(a);
      default:
        break;
    }
    if (!TypeOf(a).is_bool() || (node.op != Op::kLt && node.op != Op::kLe)) return b_.Add(node);
    return b_.Binary(node.op == Op::kLt ? Op::kAnd : Op::kOr, b_.Unary(Op::kNot, a), b);
  }

  NodeId IntegerExtreme(Op op, NodeId a, NodeId b) {
    if (a == b) return a;
    // C's writer needs the range of a clamp, which a select would hide.
    if (target_ == Target::kC) return b_.Binary(op, a, b);
    const NodeId less = b_.Binary(Op::kLt, a, b);
    return op == Op::kMin ? b_.Select(less, a, b) : b_.Select(less, b, a);
  }

  NodeId Divide(const Node& node, const Node& original) {
    const Type type = node.type;
    const NodeId a = node.operand[0], b = node.operand[1];
    const Interval divisor = RangeOf(original.operand[1]);
    const bool may_overflow =
        divisor.Contains(-1) && RangeOf(original.operand[0]).min == Interval::Of(type).min;
    // Dividing by 1 gives what the overflow wraps to.
    NodeId safe = b;
    if (may_overflow) {
      const NodeId overflows = b_.Binary(Op::kAnd, With(Op::kEq, a, type.scalar.sign_bit()),
                                         With(Op::kEq, b, type.scalar.mask()));
      safe = b_.Select(overflows, b_.Const(type, 1), safe);
    }
    if (!divisor.Contains(0)) return b_.Binary(node.op, a, safe);
    const NodeId zero = b_.Const(type, 0);
    const NodeId by_zero = node.op == Op::kDiv ? zero : a;
    if (divisor.min == divisor.max) return by_zero;
    const NodeId is_zero = b_.Binary(Op::kEq, b, zero);
    safe = b_.Select(is_zero, b_.Const(type, 1), safe);
    return b_.Select(is_zero, by_zero, b_.Binary(node.op, a, safe));
  }

  // The usual sums of neighbouring fields, which compilers recognise.
  NodeId Popcount(NodeId a) {
    const Type type = TypeOf(a), wide = type.width() == 64 ? kU64 : kU32;
    NodeId x = b_.Convert(Op::kCast, wide, b_.Convert(Op::kBitcast, type.as_unsigned(), a));
    const auto each_byte = [](uint64_t byte) { return byte * 0x0101010101010101; };
    x = b_.Binary(Op::kSub, x, With(Op::kAnd, With(Op::kShr, x, 1), each_byte(0x55)));
    const NodeId low = With(Op::kAnd, x, each_byte(0x33));
    x = b_.Binary(Op::kAdd, low, With(Op::kAnd, With(Op::kShr, x, 2), each_byte(0x33)));
    x = With(Op::kAnd, b_.Binary(Op::kAdd, x, With(Op::kShr, x, 4)), each_byte(0x0F));
    x = With(Op::kShr, With(Op::kMul, x, each_byte(1)), wide.width() - 8);
    return b_.Convert(Op::kCast, type, x);
  }

  NodeId FloatArithmetic(Node node) {
    if (target_ == Target::kC && TypeOf(node.operand[0]) == kF16) {
      // These have enough bits that rounding twice gives what rounding once would.
      const Type wide = node.op == Op::kFma ? kF64 : kF32, result = node.type;
      for (int i = 0; i < node.operand_count; ++i) node.operand[i] = Cast(wide, node.operand[i]);
      if (result == kF16) node.type = wide;
      return Cast(result, FloatArithmetic(node));
    }
    const NodeId a = node.operand[0], b = node.operand[1];
    if (node.op == Op::kMin || node.op == Op::kMax) return FloatExtreme(node.op, a, b);
    return target_ == Target::kSpirv ? AddSpirvFloatArithmetic(b_, node) : b_.Add(node);
  }

  NodeId FloatExtreme(Op op, NodeId a, NodeId b) {
    const Type type = TypeOf(a), bits = type.as_unsigned();
    const NodeId a_bits = b_.Convert(Op::kBitcast, bits, a);
    const NodeId b_bits = b_.Convert(Op::kBitcast, bits, b);
    // Equal values differ at most in the sign of a zero.
    const NodeId tie = b_.Convert(Op::kBitcast, type,
                                  b_.Binary(op == Op::kMin ? Op::kOr : Op::kAnd, a_bits, b_bits));
    const NodeId a_wins = op == Op::kMin ? b_.Binary(Op::kLt, a, b) : b_.Binary(Op::kLt, b, a);
    const NodeId winner = b_.Select(b_.Binary(Op::kOr, a_wins, b_.Binary(Op::kNe, b, b)), a, b);
    return b_.Select(b_.Binary(Op::kEq, a, b), tie, winner);
  }

  NodeId Cast(Type to, NodeId a) {
    if (TypeOf(a) == to) return a;
    if (TypeOf(a) == kF16) a = b_.Convert(Op::kCast, kF32, a);
    const Type from = TypeOf(a);
    if (from.is_bool()) {
      return b_.Select(a, to.is_float() ? Float(to, 1) : b_.Const(to, 1), b_.Const(to, 0));
    }
    if (to.is_bool()) return With(Op::kNe, a, 0);
    if (to == kF16) a = from == kF64 ? RoundToOdd(a) : b_.Convert(Op::kCast, kF32, a);
    return from.is_float() && to.is_integer() ? Saturate(to, a) : b_.Convert(Op::kCast, to, a);
  }

  // An f32 whose last bit is set if any was lost, so that a second rounding sees no false tie.
  NodeId RoundToOdd(NodeId a) {
    const NodeId rounded = b_.Convert(Op::kCast, kF32, a);
    const NodeId back = b_.Convert(Op::kCast, kF64, rounded);
    NodeId bits = b_.Convert(Op::kBitcast, kU32, rounded);
    const NodeId size = FloatArithmetic(Node::Make(Op::kAbs, kF64, {a}));
    const NodeId overshot =
        b_.Binary(Op::kLt, size, FloatArithmetic(Node::Make(Op::kAbs, kF64, {back})));
    bits = b_.Select(overshot, With(Op::kSub, bits, 1), bits);
    bits = b_.Select(b_.Binary(Op::kNe, back, a), With(Op::kOr, bits, 1), bits);
    return b_.Convert(Op::kBitcast, kF32, bits);
  }

  NodeId Saturate(Type to, NodeId a) {
    const Type from = TypeOf(a);
    const Interval fits = Interval::Of(to);
    // Both bounds are 0 or powers of two, and so exact.
    const NodeId low = Float(from, static_cast<double>(fits.min));
    const NodeId high = Float(from, static_cast<double>(fits.max + 1));
    const NodeId inside =
        b_.Binary(Op::kAnd, b_.Binary(Op::kLt, low, a), b_.Binary(Op::kLt, a, high));
    NodeId result = b_.Convert(Op::kCast, to, b_.Select(inside, a, Float(from, 0)));
    if (to.is_signed()) {
      result = b_.Select(b_.Binary(Op::kLe, a, low), b_.Const(to, BitsOf(to, fits.min)), result);
    }
    return b_.Select(b_.Binary(Op::kLe, high, a), b_.Const(to, BitsOf(to, fits.max)), result);
  }

  NodeId Statement(Node node) {
    if (target_ == Target::kC) {
      return Isa(node.op, OpClass::kAtomic) ? SerialAtomic(node) : b_.Add(node);
    }
    if (node.op == Op::kAssert) {
      b_.Statement(Op::kIf, {b_.Unary(Op::kNot, node.operand[0])});
      b_.Add(
          Node::Make(Op::kAtomicOr, kU32, {b_.Const(kI32, 0), b_.Const(kU32, 1)}, status_buffer_));
      b_.Statement(Op::kReturn);
      b_.Statement(Op::kEnd);
      return kNoNode;
    }
    if (node.op == Op::kSubgroupShuffle) {
      const NodeId last = With(Op::kSub, b_.Add(Node::Make(Op::kSubgroupSize, kI32)), 1);
      node.operand[1] = b_.Binary(Op::kAnd, node.operand[1], last);
    }
    const NodeId id = b_.Add(node);
    if (node.op == Op::kLaunch) ClearWorkgroupMemory();
    return id;
  }

  // Generated C runs one invocation at a time.
  NodeId SerialAtomic(const Node& node) {
    const auto access = [&](Op op, Type type, std::initializer_list<NodeId> operands) {
      Node plain = Node::Make(op, type, operands, node.immediate);
      if (node.gate() != kNoNode) plain.operand[plain.operand_count++] = node.gate();
      return b_.Add(plain);
    };
    const NodeId old = access(Op::kLoad, node.type, {node.operand[0]});
    access(Op::kStore, {}, {node.operand[0], AtomicUpdate(node, old)});
    return old;
  }

  NodeId AtomicUpdate(const Node& node, NodeId old) {
    const NodeId value = node.operand[1];
    // clang-format off
    switch (node.op) {
      case Op::kAtomicAdd: return b_.Binary(Op::kAdd, old, value);
      case Op::kAtomicMin: return IntegerExtreme(Op::kMin, old, value);
      case Op::kAtomicMax: return IntegerExtreme(Op::kMax, old, value);
      case Op::kAtomicAnd: return b_.Binary(Op::kAnd, old, value);
      case Op::kAtomicOr: return b_.Binary(Op::kOr, old, value);
      case Op::kAtomicXor: return b_.Binary(Op::kXor, old, value);
      case Op::kAtomicExchange: return value;
      default: return b_.Select(b_.Binary(Op::kEq, old, value), node.operand[2], old);
    }
    // clang-format on
  }

  void ClearWorkgroupMemory() {
    const uint32_t invocations = kernel_.invocations();
    NodeId place = kNoNode;
    for (const uint32_t index : kernel_.TouchedBuffers()) {
      const Buffer& buffer = program_.buffers[index];
      if (buffer.space != Space::kWorkgroup) continue;
      place = PlaceInWorkgroup();
      const NodeId rounds = b_.Const(kI32, (buffer.size + invocations - 1) / invocations);
      const NodeId round = b_.Add(Node::Make(Op::kLoop, kI32, {rounds}));
      const NodeId element = b_.Binary(Op::kAdd, With(Op::kMul, round, invocations), place);
      Node store = Node::Make(
          Op::kStore, {},
          {element, b_.Const(buffer.type.lane(), 0), With(Op::kLt, element, buffer.size)}, index);
      for (store.part = 0; store.part < buffer.type.lanes; ++store.part) b_.Add(store);
      b_.Statement(Op::kEnd);
    }
    if (place != kNoNode) b_.Statement(Op::kBarrier);
  }

  NodeId PlaceInWorkgroup() {
    NodeId place = b_.Add(Node::Make(Op::kLocalId, kI32));
    for (uint8_t axis = 1; axis < 3; ++axis) {
      if (kernel_.workgroup_size[axis] == 1) continue;
      place = b_.Binary(Op::kAdd, With(Op::kMul, place, kernel_.workgroup_size[axis]),
                        b_.Add({.op = Op::kLocalId, .type = kI32, .part = axis}));
    }
    return place;
  }

  const Program& program_;
  const Kernel& kernel_;
  const Target target_;
  const uint32_t status_buffer_;
  std::optional<Ranges> ranges_;
  Builder b_;
};

}  // namespace

void Legalize(Program& program, const Unpacked& unpacked, Target target) {
  SplitVectors(program);
  const uint32_t flag = program.buffers.size(), status = flag + 1;
  program.buffers.push_back({"returned", Space::kPrivate, kBool, 0, 0, 1});
  if (target == Target::kSpirv && unpacked.status_slot) {
    program.buffers.push_back({"status", Space::kArgument, kU32, *unpacked.status_slot});
  }
  for (Kernel& kernel : program.kernels) {
    const bool collective = kernel.Contains(OpClass::kCollective);
    kernel.nodes = Legalizer(program, kernel, target, status).Run();
    if (collective && kernel.Contains(Op::kReturn))
      kernel.nodes = RemoveReturns(kernel.nodes, flag);
  }
}

}  // namespace foldry::graph
