// SSA construction. It walks each function's dominator tree with the current value of every
// promoted variable, so that loads and stores disappear. promotion.cc has chosen the variables and
// placed the phis. Lowering also shares repeated integer arithmetic, and lists each value's users.
//
//   OpStore %v %a                      if (c) {}
//   if (c) { OpStore %v %b }     =>    %p = OpPhi %a %b
//   %x = OpLoad %v; use(%x)            use(%p)

#include "core/spirv/passes/lower.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "core/base/multimap.h"
#include "core/spirv/errors.h"
#include "core/spirv/passes/body_builder.h"
#include "core/spirv/passes/call_order.h"
#include "core/spirv/passes/promotion.h"

namespace foldry::spirv {
namespace {

using Words = absl::InlinedVector<uint32_t, 18>;

constexpr OpSet kAccesses = {Op::OpAccessChain, Op::OpInBoundsAccessChain, Op::OpLoad, Op::OpStore};

bool IsVariable(const Inst& inst) {
  return inst.op == Op::OpVariable || inst.op == kOpUntypedVariable;
}

class Lowering {
 public:
  Lowering(Module& module, Bodies& bodies, Arena& scratch)
      : module_(module),
        scratch_(scratch),
        builder_(module, bodies, scratch),
        promotion_(module, scratch),
        input_of_(module.blocks.size(), scratch) {
    value_of_.reserve(module.defs.size(), scratch);
    value_of_.Extend(module.defs.size());
    std::iota(value_of_.begin(), value_of_.end(), 0);
    history_.reserve(128, scratch);
    current_.reserve(64, scratch);
  }

  absl::Status Lower(Function& function, bool runs_once) {
    if (function.blocks.size() != 0) promotion_.Plan(function, runs_once);
    const Indices head = {function.header, function.parameters().limit};
    function.header = module_.insts.size();
    for (const InstIndex index : head) builder_.Append(Inst{module_.insts[index]});
    if (function.blocks.size() == 0) return absl::OkStatus();

    MakePhis(function);
    current_.clear();
    current_.ExtendWithZeros(promotion_.slot_count());
    history_.clear();
    for (const BlockIndex block : module_.PreorderOf(function)) {
      FOLDRY_RETURN_IF_ERROR(LowerBlock(function, block));
    }
    // An input's value may come round a loop, and so be replaced after the phi was reached.
    builder_.EndFunction([this](const Inst& phi) {
      if (phi.result < value_of_.size()) RenameOperands(phi);
    });
    for (const BlockIndex block : function.blocks) {
      if (!module_.blocks[block].reachable) module_.blocks[block].insts = {};
    }
    return absl::OkStatus();
  }

  void Finish() { builder_.Finish(); }

 private:
  struct NewPhi {
    SlotIndex slot = 0;
    Inst inst;
  };
  struct Input {
    Id phi;
    Id value;
  };
  struct Change {
    BlockIndex block;
    SlotIndex slot;
    Id before;
  };

  void MakePhis(const Function& function) {
    new_phis_.Reset(function.blocks.size(), promotion_.phis().size(), scratch_);
    for (const Promotion::Phi& phi : promotion_.phis()) {
      const uint32_t inputs = module_.blocks[phi.block].predecessors.size();
      builder_.MoveTo(phi.block, 0);
      new_phis_.Add(phi.block - function.blocks.first,
                    {phi.slot, builder_.MakePhi(phi.type, inputs)});
    }
  }

