// Aggressive dead-code elimination. It starts from effects and the interface, and marks what they
// need: operands, the stores that a live load may see, and the branches of the constructs around a
// live instruction. An operand that folded needs only its constant.
//
//   %a = OpIAdd %x %u1            with %b known to be 8:
//   %b = OpIMul %k %u2            =>                        OpStore %out %u8
//   OpStore %out %b

#include "core/spirv/passes/liveness.h"

#include <bit>
#include <span>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "core/base/hash_map.h"
#include "core/spirv/errors.h"
#include "core/spirv/passes/roots.h"

namespace foldry::spirv {
namespace {

// They need more, or less, than their operands.
constexpr OpSet kSpecialNeeds = {Op::OpPhi,       Op::OpBranch,        Op::OpBranchConditional,
                                 Op::OpSwitch,    Op::OpLoad,          Op::OpCopyMemory,
                                 Op::OpUDiv,      Op::OpUMod,          Op::OpFunction,
                                 Op::OpTypeArray, Op::OpSpecConstantOp};

class Marker {
 public:
  Marker(const Module& module, const Analyses& analyses, Variant& variant)
      : module_(module),
        insts_(module.insts.data(), module.insts.size()),
        defs_(module.defs),
        fact_of_(variant.facts.by_id()),
        stale_{module.globals.limit, analyses.bodies.insts.first},
        dependencies_(analyses.dependencies),
        variant_(variant),
        facts_(variant.facts),
        reach_(variant.reach),
        plans_(variant.plans),
        live_{.kept = PlainVector<Mark>(module.insts.size(), variant.scratch),
              .replacement = PlainVector<Id>(module.defs.size(), variant.scratch),
              .constants = ConstantPool(variant.facts.types, &analyses.constants.scalars,
                                        module.defs.size(), variant.scratch)},
        has_effects_(module.functions.size(), variant.scratch),
        is_read_(dependencies_.objects.size(), variant.scratch),
        is_entered_(module.blocks.size(), variant.scratch) {
    queue_.reserve(module.insts.size(), variant.scratch);
    queue_end_ = next_ = queue_.Extend(module.insts.size());
    new_effects_.reserve(module.functions.size(), variant.scratch);
    plans_[0].needed = true;
    for (const InstIndex index : module.id_decorations) {
      id_decorations_[module.words[module.insts[index].at]].push_back(index);
    }
  }

  absl::StatusOr<Live> Run() && {
    for (const InstIndex root : FindRoots(module_, variant_)) {
      const Inst& inst = insts_[root];
      if (defs_[inst.result].Is(Def::kLeaf)) {
        Need(inst.result);
      } else {
        Keep(root);
      }
    }
    for (const BlockIndex block : module_.layout) {
      if (reach_.blocks[block] == 0) continue;
      dependencies_.effects.ForEach(block, [this](InstIndex index) {
        if (!variant_.options.strip_debug || !insts_[index].Is(Inst::kDebug)) KeepEffect(index);
      });
      // It may never end.
      if (plans_[block].repeats) NoteEffectIn(module_.blocks[block].function);
    }
    Drain();
    if (!variant_.options.strip_debug) {
      for (const InstIndex index : dependencies_.debug_insts) KeepIfHarmless(index);
    }
    FOLDRY_RETURN_IF_ERROR(status_);
    return std::move(live_);
  }

 private:
  void Keep(InstIndex index) {
    if (std::exchange(live_.kept[index], 1) == 0) *queue_end_++ = index;
  }

  void KeepEffect(InstIndex index) {
    Keep(index);
    NoteEffectIn(module_.blocks[insts_[index].block].function);
  }

  void NoteEffectIn(FunctionIndex function) {
    if (std::exchange(has_effects_[function], 1) == 0) new_effects_.push_back(function);
  }

  void Drain() {
    while (next_ != queue_end_ || !new_effects_.empty() || !live_.constants.borrowed.empty()) {
      ProcessQueue();
      for (const Id id : live_.constants.borrowed) Need(id);
      live_.constants.borrowed.clear();
      while (!new_effects_.empty()) {
        const FunctionIndex function = new_effects_.back();
        new_effects_.pop_back();
        dependencies_.calls.ForEach(function, [this](InstIndex call) {
          if (reach_.blocks[insts_[call].block] != 0) KeepEffect(call);
        });
      }
    }
  }

  // Whether an instruction can be written.
  bool IsAvailable(InstIndex index) const {
    const BlockIndex block = insts_[index].block;
    return reach_.blocks[block] != 0 && (!stale_.Has(index) || block == 0);
  }

  bool BecomesConstant(Id id) const {
    return fact_of_[id].is_constant() && defs_[id].Is(Def::kLocal) &&
           !facts_.TypeOf(id).storage_only;
  }

  // The end of the chain of values that stand for `id`.
  Id Follow(Id id) const {
    while (live_.replacement[id] == 0 && fact_of_[id].same_as != 0) id = fact_of_[id].same_as;
    return id;
  }

