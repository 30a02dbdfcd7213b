#include "core/graph/emit/spirv.h"

#include <algorithm>
#include <vector>

#include "core/base/status.h"
#include "core/graph/emit/legalize.h"
#include "core/graph/emit/spirv_module.h"
#include "spirv/unified1/GLSL.std.450.h"

namespace foldry::graph {
namespace {

using S = spv::Op;

// The core instruction for a legalized operation on operands of that type, or OpNop.
S CoreInstruction(Op op, Type type) {
  const auto pick = [type](S for_bool, S for_float, S for_signed, S for_unsigned) {
    if (type.is_bool()) return for_bool;
    return type.is_float() ? for_float : type.is_signed() ? for_signed : for_unsigned;
  };
  constexpr S kNone = S::OpNop;
  // clang-format off
  switch (op) {
    case Op::kNeg: return pick(kNone, S::OpFNegate, S::OpSNegate, S::OpSNegate);
    case Op::kNot: return pick(S::OpLogicalNot, kNone, S::OpNot, S::OpNot);
    case Op::kAdd: return pick(kNone, S::OpFAdd, S::OpIAdd, S::OpIAdd);
    case Op::kSub: return pick(kNone, S::OpFSub, S::OpISub, S::OpISub);
    case Op::kMul: return pick(kNone, S::OpFMul, S::OpIMul, S::OpIMul);
    case Op::kDiv: return pick(kNone, S::OpFDiv, S::OpSDiv, S::OpUDiv);
    case Op::kRem: return S::OpUMod;
    case Op::kAnd: return type.is_bool() ? S::OpLogicalAnd : S::OpBitwiseAnd;
    case Op::kOr: return type.is_bool() ? S::OpLogicalOr : S::OpBitwiseOr;
    case Op::kXor: return type.is_bool() ? S::OpLogicalNotEqual : S::OpBitwiseXor;
    case Op::kShl: return S::OpShiftLeftLogical;
    case Op::kShr: return type.is_signed() ? S::OpShiftRightArithmetic : S::OpShiftRightLogical;
    case Op::kEq: return pick(S::OpLogicalEqual, S::OpFOrdEqual, S::OpIEqual, S::OpIEqual);
    case Op::kNe: return pick(S::OpLogicalNotEqual, S::OpFUnordNotEqual, S::OpINotEqual, S::OpINotEqual);
    case Op::kLt: return pick(kNone, S::OpFOrdLessThan, S::OpSLessThan, S::OpULessThan);
    case Op::kLe: return pick(kNone, S::OpFOrdLessThanEqual, S::OpSLessThanEqual, S::OpULessThanEqual);
    case Op::kAtomicAdd: return type.is_float() ? S::OpAtomicFAddEXT : S::OpAtomicIAdd;
    case Op::kAtomicMin: return type.is_signed() ? S::OpAtomicSMin : S::OpAtomicUMin;
    case Op::kAtomicMax: return type.is_signed() ? S::OpAtomicSMax : S::OpAtomicUMax;
    case Op::kAtomicAnd: return S::OpAtomicAnd;
    case Op::kAtomicOr: return S::OpAtomicOr;
    case Op::kAtomicXor: return S::OpAtomicXor;
    case Op::kAtomicExchange: return S::OpAtomicExchange;
    default: return kNone;
  }
  // clang-format on
}

GLSLstd450 GlslInstruction(Op op) {
  // clang-format off
  switch (op) {
    case Op::kFloor: return GLSLstd450Floor;
    case Op::kCeil: return GLSLstd450Ceil;
    case Op::kTrunc: return GLSLstd450Trunc;
    case Op::kRound: return GLSLstd450RoundEven;
    case Op::kSqrt: return GLSLstd450Sqrt;
    case Op::kExp: return GLSLstd450Exp;
    case Op::kExp2: return GLSLstd450Exp2;
    case Op::kLog: return GLSLstd450Log;
    case Op::kLog2: return GLSLstd450Log2;
    case Op::kSin: return GLSLstd450Sin;
    case Op::kCos: return GLSLstd450Cos;
    case Op::kTan: return GLSLstd450Tan;
    case Op::kTanh: return GLSLstd450Tanh;
    case Op::kFma: return GLSLstd450Fma;
    default: return GLSLstd450Bad;
  }
  // clang-format on
}

class SpirvKernelWriter {
 public:
  SpirvKernelWriter(const Program& program, const Kernel& kernel, SpirvModule& module)
      : program_(program), kernel_(kernel), nodes_(kernel.nodes), m_(module), ids_(nodes_.size()) {}