  [[gnu::noinline]] absl::Status LowerBlock(const Function& function, BlockIndex index) {
    block_ = index;
    for (; !history_.empty() && !module_.Dominates(history_.back().block, index);
         history_.pop_back()) {
      current_[history_.back().slot] = history_.back().before;
    }
    Block& block = module_.blocks[index];
    const Indices input =
        std::exchange(block.insts, {static_cast<uint32_t>(module_.insts.size()), 0});
    if (index == function.blocks.first) {
      Begin(input);
    } else {
      new_phis_.ForEach(index - function.blocks.first, [&](const NewPhi& phi) {
        builder_.AppendPhi(phi.inst);
        Set(phi.slot, phi.inst.result);
      });
    }
    InstIndex next = input.first;
    InstIndex phis_end = next;
    for (; module_.insts[next].op == Op::OpPhi || module_.insts[next].Is(Inst::kDebug); ++next) {
      if (module_.insts[next].op != Op::OpPhi) continue;
      FOLDRY_RETURN_IF_ERROR(LowerPhi(module_.insts[next]));
      phis_end = next + 1;
    }
    for (next = input.first; next < input.limit - 1; ++next) {
      const Inst& inst = module_.insts[next];
      if (MayChange(inst)) {
        if (inst.op == Op::OpPhi) {
          if (next < phis_end) continue;
          return Malformed("OpPhi %", inst.result, " is out of place");
        }
        if (LowerAccess(next)) continue;
      }
      Copy(next);
    }
    if (!promotion_.phis().empty()) FeedPhis(function, block);
    // Half of them have only a label, which is neither renamed nor followed to its users.
    if (const Inst& last = module_.insts[next];
        last.op == Op::OpBranch && !last.Is(Inst::kUnknown)) {
      module_.insts.MakeRoom(1);
      module_.insts.push_back(module_.insts[next]);
    } else {
      Copy(next);
    }
    block.insts.limit = module_.insts.size();
    return absl::OkStatus();
  }

  // The variables that stay must come before anything that initialising the others needs.
  void Begin(Indices input) {
    builder_.MoveTo(block_, 0);
    for (const InstIndex index : input) {
      const Inst& inst = module_.insts[index];
      if (!IsVariable(inst) || promotion_.Find(inst.result) != nullptr) continue;
      builder_.MoveTo(block_, inst.line);
      builder_.Append(Inst{inst});
    }
    promotion_.ForEachVariable([&](const Promotion::Variable& variable) {
      if (variable.initializer != 0)
        Store(*promotion_.Find(variable.id), variable.initializer, false);
    });
  }

  absl::Status LowerPhi(Inst phi) {
    const Indices edges = module_.blocks[block_].predecessors;
    if (edges.size() == 0 || phi.size < 2 * edges.size()) {
      return Malformed("OpPhi %", phi.result, " lacks an input");
    }
    for (uint32_t i = 0; i + 1 < phi.size; i += 2) {
      const Def& parent = module_.defs[module_.words[phi.at + i + 1]];
      if (parent.Is(Def::kLabel)) input_of_[parent.index] = {phi.result, module_.words[phi.at + i]};
    }
    phi.size = phi.ids = edges.size();
    for (const EdgeIndex edge : edges) {
      const auto [owner, value] = input_of_[module_.edges[edge].from];
      if (owner != phi.result) return Malformed("OpPhi %", phi.result, " lacks an input");
      module_.words[phi.at + edge - edges.first] = value;
    }
    builder_.AppendPhi(phi);
    return absl::OkStatus();
  }

  void FeedPhis(const Function& function, const Block& block) {
    for (const EdgeIndex edge : module_.EdgesFrom(block)) {
      const BlockIndex target = module_.edges[edge].to;
      const uint32_t input = edge - module_.blocks[target].predecessors.first;
      new_phis_.ForEach(target - function.blocks.first, [&](const NewPhi& phi) {
        module_.words[phi.inst.at + input] = Get(phi.slot, module_.defs[phi.inst.result].type);
      });
    }
  }

  void RenameOperands(const Inst& inst) {
    uint32_t* words = module_.words.data() + inst.at;
    const Id* const value_of = value_of_.data();
    module_.ForEachIdPosition(inst, [&](size_t i) { words[i] = value_of[words[i]]; });
  }

  // A quick test that clears most instructions.
  bool MayChange(const Inst& inst) const {
    if (inst.access == Access::kNone) return inst.op == Op::OpCompositeExtract;
    if (!kAccesses.Has(inst.op)) return true;
    return promotion_.Find(module_.words[inst.at]) != nullptr;
  }