  void Need(Id id) {
    if (live_.replacement[id] != 0) return;
    // Nearly half of the globals are done with here, and so skip the queue.
    if (const Def& leaf = defs_[id]; leaf.Is(Def::kLeaf)) {
      live_.replacement[id] = id;
      live_.kept[leaf.index] = 1;
      id = insts_[leaf.index].type;
      if (live_.replacement[id] == id) return;
    }
    const Def& def = defs_[id];
    // A value outside functions stands for itself.
    if (def.Is(Def::kLocal) ? fact_of_[id].same_as != 0 || fact_of_[id].is_constant()
                            : def.Is(Def::kLabel) || id == 0) {
      return Resolve(id);
    }
    live_.replacement[id] = id;
    Keep(def.index);
  }

  [[gnu::noinline]] void Resolve(Id id) {
    const Id last = Follow(id);
    Id& result = live_.replacement[last];
    if (result == 0) {
      const Def& def = defs_[last];
      result = last;
      if (BecomesConstant(last)) {
        result = Constant(def.type, LeavesOf(facts_, last));
      } else if (!def.Is(Def::kLabel) && last != 0) {
        Keep(def.index);
      }
    }
    for (; id != last; id = fact_of_[id].same_as) live_.replacement[id] = result;
  }

  Id Constant(TypeIndex type, const Range* leaves) {
    Keep(defs_[facts_.types[type].id].index);
    return live_.constants.Get(type, leaves);
  }

  void NeedConstruct(BlockIndex header) {
    for (; !plans_[header].needed; header = module_.blocks[header].parent) {
      plans_[header].needed = true;
      Keep(module_.blocks[header].terminator());
    }
  }

  void NeedTerminator(BlockIndex index) {
    const Block& block = module_.blocks[index];
    NeedConstruct(block.merge != 0 ? index : block.parent);
  }

  [[gnu::noinline]] void ProcessQueue() {
    // Locals stay in registers, where each member would be loaded again after every call.
    const Inst* const insts = insts_.data();
    const Id* const replacement = live_.replacement.data();
    const Mark* const is_entered = is_entered_.data();
    const Indices stale = stale_;
    const bool has_id_decorations = !id_decorations_.empty();
    const uint32_t* const words = module_.words.data();
    for (const InstIndex* next = next_; next != queue_end_; ++next) {
      const InstIndex index = *next;
      const Inst& inst = insts[index];
      if ((is_entered[inst.block] == 0 || stale.Has(index)) && !Enter(index)) continue;
      if (replacement[inst.type] != inst.type) Need(inst.type);
      if (inst.Is(Inst::kUnknown) || has_id_decorations) KeepHiddenOperands(inst);
      if (kSpecialNeeds.Has(inst.op) && !NeedsOperands(index, inst)) continue;
      module_.ForEachIdPosition(inst, [&](size_t i) {
        if (const Id id = words[inst.at + i]; replacement[id] == 0) Need(id);
      });
    }
    next_ = queue_end_;
  }

  // Keeps the constructs around an instruction. Returns false if it cannot be written.
  [[gnu::noinline]] bool Enter(InstIndex index) {
    const Inst& inst = insts_[index];
    if (!IsAvailable(index)) return Refuse(inst);
    is_entered_[inst.block] = 1;
    NeedConstruct(module_.blocks[inst.block].parent);
    return true;
  }

  [[gnu::cold, gnu::noinline]] bool Refuse(const Inst& inst) {
    status_.Update(Malformed("id %", inst.result, " is used where its definition has not run"));
    return false;
  }

  // Sees to an instruction's special needs, and returns whether it needs all its operands too.
  bool NeedsOperands(InstIndex index, const Inst& inst) {
    const uint32_t* words = module_.OperandsOf(inst);
    switch (inst.op) {
      case Op::OpPhi:
        ProcessPhi(inst);
        return false;
      case Op::OpLoad:
      case Op::OpCopyMemory:
        NoteRead(dependencies_.object_of[words[inst.op == Op::OpLoad ? 0 : 1]]);
        return true;
      case Op::OpUDiv:
      case Op::OpUMod:
        if (!Reduce(index, inst)) return true;
        Need(words[0]);
        return false;
      case Op::OpFunction:
        ProcessFunction(module_.functions[module_.blocks[inst.block].function]);
        return true;
      case Op::OpSpecConstantOp:
        return !fact_of_[inst.result].is_constant();
      case Op::OpTypeArray:
        CheckLength(words[1]);
        return true;
      default:
        if (StillChooses(inst.block)) Need(words[0]);
        return false;
    }
  }

  bool StillChooses(BlockIndex index) const {
    const Block& block = module_.blocks[index];
    const bool stays_selection =
        block.merge != 0 && block.continue_target == 0 && !plans_[index].dissolved;
    return plans_[index].only_target == 0 || stays_selection;
  }

  void ProcessPhi(const Inst& phi) {
    const Indices edges = module_.blocks[phi.block].predecessors;
    for (const EdgeIndex edge : edges) {
      if (reach_.edges[edge] == 0) continue;
      Need(module_.words[phi.at + edge - edges.first]);
      NeedTerminator(module_.edges[edge].from);
    }
  }

