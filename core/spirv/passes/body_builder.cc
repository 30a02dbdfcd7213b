#include "core/spirv/passes/body_builder.h"

#include <algorithm>
#include <array>
#include <bit>
#include <functional>

#include "absl/container/inlined_vector.h"

namespace foldry::spirv {
namespace {

constexpr int kMostForwardingSteps = 24;
constexpr uint32_t kKeepsItsId = Def::kDecorated | Def::kPinned;

// By opcode. Float arithmetic is left to the driver, whose choice of what to fuse may depend on
// use counts.
constexpr std::array<bool, 256> kRepeatable = [] {
  std::array<bool, 256> table{};
  const auto add = [&table](Op first, Op last) {
    for (auto op = static_cast<size_t>(first); op <= static_cast<size_t>(last); ++op)
      table[op] = true;
  };
  for (const Op op : {Op::OpAccessChain, Op::OpCompositeExtract, Op::OpUConvert, Op::OpSConvert,
                      Op::OpBitcast, Op::OpSNegate, Op::OpIAdd, Op::OpISub, Op::OpIMul, Op::OpUDiv,
                      Op::OpSDiv, Op::OpUMod, Op::OpSRem, Op::OpSMod}) {
    add(op, op);
  }
  add(Op::OpLogicalEqual, Op::OpLogicalNot);
  add(Op::OpIEqual, Op::OpSLessThanEqual);
  add(Op::OpShiftRightLogical, Op::OpBitCount);
  return table;
}();

using Path = absl::InlinedVector<uint32_t, 18>;

// Follows the first indices of `path` back through the instruction that made `composite`.
bool StepBack(const Module& module, Id& composite, Path& path) {
  const Inst& inst = module.InstOf(composite);
  const Type& type = module.TypeOf(composite);
  const uint32_t* words = module.OperandsOf(inst);
  if (module.defs[composite].Is(kKeepsItsId) && inst.block != 0) return false;
  if (path[0] >= type.count) return false;
  switch (inst.op) {
    case Op::OpCompositeConstruct:
    case Op::OpConstantComposite:
    case Op::OpSpecConstantComposite:
      // A vector that is built from shorter vectors has fewer operands than lanes.
      if (inst.size != type.count) return false;
      composite = words[path[0]];
      path.erase(path.begin());
      return true;
    case Op::OpCompositeInsert: {
      const size_t depth = inst.size - 2;
      const size_t shared = std::min(depth, path.size());
      if (!std::equal(words + 2, words + 2 + shared, path.begin())) {
        composite = words[1];
        return true;
      }
      if (depth > path.size()) return false;
      composite = words[0];
      path.erase(path.begin(), path.begin() + depth);
      return true;
    }
    case Op::OpVectorShuffle: {
      if (path[0] + 2 >= inst.size || words[path[0] + 2] == kAbsent) return false;
      const uint32_t lane = words[path[0] + 2];
      const uint32_t first_lanes = module.TypeOf(words[0]).count;
      if (first_lanes == 0) return false;
      composite = words[lane < first_lanes ? 0 : 1];
      path[0] = lane < first_lanes ? lane : lane - first_lanes;
      return true;
    }
    default:
      return false;
  }
}

}  // namespace

BodyBuilder::BodyBuilder(Module& module)
    : module_(module),
      recent_(std::bit_ceil(module.insts.size() + 1)),
      recent_shift_(1 + std::countl_zero(recent_.size())) {}

Id BodyBuilder::NewId(TypeIndex type, uint32_t flags) {
  module_.defs.push_back({.type = type, .flags = flags});
  return module_.defs.size() - 1;
}

Inst BodyBuilder::MakePhi(TypeIndex type, uint32_t inputs) {
  const Inst inst{.op = Op::OpPhi,
                  .at = static_cast<uint32_t>(module_.words.size()),
                  .size = static_cast<uint16_t>(inputs),
                  .ids = static_cast<uint16_t>(inputs),
                  .type = module_.types[type].id,
                  .result = type != 0 ? NewId(type, Def::kLocal) : 0};
  module_.words.resize(module_.words.size() + inputs);
  return inst;
}

Inst BodyBuilder::Make(Op op, TypeIndex type, absl::Span<const uint32_t> operands, uint32_t ids) {
  const OpInfo& info = Describe(op);
  Inst inst = MakePhi(type, operands.size());
  std::copy(operands.begin(), operands.end(), module_.words.begin() + inst.at);
  inst.op = op;
  inst.ids = ids;
  inst.flags = info.flags;
  inst.access = info.access;
  inst.family = info.family;
  return inst;
}

void BodyBuilder::Append(const Inst& inst) {
  module_.defs[inst.result].index = inst.result != 0 ? module_.insts.size() : 0;
  Inst& added = module_.insts.emplace_back(inst);
  added.block = block_;
  added.line = line_;
}

bool BodyBuilder::IsRepeatable(const Inst& inst) const {
  if (inst.op == Op::OpLoad) {
    const spv::StorageClass storage = module_.TypeOf(module_.words[inst.at]).storage;
    // HelperInvocation, a boolean, is the one input that changes without being volatile.
    const bool fixed =
        storage == spv::StorageClass::PushConstant ||
        (storage == spv::StorageClass::Input && module_.TypeOf(inst.result).scalar.is_integer());
    return fixed && !module_.has_volatile;
  }
  return kRepeatable[std::min<size_t>(static_cast<size_t>(inst.op), kRepeatable.size() - 1)];
}

Id BodyBuilder::Add(const Inst& inst) {
  if (inst.flags == 0 && IsRepeatable(inst) && !module_.defs[inst.result].Is(kKeepsItsId)) {
    const uint32_t* words = module_.OperandsOf(inst);
    const uint64_t hash =
        (static_cast<uint32_t>(inst.op) + (uint64_t{words[0]} << 8) +
         (uint64_t{words[inst.size / 2]} << 16) + (uint64_t{words[inst.size - 1]} << 24)) *
        0x9E3779B97F4A7C15;
    InstIndex& entry = recent_[hash >> recent_shift_];
    const Inst& earlier = module_.insts[entry];
    if (earlier.op == inst.op && earlier.type == inst.type && earlier.size == inst.size &&
        std::equal(words, words + inst.size, module_.OperandsOf(earlier), std::equal_to()) &&
        module_.Dominates(earlier.block, block_)) {
      return earlier.result;
    }
    entry = module_.insts.size();
  }
  Append(inst);
  return inst.result;
}

Id BodyBuilder::Extract(TypeIndex type, Id composite, absl::Span<const uint32_t> path, Id result) {
  Path rest(path.begin(), path.end());
  for (int step = 0; step < kMostForwardingSteps && !rest.empty(); ++step) {
    if (!StepBack(module_, composite, rest)) break;
  }
  if (rest.empty()) return composite;
  if (module_.defs[composite].Is(Def::kUndef) && module_.types[type].promotable) return Undef(type);
  rest.insert(rest.begin(), composite);
  Inst inst = Make(Op::OpCompositeExtract, result != 0 ? 0 : type, rest, 1);
  if (result != 0) {
    inst.type = module_.InstOf(result).type;
    inst.result = result;
  }
  return Add(inst);
}

Id BodyBuilder::Undef(TypeIndex type) {
  Id& id = undef_of_[type];
  if (id == 0) {
    id = NewId(type, Def::kUndef);
    undefs_.push_back({.op = Op::OpUndef, .type = module_.types[type].id, .result = id});
  }
  return id;
}

void BodyBuilder::Finish() {
  MoveTo(0, 0);
  for (const Inst& undef : undefs_) {
    module_.added_undefs.push_back(module_.insts.size());
    Append(undef);
  }
}

}  // namespace foldry::spirv
