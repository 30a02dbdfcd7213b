#include "core/spirv/passes/body_builder.h"

#include <algorithm>
#include <bit>
#include <functional>

#include "absl/container/inlined_vector.h"

namespace foldry::spirv {
namespace {

constexpr int kMostForwardingSteps = 24;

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

BodyBuilder::BodyBuilder(Module& module, Bodies& bodies, Arena& scratch)
    : module_(module), bodies_(bodies) {
  const size_t input_size = module.insts.size() - module.globals.limit;
  recent_ = PlainVector<Recent>(std::bit_ceil(input_size + 2), scratch);
  recent_shift_ = 1 + std::countl_zero(recent_.size());
  bodies.users.Reset(module.defs.size(), 2 * input_size, module.arena);
  bodies.notable.reserve(input_size / 2, module.arena);
  phis_.reserve(128, scratch);
}

Id BodyBuilder::NewId(TypeIndex type, uint32_t flags) {
  *module_.defs.Extend(1) = {.type = type, .flags = flags};
  bodies_.users.AddKey();
  return module_.defs.size() - 1;
}

Inst BodyBuilder::MakePhi(TypeIndex type, uint32_t inputs) {
  const Inst inst{.op = Op::OpPhi,
                  .at = static_cast<uint32_t>(module_.words.size()),
                  .size = static_cast<uint16_t>(inputs),
                  .ids = static_cast<uint16_t>(inputs),
                  .type = module_.types[type].id,
                  .result = type != 0 ? NewId(type, Def::kLocal) : Id{},
                  .block = block_,
                  .line = line_};
  for (uint32_t i = 0; i < inputs; ++i) module_.words.push_back(0);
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

bool BodyBuilder::LoadsFixedValue(const Inst& load) const {
  const spv::StorageClass storage = module_.TypeOf(module_.words[load.at]).storage;
  // HelperInvocation, a boolean, is the one input that changes without being volatile.
  const bool fixed =
      storage == spv::StorageClass::PushConstant ||
      (storage == spv::StorageClass::Input && module_.TypeOf(load.result).scalar.is_integer());
  return fixed && !module_.has_volatile;
}

[[gnu::noinline]] bool BodyBuilder::MayStandFor(const Inst& earlier, const Inst& inst) const {
  const uint32_t* words = module_.OperandsOf(inst);
  return earlier.op == inst.op && earlier.type == inst.type && earlier.size == inst.size &&
         std::equal(words, words + inst.size, module_.OperandsOf(earlier), std::equal_to()) &&
         module_.Dominates(earlier.block, inst.block);
}

void BodyBuilder::NoteUses(InstIndex index, const Inst& inst) {
  if (inst.is_plain_debug()) return;
  module_.ForEachId(inst, [&](Id id) { bodies_.users.Add(id, index); });
}

Id BodyBuilder::Add(const Inst& inst) {
  if (const Id earlier = FindEarlier(inst, std::span(module_.OperandsOf(inst), inst.size))) {
    return earlier;
  }
  Append(inst);
  return inst.result;
}

void BodyBuilder::Append(const Inst& inst) { NoteUses(Put(inst), inst); }

void BodyBuilder::AppendPhi(const Inst& phi) { phis_.push_back(Put(phi)); }

Id BodyBuilder::Extract(TypeIndex type, Id composite, absl::Span<const uint32_t> path, Id result) {
  Path rest(path.begin(), path.end());
  for (int step = 0; step < kMostForwardingSteps && !rest.empty(); ++step) {
    if (!StepBack(module_, composite, rest)) break;
  }
  if (rest.empty()) return composite;
  if (module_.defs[composite].Is(Def::kUndef) && module_.types[type].promotable) return Undef(type);
  rest.insert(rest.begin(), composite);
  Inst inst = Make(Op::OpCompositeExtract, result != 0 ? TypeIndex{} : type, rest, 1);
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
  for (const Inst& undef : undefs_) {
    module_.added_undefs.push_back(module_.insts.size());
    module_.defs[undef.result].index = module_.insts.size();
    module_.insts.push_back(undef);
  }
}

}  // namespace foldry::spirv