  void Write() {
    const uint32_t nothing = m_.TypeId(S::OpTypeVoid, {}), function = m_.NewId();
    Do(S::OpFunction, {nothing, function, 0, m_.TypeId(S::OpTypeFunction, {nothing})});
    Label(m_.NewId());
    for (const uint32_t index : kernel_.TouchedBuffers()) arrays_[index] = Declare(index);
    for (const NodeId id : Ids(nodes_)) {
      const Node& node = nodes_[id];
      ids_[id] = Isa(node.op, OpClass::kArithmetic)   ? Arithmetic(node)
                 : node.is_pure()                     ? Leaf(node)
                 : Isa(node.op, OpClass::kMemory)     ? GatedAccess(node)
                 : Isa(node.op, OpClass::kCollective) ? Collective(node)
                                                      : Control(id);
    }
    Do(S::OpReturn, {});
    Do(S::OpFunctionEnd, {});
    m_.AddEntryPoint(kernel_, function, inputs_);
  }

 private:
  struct Construct {
    Op op;
    uint32_t merge;
    uint32_t next;  // the else arm, or the continue block
    uint32_t header = 0, counter = 0, incremented = 0;
    Type type;
  };

  struct Array {
    uint32_t variable = 0;
    uint32_t element_pointer = 0;  // a type
  };

  Array Declare(uint32_t index) {
    using spv::StorageClass;
    const Buffer& buffer = program_.buffers[index];
    const uint32_t element = m_.TypeId(StoredType(buffer));
    if (buffer.space != Space::kPrivate) {
      const StorageClass storage =
          buffer.space == Space::kWorkgroup ? StorageClass::Workgroup : StorageClass::StorageBuffer;
      return {m_.SharedBuffer(index), m_.PointerType(storage, element)};
    }
    const uint32_t array = m_.ArrayType(buffer);
    const uint32_t pointer = m_.PointerType(StorageClass::Function, array);
    return {Make(S::OpVariable, pointer, {StorageClass::Function, m_.Null(array)}),
            m_.PointerType(StorageClass::Function, element)};
  }

  void Do(S op, SpirvWords operands) { m_.functions.Add(op, operands); }
  uint32_t Make(S op, uint32_t type, SpirvWords operands) {
    const uint32_t id = m_.NewId();
    m_.functions.Add(op, type, id, operands);
    return id;
  }
  uint32_t Make(S op, Type type, SpirvWords operands) {
    return Make(op, m_.TypeId(type), operands);
  }
  uint32_t U32(SpirvWord value) { return m_.Constant(kU32, value.bits); }
  uint32_t Operand(const Node& node, int index) const { return ids_[node.operand[index]]; }
  Type OperandType(const Node& node, int index) const { return nodes_[node.operand[index]].type; }

  void Label(uint32_t label) { Do(S::OpLabel, {block_ = label}); }
  void BranchTo(uint32_t target) {
    if (block_ != 0) Do(S::OpBranch, {target});
  }
  // Starts the arm that runs if the condition holds.
  void Select(uint32_t condition, uint32_t otherwise, uint32_t merge) {
    const uint32_t then = m_.NewId();
    Do(S::OpSelectionMerge, {merge, 0});
    Do(S::OpBranchConditional, {condition, then, otherwise});
    Label(then);
  }

  uint32_t Leaf(const Node& node) {
    if (node.op == Op::kConst) return m_.Constant(node.type, node.immediate);
    if (Isa(node.op, OpClass::kInput)) return PushedValue(node);
    if (!Isa(node.op, OpClass::kAxis)) {
      m_.Require(spv::Capability::GroupNonUniform);
      return LoadBuiltIn(node.op == Op::kSubgroupSize ? spv::BuiltIn::SubgroupSize
                                                      : spv::BuiltIn::SubgroupLocalInvocationId,
                         m_.TypeId(kU32));
    }
    const spv::BuiltIn built_in = node.op == Op::kGlobalId      ? spv::BuiltIn::GlobalInvocationId
                                  : node.op == Op::kLocalId     ? spv::BuiltIn::LocalInvocationId
                                  : node.op == Op::kWorkgroupId ? spv::BuiltIn::WorkgroupId
                                                                : spv::BuiltIn::NumWorkgroups;
    const uint32_t all = LoadBuiltIn(built_in, m_.TypeId(S::OpTypeVector, {m_.TypeId(kU32), 3}));
    return Make(S::OpCompositeExtract, kU32, {all, node.part});
  }