  [[gnu::noinline]] void ProcessFunction(const Function& function) {
    for (const InstIndex parameter : function.parameters()) Keep(parameter);
    for (const BlockIndex index : module_.LayoutOf(function)) {
      const Block& block = module_.blocks[index];
      if (reach_.blocks[index] == 0 || (!block.steers && reach_.blocks[block.merge] != 0)) continue;
      NeedTerminator(index);
      Keep(block.terminator());
    }
  }

  void NoteRead(ObjectIndex index) {
    if (std::exchange(is_read_[index], 1) == 0) KeepStores(index);
  }

  [[gnu::noinline]] void KeepStores(ObjectIndex index) {
    const Object& object = dependencies_.objects[index];
    dependencies_.stores.ForEach(index, [&](InstIndex store) {
      if (reach_.blocks[insts_[store].block] == 0) return;
      if (object.is_local && !object.shared) return Keep(store);
      KeepEffect(store);
    });
  }

  [[gnu::noinline]] bool Reduce(InstIndex index, const Inst& inst) {
    const Id divisor = module_.words[inst.at + 1];
    const Type& type = facts_.TypeOf(divisor);
    if (!fact_of_[divisor].is_constant() || type.lanes() == 0 || type.storage_only ||
        inst.block == 0 || inst.Is(Inst::kUnknown) || defs_[inst.result].Is(Def::kOpaque)) {
      return false;
    }
    absl::InlinedVector<Range, 4> lanes;
    for (uint32_t i = 0; i < type.lanes(); ++i) {
      const uint64_t bits = facts_.LeafOf(divisor, i).first;
      if (!std::has_single_bit(bits)) return false;
      lanes.push_back(Range::Exactly(inst.op == Op::OpUDiv ? std::countr_zero(bits) : bits - 1));
    }
    live_.reduced[index] = Constant(defs_[divisor].type, lanes.data());
    return true;
  }

  [[gnu::noinline]] void CheckLength(Id length) {
    if (!facts_.IsIndex(length)) return;
    const scalar::Type type = facts_.TypeOf(length).scalar;
    const uint64_t bits = fact_of_[length].range.first;
    const bool negative = type.kind == scalar::Kind::kSigned && type.SignExtend(bits) < 0;
    if (bits != 0 && !negative) return;
    if (!defs_[length].Is(Def::kSpecial))
      return status_.Update(Malformed("an array has no elements"));
    status_.Update(Invalid("an array that the code uses has length ", type.SignExtend(bits),
                           DescribeInputs(module_, variant_.spec_values, {length}),
                           "; give values that make it at least 1"));
  }

  // What an instruction may refer to must stay under its own id, even if its value has folded.
  [[gnu::cold, gnu::noinline]] void KeepHiddenOperands(const Inst& inst) {
    module_.ForEachMaybeId(inst, [&](Id id) {
      const Def& def = defs_[id];
      const bool elsewhere =
          def.Is(Def::kLocal) &&
          module_.blocks[module_.InstOf(id).block].function != module_.blocks[inst.block].function;
      if (!def.Is(Def::kLabel) && !elsewhere && IsAvailable(def.index)) Keep(def.index);
    });
    if (const auto* const found = id_decorations_.Find(inst.result)) {
      for (const InstIndex decoration : *found) Keep(decoration);
    }
  }

  // Debug information in a function stays if it keeps no code alive.
  void KeepIfHarmless(InstIndex index) {
    const Inst& inst = insts_[index];
    const Block& block = module_.blocks[inst.block];
    bool harmless = reach_.blocks[inst.block] != 0 && plans_[block.parent].needed &&
                    live_.kept[module_.functions[block.function].header] != 0;
    module_.ForEachId(inst, [&](Id id) {
      const Id last = Follow(id);
      const Def& def = defs_[last];
      harmless &= !def.Is(Def::kLocal | Def::kFunction) || live_.replacement[last] != 0 ||
                  live_.kept[def.index] != 0 || BecomesConstant(last);
    });
    if (!harmless) return;
    Keep(index);
    Drain();
  }

  const Module& module_;
  // The module's and the facts' own tables, one step nearer.
  const std::span<const Inst> insts_;
  const std::span<const Def> defs_;
  const std::span<const Fact> fact_of_;
  const Indices stale_;  // the input's bodies, and what follows its functions
  const Dependencies& dependencies_;
  const Variant& variant_;
  const Facts& facts_;
  const Reach& reach_;
  BlockPlans& plans_;
  Live live_;
  PlainVector<Mark> has_effects_;  // by function
  PlainVector<Mark> is_read_;      // by object
  PlainVector<Mark> is_entered_;   // by block: something in it is live
  // First in, first out, so that the processor can fetch the next instruction's tables early.
  PlainVector<InstIndex> queue_;
  InstIndex* next_;
  InstIndex* queue_end_;
  PlainVector<FunctionIndex> new_effects_;
  HashMap<Id, std::vector<InstIndex>> id_decorations_;
  absl::Status status_;
};

}  // namespace

absl::StatusOr<Live> MarkLive(const Module& module, Variant& variant) {
  return Marker(module, variant.analyses, variant).Run();
}

}  // namespace foldry::spirv
