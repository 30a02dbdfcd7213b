#include <algorithm>
#include <utility>

#include "absl/strings/str_join.h"
#include "core/base/status.h"
#include "core/graph/verifier.h"

namespace foldry::graph {
namespace {

absl::Status WrongKind(Op op, Type type) {
  std::vector<const char*> kinds;
  if (Has(op, kBools)) kinds.push_back("bools");
  if (Has(op, kIntegers)) kinds.push_back("integers");
  if (Has(op, kFloats)) kinds.push_back("floats");
  return Invalid("it works on ", absl::StrJoin(kinds, " and "), ", not on ", TypeName(type),
                 "; add a cast");
}

inline absl::Status CheckKind(Op op, Type type) {
  const bool fits = Has(op, type.is_bool() ? kBools : type.is_float() ? kFloats : kIntegers);
  return fits ? absl::OkStatus() : WrongKind(op, type);
}

absl::Status NeedsType() { return Invalid("it needs the type of its result"); }

}  // namespace

absl::Status WrongOperandCount(Op op, size_t count) {
  const OpInfo& info = Info(op);
  if (info.max_operands == 0) return Invalid("it takes no operands, but has ", count);
  return Invalid("it takes the operands (", info.operands, "), but has ", count);
}

KernelVerifier::KernelVerifier(const Program& program, size_t expected_nodes, Stage stage)
    : program_(program), stage_(stage), builder_(expected_nodes + 2), open_(1) {
  spread_.reserve(expected_nodes + 2);
  scope_.reserve(expected_nodes + 2);
}

absl::Status KernelVerifier::Mismatch(const Node& node, int operand, Type expected) const {
  return Invalid("operand ", operand + 1, " of (", Info(node.op).operands, ") must be ",
                 TypeName(expected), ", but is ", TypeName(type(node.operand[operand])));
}

absl::Status KernelVerifier::InferInput(const Node& node, Type& result) const {
  if (node.op == Op::kConst) {
    result = node.type;
    if (result.is_void()) return NeedsType();
    if (result.is_vector()) return Invalid("a constant is a scalar; splat it to make a vector");
    if (node.immediate > result.scalar.mask()) {
      return Invalid("its bits do not fit ", TypeName(result), "; clear those above the width");
    }
  } else if (node.op == Op::kScalar) {
    if (node.immediate >= program_.scalars.size()) {
      return Invalid("there is no scalar ", node.immediate);
    }
    result = program_.scalars[node.immediate].type;
  } else {
    const Buffer& buffer = program_.buffers[node.immediate];
    if (buffer.space != Space::kArgument) {
      return Invalid("only argument buffers have fields, and ", Quoted(buffer.name), " is none");
    }
    if (node.field.has_dimension() && node.field.dimension >= buffer.rank) {
      return Invalid("buffer ", Quoted(buffer.name), " has rank ", buffer.rank, ", so no ",
                     node.field.name());
    }
    result = node.field.type();
  }
  return absl::OkStatus();
}

absl::Status KernelVerifier::InferArithmetic(const Node& node, Type& result) const {
  const int first = node.op == Op::kSelect ? 1 : 0;
  result = type(node.operand[first]);
  FOLDRY_RETURN_IF_ERROR(CheckKind(node.op, result));
  for (int i = first + 1; i < node.operand_count; ++i) {
    FOLDRY_RETURN_IF_ERROR(Expect(node, i, result));
  }
  const Type bools{scalar::kBool, result.lanes};
  if (node.op == Op::kSelect && type(node.operand[0]) != kBool) return Expect(node, 0, bools);
  if (Isa(node.op, OpClass::kCompare)) result = bools;
  if (Isa(node.op, OpClass::kConvert)) {
    if (node.type.is_void()) return NeedsType();
    if (node.type.lanes != result.lanes ||
        (node.op == Op::kBitcast && node.type.width() != result.width())) {
      return Invalid("it cannot turn ", TypeName(result), " into ", TypeName(node.type));
    }
    result = node.type;
  }
  return absl::OkStatus();
}

absl::Status KernelVerifier::InferVector(const Node& node, Type& result) const {
  if (node.op == Op::kSplat) {
    result = node.type;
    if (!result.is_vector()) return Invalid("it needs the vector type of its result");
    return Expect(node, 0, result.lane());
  }
  const Type vector = type(node.operand[0]);
  if (!vector.is_vector() || node.part >= vector.lanes) {
    return Invalid("it needs a vector with that lane, but has ", TypeName(vector));
  }
  result = node.op == Op::kExtract ? vector.lane() : vector;
  return Expect(node, 1, vector.lane());
}

absl::Status KernelVerifier::InferMemory(const Node& node, Type& result) const {
  const Buffer& buffer = program_.buffers[node.immediate];
  const Type index = type(node.operand[0]);
  if (!index.is_integer() || index.is_vector()) {
    return Invalid("the index must be one integer, but is ", TypeName(index));
  }
  const int gate = GateOperand(node.op);
  Type accessed = node.type.is_void() ? buffer.type : node.type;
  if (node.op != Op::kLoad) accessed = type(node.operand[1]);
  const bool lanes_fit = !buffer.type.is_vector() || accessed.lanes == buffer.type.lanes ||
                         (stage_ == Stage::kLowered && !accessed.is_vector());
  if (accessed.scalar != buffer.type.scalar || !lanes_fit) {
    return Invalid("buffer ", Quoted(buffer.name), " holds ", TypeName(buffer.type), ", not ",
                   TypeName(accessed));
  }
  for (int i = 1; i < node.operand_count; ++i) {
    FOLDRY_RETURN_IF_ERROR(Expect(node, i, i == gate ? kBool : accessed));
  }
  if (Isa(node.op, OpClass::kAtomic)) {
    const bool wide_integer = accessed.is_integer() && accessed.width() >= 32;
    if (accessed.is_vector() || !(wide_integer || (accessed == kF32 && Has(node.op, kFloats)))) {
      return Invalid("atomics work on i32, u32, i64 and u64, and atomic_add on f32, but not on ",
                     TypeName(accessed));
    }
    if (buffer.space == Space::kPrivate) {
      return Invalid("buffer ", Quoted(buffer.name), " is private; use a load and a store");
    }
  }
  if (Has(node.op, kHasValue)) result = accessed;
  return absl::OkStatus();
}

absl::Status KernelVerifier::InferStatement(const Node& node, Type& result) const {
  switch (node.op) {
    case Op::kLaunch:
      for (int axis = 0; axis < 3; ++axis) {
        FOLDRY_RETURN_IF_ERROR(Expect(node, axis, kI32));
        if (spread_[node.operand[axis]] != Spread::kProgram) {
          return Invalid("its counts must be made of constants, scalars and fields");
        }
      }
      return absl::OkStatus();
    case Op::kLoop:
      result = type(node.operand[0]).lane();
      FOLDRY_RETURN_IF_ERROR(CheckKind(node.op, result));
      return Expect(node, 0, result);
    case Op::kSubgroupShuffle:
    case Op::kSubgroupAdd:
      result = type(node.operand[0]);
      FOLDRY_RETURN_IF_ERROR(CheckKind(node.op, result));
      return Expect(node, 1, kI32);
    case Op::kSubgroupBallot:
      result = kU64;
      return Expect(node, 0, kBool);
    default:
      return Expect(node, 0, kBool);
  }
}

absl::Status KernelVerifier::InferType(const Node& node, Type& result) const {
  if (Isa(node.op, OpClass::kArithmetic)) return InferArithmetic(node, result);
  if (node.names_buffer() && node.immediate >= program_.buffers.size()) {
    return Invalid("there is no buffer ", node.immediate);
  }
  if (Isa(node.op, OpClass::kInput)) return InferInput(node, result);
  if (Isa(node.op, OpClass::kVector)) return InferVector(node, result);
  if (Isa(node.op, OpClass::kMemory)) return InferMemory(node, result);
  if (!Isa(node.op, OpClass::kId)) return InferStatement(node, result);
  result = kI32;
  return node.part < 3 ? absl::OkStatus() : Invalid("the dimension must be 0, 1 or 2");
}

absl::Status KernelVerifier::TrackScopes(const Node& node) {
  if (node.op == Op::kLaunch && std::exchange(launched_, true)) {
    return Invalid("it must be the kernel's first statement, and its only launch");
  }
  EnsureLaunch();
  bool uniform = open_.back().uniform;
  if (Has(node.op, kCloses)) {
    const Scope closing = open_.back();
    if (depth() == 0 || (node.op == Op::kElse && closing.op != Op::kIf)) {
      return Invalid(node.op == Op::kElse ? "no if is open here" : "no scope is open here");
    }
    if (closing.has_break && closing.has_collective) {
      return Invalid("this loop has both a break and a barrier or subgroup operation, which ",
                     "some invocations would miss; use gates in place of the break");
    }
    closed_[closing.number] = 1;
    open_.pop_back();
    open_.back().has_collective |= closing.has_collective;
  }
  if (Has(node.op, kParent)) {
    if (depth() == kMaxNesting) return Invalid("scopes may nest at most ", kMaxNesting, " deep");
    if (node.operand_count > 0) uniform &= spread_[node.operand[0]] != Spread::kInvocation;
    open_.push_back({node.op, static_cast<uint32_t>(closed_.size()), uniform});
    closed_.push_back(0);
  }
  if (node.op == Op::kBreak) {
    const auto loop = std::find_if(open_.rbegin(), open_.rend(),
                                   [](const Scope& scope) { return scope.op == Op::kLoop; });
    if (loop == open_.rend()) return Invalid("no loop is open here");
    loop->has_break = true;
  }
  if (Isa(node.op, OpClass::kCollective)) {
    if (!uniform) {
      return Invalid("it stands under a condition or count that depends on the invocation or on ",
                     "memory; move it out, and gate the loads and stores in its place");
    }
    open_.back().has_collective = true;
  }
  return absl::OkStatus();
}

void KernelVerifier::EnsureLaunch() {
  if (std::exchange(launched_, true)) return;
  const NodeId one = Record(Node::Make(Op::kConst, kI32, {}, 1));
  Record(Node::Make(Op::kLaunch, {}, {one, one, one}));
}

NodeId KernelVerifier::Record(const Node& node) {
  const NodeId id = builder_.Add(node);
  if (id < scope_.size()) return id;
  // Of two open scopes, the one with the higher number is the inner.
  uint32_t scope = node.is_pure() ? 0 : open_.back().number;
  for (const NodeId operand : node.operands()) scope = std::max(scope, scope_[operand]);
  scope_.push_back(scope);
  spread_.push_back(SpreadOf(node, spread_));
  return id;
}

absl::StatusOr<NodeId> KernelVerifier::Add(Node& node) {
  FOLDRY_RETURN_IF_ERROR(CheckOperandCount(node.op, node.operand_count));
  for (int i = 0; i < node.operand_count; ++i) {
    if (type(node.operand[i]).is_void()) return Invalid("operand ", i + 1, " has no value");
    if (!InScope(node.operand[i])) {
      return Invalid("operand ", i + 1, " belongs to a scope that has ended; pass its value out ",
                     "through a private buffer");
    }
  }
  Type result;
  FOLDRY_RETURN_IF_ERROR(InferType(node, result));
  if (!node.type.is_void() && node.type != result) {
    return Invalid("it gives ", TypeName(result), ", not ", TypeName(node.type));
  }
  node.type = result;
  if (!node.is_pure()) FOLDRY_RETURN_IF_ERROR(TrackScopes(node));
  return Record(node);
}

absl::Status KernelVerifier::Finish(Kernel& kernel) && {
  if (depth() > 0) return Invalid("its last ", Info(open_.back().op).mnemonic, " has no end");
  EnsureLaunch();
  kernel.nodes = std::move(builder_).Finish();
  const LocalBytes bytes = program_.LocalBytesOf(kernel);
  if (bytes.workgroup > kMaxWorkgroupBytes || bytes.invocation > kMaxPrivateBytes) {
    return Invalid("a kernel may use at most ", kMaxWorkgroupBytes, " bytes of workgroup memory ",
                   "and ", kMaxPrivateBytes, " of private memory");
  }
  return absl::OkStatus();
}

absl::Status KernelVerifier::FinishSize(Buffer& temporary) && {
  Nodes nodes = std::move(builder_).Finish();
  const auto is_statement = [](const Node& node) { return !node.is_pure(); };
  if (nodes.empty() || nodes.back().op != Op::kLaunch ||
      std::count_if(nodes.begin(), nodes.end(), is_statement) != 1) {
    return Invalid("the size of ", Quoted(temporary.name), " may have only pure nodes, and must ",
                   "end in its counts");
  }
  if (std::any_of(nodes.begin(), nodes.end(),
                  [](const Node& node) { return node.type.is_vector(); })) {
    return Invalid("the size of ", Quoted(temporary.name), " may have no vectors; use scalars");
  }
  temporary.size = 0;
  temporary.size_nodes = std::move(nodes);
  return SettleSize(temporary);
}

absl::Status Verify(const Program& program, Stage stage) {
  for (const Kernel& kernel : program.kernels) {
    KernelVerifier verifier(program, kernel.nodes.size(), stage);
    std::vector<NodeId> renamed;
    for (const Node& node : kernel.nodes) {
      const bool ordered = std::all_of(node.operands().begin(), node.operands().end(),
                                       [&](NodeId operand) { return operand < renamed.size(); });
      const absl::StatusOr<NodeId> id =
          ordered ? verifier.Add(node.Renamed(renamed)) : Invalid("an operand comes after it");
      if (!id.ok()) {
        return Invalid("kernel ", Quoted(kernel.name), ", node ", renamed.size(), " (",
                       Info(node.op).mnemonic, "): ", id.status().message());
      }
      renamed.push_back(*id);
    }
    Kernel rebuilt;
    FOLDRY_RETURN_IF_ERROR(std::move(verifier).Finish(rebuilt));
  }
  return absl::OkStatus();
}

}  // namespace foldry::graph