  uint32_t LoadBuiltIn(spv::BuiltIn built_in, uint32_t type) {
    const uint32_t variable = m_.BuiltIn(built_in, type);
    if (std::count(inputs_.begin(), inputs_.end(), variable) == 0) inputs_.push_back(variable);
    return Make(S::OpLoad, type, {variable});
  }

  uint32_t PushedValue(const Node& node) {
    const Type held = node.type.width() == 64 ? kU64 : kU32;
    const uint32_t block = m_.PushConstants();
    const uint32_t pointer_type = m_.PointerType(spv::StorageClass::PushConstant, m_.TypeId(held));
    const uint32_t pointer =
        Make(S::OpAccessChain, pointer_type, {block, U32(m_.PushConstantMember(node))});
    const uint32_t word = Make(S::OpLoad, held, {pointer});
    if (node.type.is_bool()) return Make(S::OpINotEqual, kBool, {word, U32(0)});
    const uint32_t bits = Cast(node.type.as_unsigned(), held, word);
    return node.type.is_float() ? Make(S::OpBitcast, node.type, {bits}) : bits;
  }

  uint32_t Cast(Type to, Type from, uint32_t value) {
    if (from.is_float()) {
      const S op = to.is_float()    ? S::OpFConvert
                   : to.is_signed() ? S::OpConvertFToS
                                    : S::OpConvertFToU;
      return Make(op, to, {value});
    }
    if (to.is_float())
      return Make(from.is_signed() ? S::OpConvertSToF : S::OpConvertUToF, to, {value});
    if (to.width() == from.width()) return value;
    return Make(from.is_signed() ? S::OpSConvert : S::OpUConvert, to, {value});
  }

  uint32_t Arithmetic(const Node& node) {
    const Type from = OperandType(node, 0);
    const uint32_t a = Operand(node, 0), b = Operand(node, 1), c = Operand(node, 2);
    if (node.op == Op::kSelect) return Make(S::OpSelect, node.type, {a, b, c});
    if (node.op == Op::kCast) {
      // Or a driver may drop a cast to a narrower float and back.
      const uint32_t id = Cast(node.type, from, a);
      return node.type.is_float() ? Exactly(id) : id;
    }
    if (node.op == Op::kBitcast) {
      return from.is_float() == node.type.is_float() ? a : Make(S::OpBitcast, node.type, {a});
    }
    if (node.op == Op::kRem && from.is_signed()) {
      // Vulkan leaves OpSRem undefined for negative operands.
      const uint32_t quotient = Make(S::OpSDiv, from, {a, b});
      return Make(S::OpISub, from, {a, Make(S::OpIMul, from, {quotient, b})});
    }
    uint32_t id = 0;
    if (const S op = CoreInstruction(node.op, from); op != S::OpNop) {
      id = node.operand_count == 1 ? Make(op, node.type, {a}) : Make(op, node.type, {a, b});
    } else {
      const GLSLstd450 glsl = GlslInstruction(node.op);
      id = node.operand_count == 1 ? Make(S::OpExtInst, from, {m_.glsl(), glsl, a})
                                   : Make(S::OpExtInst, from, {m_.glsl(), glsl, a, b, c});
    }
    return node.type.is_float() && node.operand_count > 1 ? Exactly(id) : id;
  }

  uint32_t Exactly(uint32_t id) {
    m_.decorations.Add(S::OpDecorate, {id, spv::Decoration::NoContraction});
    return id;
  }