  // Most instructions have a few operands, all ids. A fast path for those saves a seventh of this
  // pass's work.
  [[gnu::always_inline]] void Copy(InstIndex index) {
    const Inst& inst = module_.insts[index];
    if (inst.ids != inst.size || inst.Is(Inst::kDebug)) return CopyAny(index);
    switch (inst.size) {
      case 1:
        return CopyWithIds<1>(index);
      case 2:
        return CopyWithIds<2>(index);
      case 3:
        return CopyWithIds<3>(index);
      default:
        return CopyAny(index);
    }
  }

  template <size_t kCount>
  [[gnu::flatten, gnu::always_inline]] void CopyWithIds(InstIndex index) {
    const Id result = module_.insts[index].result;
    uint32_t* const words = &module_.words[module_.insts[index].at];
    std::array<Id, kCount> operands{};
    for (size_t i = 0; i < kCount; ++i) words[i] = operands[i] = value_of_[words[i]];
    if (const Id earlier = builder_.AddAgain(index, operands)) value_of_[result] = earlier;
  }

  [[gnu::noinline]] void CopyAny(InstIndex index) {
    const Inst inst = module_.insts[index];
    RenameOperands(inst);
    value_of_[inst.result] = builder_.Add(inst);
  }

  // Returns false unless the instruction concerns a promoted variable, or a part of a value.
  [[gnu::noinline]] bool LowerAccess(InstIndex index) {
    const Inst inst = module_.insts[index];
    if (IsVariable(inst)) return true;
    builder_.MoveTo(inst.block, inst.line);
    const uint32_t* words = module_.OperandsOf(inst);
    if (inst.op == Op::OpCopyMemory) return LowerCopy(words[0], words[1]);
    if (const auto* pointer = promotion_.Find(inst.ids != 0 ? words[0] : 0)) {
      if (inst.op == Op::OpLoad) Replace(inst, Load(*pointer));
      if (inst.op == Op::OpStore) Store(*pointer, value_of_[words[1]], true);
      // Its only other uses are access chains, which go with it.
      return true;
    }
    if (inst.op == Op::OpCompositeExtract && !module_.defs[inst.result].Is(Def::kPinned) &&
        !module_.TypeOf(inst.result).refers) {
      value_of_[inst.result] = builder_.Extract(module_.defs[inst.result].type, value_of_[words[0]],
                                                {words + 1, inst.size - 1U}, inst.result);
      return true;
    }
    return inst.is_plain_debug() && inst.size > 3 && words[1] == kDebugDeclare &&
           promotion_.Find(words[3]) != nullptr;
  }

  void Replace(const Inst& load, Id value) {
    if (!module_.defs[load.result].Is(Def::kPinned)) {
      value_of_[load.result] = value;
      return;
    }
    Inst copy = builder_.Make(Op::OpCopyObject, 0, {value}, 1);
    copy.type = load.type;
    copy.result = load.result;
    builder_.Append(copy);
  }

  bool LowerCopy(Id to, Id from) {
    const Promotion::Pointer* target = promotion_.Find(to);
    const Promotion::Pointer* source = promotion_.Find(from);
    if (target == nullptr && source == nullptr) return false;
    const Id value =
        source != nullptr
            ? Load(*source)
            : builder_.Add(builder_.Make(Op::OpLoad, target->type, {value_of_[from]}, 1));
    if (target != nullptr) {
      Store(*target, value, true);
    } else {
      builder_.Append(builder_.Make(Op::OpStore, 0, {value_of_[to], value}, 2));
    }
    return true;
  }

  Id Get(SlotIndex slot, TypeIndex type) {
    return current_[slot] != 0 ? current_[slot] : builder_.Undef(type);
  }

  void Set(SlotIndex slot, Id value) {
    history_.emplace_back(block_, slot, std::exchange(current_[slot], value));
  }

  // NOLINTBEGIN(misc-no-recursion): promotable types are shallow.
  Id Gather(SlotIndex first, TypeIndex type) {
    const Type& aggregate = module_.types[type];
    if (!aggregate.is_aggregate()) return Get(first, type);
    Words parts;
    for (uint32_t i = 0; const std::optional<Part> part = module_.types.PartOf(aggregate, i); ++i) {
      parts.push_back(Gather(first + part->units_before, part->type));
    }
    return builder_.Add(builder_.Make(Op::OpCompositeConstruct, type, parts, parts.size()));
  }