  uint32_t GatedAccess(const Node& node) {
    if (node.gate() == kNoNode) return Access(node);
    const uint32_t skipped_from = block_, merge = m_.NewId();
    Select(ids_[node.gate()], merge, merge);
    const uint32_t value = Access(node), done_in = block_;
    BranchTo(merge);
    Label(merge);
    if (node.type.is_void()) return 0;
    const int last = GateOperand(node.op) + 1;
    const uint32_t otherwise =
        node.operand_count > last ? Operand(node, last) : m_.Constant(node.type, 0);
    return Make(S::OpPhi, node.type, {value, done_in, otherwise, skipped_from});
  }

  uint32_t ElementPointer(const Node& node, const Buffer& buffer) {
    // No Vulkan buffer has more than 2^32 bytes.
    uint32_t index = Cast(kU32, OperandType(node, 0), Operand(node, 0));
    if (buffer.type.is_vector()) index = Make(S::OpIMul, kU32, {index, U32(buffer.type.lanes)});
    if (node.part != 0) index = Make(S::OpIAdd, kU32, {index, U32(node.part)});
    const auto [variable, type] = arrays_[node.immediate];
    return buffer.space == Space::kArgument
               ? Make(S::OpAccessChain, type, {variable, U32(0), index})
               : Make(S::OpAccessChain, type, {variable, index});
  }

  uint32_t Access(const Node& node) {
    const Buffer& buffer = program_.buffers[node.immediate];
    const uint32_t pointer = ElementPointer(node, buffer);
    const Type stored = StoredType(buffer);
    const bool is_byte_bool = stored != buffer.type.lane();
    if (node.op == Op::kLoad) {
      const uint32_t value = Make(S::OpLoad, stored, {pointer});
      return is_byte_bool ? Make(S::OpINotEqual, kBool, {value, m_.Constant(stored, 0)}) : value;
    }
    uint32_t value = Operand(node, 1);
    if (node.op == Op::kStore) {
      if (is_byte_bool) {
        value = Make(S::OpSelect, stored, {value, m_.Constant(stored, 1), m_.Constant(stored, 0)});
      }
      Do(S::OpStore, {pointer, value});
      return 0;
    }
    if (stored.width() == 64) m_.Require(spv::Capability::Int64Atomics);
    if (stored.is_float()) {
      m_.Require(spv::Capability::AtomicFloat32AddEXT, "SPV_EXT_shader_atomic_float_add");
    }
    const uint32_t scope =
        U32(buffer.space == Space::kWorkgroup ? spv::Scope::Workgroup : spv::Scope::Device);
    const uint32_t relaxed = U32(0);
    if (node.op == Op::kAtomicCompareExchange) {
      return Make(S::OpAtomicCompareExchange, stored,
                  {pointer, scope, relaxed, relaxed, Operand(node, 2), value});
    }
    return Make(CoreInstruction(node.op, stored), stored, {pointer, scope, relaxed, value});
  }

  uint32_t Collective(const Node& node) {
    if (node.op == Op::kBarrier) {
      using Semantics = spv::MemorySemanticsMask;
      const uint32_t semantics = static_cast<uint32_t>(Semantics::AcquireRelease) |
                                 static_cast<uint32_t>(Semantics::UniformMemory) |
                                 static_cast<uint32_t>(Semantics::WorkgroupMemory);
      const uint32_t workgroup = U32(spv::Scope::Workgroup);
      Do(S::OpControlBarrier, {workgroup, workgroup, U32(semantics)});
      return 0;
    }
    const uint32_t scope = U32(spv::Scope::Subgroup), value = Operand(node, 0);
    if (node.op == Op::kSubgroupShuffle) {
      m_.Require(spv::Capability::GroupNonUniformShuffle);
      return Make(S::OpGroupNonUniformShuffle, node.type, {scope, value, Operand(node, 1)});
    }
    if (node.op == Op::kSubgroupAdd) {
      m_.Require(spv::Capability::GroupNonUniformArithmetic);
      return Make(node.type.is_float() ? S::OpGroupNonUniformFAdd : S::OpGroupNonUniformIAdd,
                  node.type, {scope, spv::GroupOperation::Reduce, value});
    }
    m_.Require(spv::Capability::GroupNonUniformBallot);
    const uint32_t word = m_.TypeId(kU32);
    const uint32_t votes =
        Make(S::OpGroupNonUniformBallot, m_.TypeId(S::OpTypeVector, {word, 4}), {scope, value});
    const uint32_t low =
        Make(S::OpVectorShuffle, m_.TypeId(S::OpTypeVector, {word, 2}), {votes, votes, 0, 1});
    return Make(S::OpBitcast, kU64, {low});
  }

  uint32_t Control(NodeId id) {
    const Node& node = nodes_[id];
    if (node.op == Op::kLoop) return OpenLoop(node);
    if (node.op == Op::kIf) {
      open_.push_back({Op::kIf, m_.NewId(), m_.NewId()});
      Select(Operand(node, 0), open_.back().next, open_.back().merge);
    }
    if (Has(node.op, kCloses) && open_.back().op == Op::kIf) {
      BranchTo(open_.back().merge);
      Label(open_.back().next);
      open_.back().op = Op::kElse;
    }
    if (node.op == Op::kEnd) CloseConstruct();
    if (node.op == Op::kBreak || node.op == Op::kReturn) Leave(id);
    return 0;
  }

  uint32_t OpenLoop(const Node& node) {
    Construct loop{Op::kLoop, m_.NewId(), m_.NewId(), m_.NewId(), 0, m_.NewId(), node.type};
    const uint32_t entered_from = block_, body = m_.NewId();
    BranchTo(loop.header);
    Label(loop.header);
    loop.counter = Make(S::OpPhi, node.type,
                        {m_.Constant(node.type, 0), entered_from, loop.incremented, loop.next});
    const uint32_t runs =
        Make(CoreInstruction(Op::kLt, node.type), kBool, {loop.counter, Operand(node, 0)});
    Do(S::OpLoopMerge, {loop.merge, loop.next, 0});
    Do(S::OpBranchConditional, {runs, body, loop.merge});
    Label(body);
    open_.push_back(loop);
    return loop.counter;
  }

  void CloseConstruct() {
    const Construct closing = open_.back();
    open_.pop_back();
    if (closing.op == Op::kLoop) {
      BranchTo(closing.next);
      Label(closing.next);
      Do(S::OpIAdd, {m_.TypeId(closing.type), closing.incremented, closing.counter,
                     m_.Constant(closing.type, 1)});
    }
    BranchTo(closing.op == Op::kLoop ? closing.header : closing.merge);
    Label(closing.merge);
  }

  // Unless it ends the first arm of an if, it gets an if of its own, which keeps all blocks
  // reachable.
  void Leave(NodeId id) {
    const bool ends_arm =
        !open_.empty() && open_.back().op == Op::kIf && Has(nodes_[id + 1].op, kCloses);
    const uint32_t merge = ends_arm ? 0 : m_.NewId();
    if (!ends_arm) Select(m_.Constant(kBool, 1), merge, merge);
    if (nodes_[id].op == Op::kReturn) {
      Do(S::OpReturn, {});
    } else {
      BranchTo(std::find_if(open_.rbegin(), open_.rend(), [](const Construct& construct) {
                 return construct.op == Op::kLoop;
               })->merge);
    }
    block_ = 0;
    if (!ends_arm) Label(merge);
  }

  const Program& program_;
  const Kernel& kernel_;
  const Nodes& nodes_;
  SpirvModule& m_;
  std::vector<uint32_t> ids_;
  absl::flat_hash_map<uint64_t, Array> arrays_;  // by buffer
  std::vector<uint32_t> inputs_;
  std::vector<Construct> open_;
  uint32_t block_ = 0;  // the label of the block under way, or 0 once it has ended
};

}  // namespace

absl::StatusOr<std::string> EmitSpirv(Program program) {
  for (const Kernel& kernel : program.kernels) {
    for (const Node& node : kernel.nodes) {
      if (!Has(node.op, kApproximate) || node.type.width() != 64) continue;
      return Invalid("kernel ", Quoted(kernel.name), " has ", Info(node.op).mnemonic,
                     " of f64, which Vulkan lacks; compute it in f32, or emit C");
    }
  }
  const Unpacked unpacked = Unpack(program);
  Legalize(program, unpacked, Target::kSpirv);
  SpirvModule module(program, unpacked);
  for (const Kernel& kernel : program.kernels) SpirvKernelWriter(program, kernel, module).Write();
  return module.Finish();
}

}  // namespace foldry::graph