  void Scatter(SlotIndex first, TypeIndex type, Id whole, Words& path) {
    const Type& aggregate = module_.types[type];
    if (!aggregate.is_aggregate()) return Set(first, builder_.Extract(type, whole, path));
    for (uint32_t i = 0; const std::optional<Part> part = module_.types.PartOf(aggregate, i); ++i) {
      path.push_back(i);
      Scatter(first + part->units_before, part->type, whole, path);
      path.pop_back();
    }
  }
  // NOLINTEND(misc-no-recursion)

  Id Load(const Promotion::Pointer& pointer) {
    const Promotion::Variable& variable = promotion_.VariableOf(pointer);
    const absl::Span<const uint32_t> path = promotion_.PathOf(pointer);
    if (!variable.split) {
      const Id whole = Get(variable.first_slot, variable.type);
      return path.empty() ? whole : builder_.Extract(pointer.type, whole, path);
    }
    const Id unit = Gather(variable.first_slot + pointer.units_before, pointer.unit_type);
    return pointer.type == pointer.unit_type ? unit
                                             : builder_.Extract(pointer.type, unit, path.last(1));
  }

  void Store(const Promotion::Pointer& pointer, Id value, bool describe) {
    const Promotion::Variable& variable = promotion_.VariableOf(pointer);
    const SlotIndex slot = variable.first_slot + pointer.units_before;
    if (pointer.type != pointer.unit_type) {
      const Words operands = {value, Get(slot, pointer.unit_type),
                              promotion_.PathOf(pointer).back()};
      value = builder_.Add(builder_.Make(Op::OpCompositeInsert, pointer.unit_type, operands, 2));
    }
    if (variable.split) {
      Words path;
      return Scatter(slot, pointer.unit_type, value, path);
    }
    Set(slot, value);
    if (describe && variable.debug_declare != 0) DescribeValue(variable.debug_declare, value);
  }

  // A debugger follows a promoted variable through a DebugValue at each store.
  void DescribeValue(InstIndex declaration, Id value) {
    const Inst declare = module_.insts[declaration];
    const uint32_t* words = module_.OperandsOf(declare);
    const Words operands = {words[0], kDebugValue, words[2], value, words[4]};
    Inst inst = builder_.Make(Op::OpExtInst, module_.defs[declare.result].type, operands, 1);
    inst.flags = declare.flags;
    module_.word_kinds.resize(module_.words.size());
    std::fill(module_.word_kinds.end() - 3, module_.word_kinds.end(), WordKind::kId);
    builder_.Append(inst);
  }

  Module& module_;
  Arena& scratch_;
  BodyBuilder builder_;
  Promotion promotion_;
  PlainVector<Id> value_of_;     // by the input's id
  PlainVector<Input> input_of_;  // by the block that it comes from

  DenseMultimap<NewPhi> new_phis_;  // by a block's place in its function
  PlainVector<Id> current_;         // by slot
  PlainVector<Change> history_;
  BlockIndex block_ = 0;
};

}  // namespace

absl::StatusOr<Bodies> LowerFunctions(Module& module, Arena& scratch) {
  CallOrder order = OrderFunctions(module, scratch);
  PlainVector<Mark> runs_once(module.functions.size(), scratch);
  for (const EntryPoint& entry : module.entry_points) {
    const Def& def = module.defs[module.insts[module.functions[entry.function].header].result];
    runs_once[entry.function] = order.is_called[entry.function] == 0 && !def.Is(Def::kLinked);
  }
  Bodies bodies{.callees_first = std::move(order.callees_first)};
  bodies.insts.first = module.insts.size();
  Lowering lowering(module, bodies, scratch);
  for (const FunctionIndex function : bodies.callees_first) {
    FOLDRY_RETURN_IF_ERROR(lowering.Lower(module.functions[function], runs_once[function] != 0));
    module.functions[function].limit = module.insts.size();
  }
  bodies.insts.limit = module.insts.size();
  lowering.Finish();
  return bodies;
}

}  // namespace foldry::spirv
