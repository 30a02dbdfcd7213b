// Sparse conditional constant propagation, after Wegman and Zadeck, extended to integer ranges,
// calls and tracked memory. A block counts as unreachable until a branch that may be taken leads to
// it, so the inputs of a phi from dead arms never spoil its value.
//
//   %c = OpULessThan %id %u64       with %id in 0..31:    %c is true
//   if (%c) { ... } else { ... }    =>                    the second arm is unreachable
//   %p = OpPhi %u1 %u2                                    %p is 1

#include "core/spirv/passes/propagate.h"

#include <utility>

#include "core/base/hash_map.h"
#include "core/base/index_queue.h"
#include "core/spirv/passes/evaluate.h"
#include "core/spirv/passes/exposure.h"
#include "core/spirv/passes/memory.h"

namespace foldry::spirv {
namespace {

// A value that changes this often is given up on, which bounds the work by the number of uses.
constexpr uint8_t kMostVisits = 6;
constexpr int kMostExposureRounds = 8;
constexpr uint32_t kNeedsCare = Def::kPinned | Def::kOpaque | Def::kRelaxed;

// Instructions are taken lowest first: definitions before uses, a loop before what follows it, and
// a callee before the rest of its caller. So no instruction waits for an operand, and only a value
// that changes after its first visit has users to tell.
class Propagator {
 public:
  Propagator(const Module& module, const Bodies& bodies, const Dependencies& dependencies,
             Facts& facts, Arena& scratch)
      : module_(module),
        bodies_(bodies),
        dependencies_(dependencies),
        facts_(facts),
        memory_(module, dependencies, facts, scratch),
        pending_(module.insts.size(), scratch),
        reach_{PlainVector<Mark>(module.blocks.size(), scratch),
               PlainVector<Mark>(module.edges.size(), scratch)} {
    reach_.blocks[0] = 1;
  }

  Reach Run(const EntryPoints& entries, const InstSet& stale_reflection) && {
    for (const InstIndex index : module_.variables) {
      const Inst& variable = module_.insts[index];
      if (dependencies_.object_of[variable.result] != 0 && facts_[variable.result].is_unknown())
        facts_[variable.result] = memory_.Declare(variable);
    }
    for (const EntryPoint* entry : entries) Enter(entry->function);
    for (const FunctionReference& reference : dependencies_.referenced_by_globals) {
      if (!stale_reflection.contains(reference.from)) Enter(reference.function);
    }
    for (const FunctionIndex function : bodies_.callees_first) {
      const Id id = module_.insts[module_.functions[function].header].result;
      if (module_.defs[id].Is(Def::kLinked)) Enter(function);
    }
    for (int round = 0;; ++round) {
      Drain();
      if (memory_.assumption_count() == 0) break;
      if (round < kMostExposureRounds) {
        for (const uint32_t cell : FindExposedCells(module_, bodies_, reach_, memory_))
          memory_.Withdraw(cell);
      } else {
        for (const uint32_t cell : Indices{0, memory_.assumption_count()}) memory_.Withdraw(cell);
      }
      if (memory_.changed.empty()) break;
      RevisitLoads();
    }
    return std::move(reach_);
  }

 private:
  bool EnterBlock(BlockIndex index) {
    if (std::exchange(reach_.blocks[index], 1) != 0) return false;
    pending_.AddRange(module_.blocks[index].insts.first, module_.blocks[index].insts.limit);
    return true;
  }

  bool Enter(FunctionIndex function) {
    return EnterBlock(module_.functions[function].blocks.first);
  }

  void Follow(EdgeIndex edge) {
    if (std::exchange(reach_.edges[edge], 1) != 0) return;
    const BlockIndex target = module_.edges[edge].to;
    if (EnterBlock(target)) return;
    for (InstIndex i = module_.blocks[target].insts.first; module_.insts[i].op == Op::OpPhi; ++i) {
      pending_.Add(i);
    }
  }

  void Revisit(InstIndex index) {
    if (reach_.blocks[module_.insts[index].block] != 0) pending_.Add(index);
  }

  void RevisitUsers(Id id) {
    bodies_.users.ForEach(id, [this](InstIndex user) { Revisit(user); });
  }

  void RevisitLoads() {
    for (const ObjectIndex object : memory_.changed) {
      dependencies_.loads.ForEach(object, [this](InstIndex load) { Revisit(load); });
    }
    memory_.changed.clear();
  }

  [[gnu::noinline]] void Drain() {
    const Inst* const insts = module_.insts.data();
    for (uint32_t index = 0; pending_.Take(index);) {
      const Inst& inst = insts[index];
      if (inst.flags == 0 && inst.access == Access::kNone && inst.op != Op::OpPhi) {
        if (inst.op == Op::OpCompositeExtract && StaysUnknown(inst)) continue;
        Update(index, inst, Evaluate(module_, facts_, inst));
      } else {
        Visit(index, inst);
      }
    }
  }

  void Visit(InstIndex index, const Inst& inst) {
    const uint32_t* words = module_.OperandsOf(inst);
    if (inst.Is(Inst::kUnknown | Inst::kOrdered | Inst::kTakesFunction)) [[unlikely]] {
      return VisitOpaque(index, inst);
    }
    switch (inst.op) {
      case Op::OpPhi:
        return Update(index, inst, EvaluatePhi(inst));
      case Op::OpVariable:
        Update(index, inst, memory_.Declare(inst));
        return RevisitLoads();
      case Op::OpAccessChain:
        if (StaysUnknown(inst)) return;
        return Update(index, inst, EvaluateComposite(module_, facts_, inst));
      case Op::OpLoad:
        if (StaysUnknown(inst)) return;
        return Update(index, inst, memory_.Load(words[0], module_.defs[inst.result].type));
      case Op::OpStore:
        return Store(words[0], module_.defs[words[1]].type, facts_[words[1]]);
      case Op::OpCopyMemory: {
        // One of the two pointers may be untyped.
        const TypeIndex source = facts_.TypeOf(words[1]).element;
        const TypeIndex type = source != 0 ? source : facts_.TypeOf(words[0]).element;
        return Store(words[0], type, memory_.Load(words[1], type));
      }
      case Op::OpFunctionCall:
        return VisitCall(index, inst);
      case Op::OpReturnValue:
        Feed(module_.insts[module_.functions[module_.blocks[inst.block].function].header].result,
             words[0]);
        return;
      case Op::OpBranch:
      case Op::OpBranchConditional:
      case Op::OpSwitch:
        return VisitBranch(inst);
      default:
        if (inst.result != 0) Update(index, inst, Evaluate(module_, facts_, inst));
    }
  }

  // Most accesses are to buffers, and most extractions from values, of which nothing is ever known.
  bool StaysUnknown(const Inst& access) {
    Fact& fact = facts_[access.result];
    if (!facts_[module_.words[access.at]].is_unknown() || fact.visits != 0) return false;
    fact.visits = 1;
    return true;
  }

  [[gnu::noinline]] void VisitOpaque(InstIndex index, const Inst& inst) {
    const auto enter = [this](Id id) {
      if (const FunctionIndex function = module_.FunctionOf(id); function != 0) Enter(function);
    };
    module_.ForEachId(inst, enter);
    module_.ForEachMaybeId(inst, enter);
    if (inst.op == Op::OpCopyMemory) Store(module_.words[inst.at], 0, {});
    const Block& block = module_.blocks[inst.block];
    if (index != block.terminator()) return;
    for (const EdgeIndex edge : module_.EdgesFrom(block)) Follow(edge);
  }

  void Store(Id pointer, TypeIndex type, const Fact& value) {
    if (!dependencies_.objects[dependencies_.object_of[pointer]].tracked) return;
    memory_.Store(pointer, type, value);
    RevisitLoads();
  }

  // Most facts are the first for their id, and neither name another id nor need a decoration's
  // care.
  [[gnu::always_inline]] void Update(InstIndex index, const Inst& inst, Fact&& fact) {
    Fact& current = facts_[inst.result];
    if (current.visits != 0 || fact.same_as != 0 || module_.defs[inst.result].Is(kNeedsCare)) {
      return UpdateWithCare(index, inst, fact);
    }
    SetFirst(current, fact);
  }

  // Field by field: a wide load of what was just stored in pieces would stall.
  static void SetFirst(Fact& current, const Fact& fact) {
    current.known = fact.known;
    if (!fact.is_unknown()) current.range = {fact.range.first, fact.range.last};
    current.base = fact.base;
    current.offset = fact.offset;
    current.same_as = fact.same_as;
    current.visits = 1;
  }

  [[gnu::noinline]] void UpdateWithCare(InstIndex index, const Inst& inst, Fact& fact) {
    const Def& def = module_.defs[inst.result];
    // What is left to run at a relaxed precision may leave its range.
    if (def.Is(Def::kOpaque) || (def.Is(Def::kRelaxed) && !fact.is_constant())) {
      fact = {.same_as = fact.same_as};
    }
    if (def.Is(Def::kPinned)) fact = {.range = fact.range, .known = fact.known};
    // Replacing only by earlier values rules out cycles.
    if (fact.same_as != 0 && module_.defs[fact.same_as].Is(Def::kLocal) &&
        module_.defs[fact.same_as].index >= index) {
      fact.same_as = 0;
    }
    Fact& current = facts_[inst.result];
    if (current.visits == 0) return SetFirst(current, fact);
    const Type& type = facts_.types[def.type];
    current.same_as = fact.same_as;
    if (facts_.Agree(type, current, fact)) return;
    fact.visits = current.visits + 1;
    // A range that goes round a loop would grow a step at a time.
    if (fact.visits >= kMostVisits ||
        (inst.op == Op::OpPhi && module_.blocks[inst.block].reentered)) {
      fact = {.same_as = fact.same_as, .visits = kMostVisits};
      if (facts_.Agree(type, current, fact)) return;
    }
    current = fact;
    RevisitUsers(inst.result);
  }

  // Joins an argument into its parameter, or a returned value into its function's id.
  bool Feed(Id id, Id source) {
    const Def& def = module_.defs[id];
    const Type& type = facts_.types[def.type];
    Fact& current = facts_[id];
    Fact fact;
    if (module_.defs[source].type == def.type && current.visits < kMostVisits &&
        !def.Is(Def::kOpaque)) {
      fact = facts_.Join(type, current.visits == 0 ? facts_[source] : current, facts_[source]);
    }
    if (def.Is(Def::kRelaxed) && !fact.is_constant()) fact = {};
    if (current.visits != 0 && facts_.Agree(type, current, fact)) return false;
    fact.visits = current.visits + 1;
    current = fact;
    RevisitUsers(id);
    return true;
  }

  [[gnu::noinline]] void VisitCall(InstIndex index, const Inst& call) {
    const uint32_t* words = module_.OperandsOf(call);
    const FunctionIndex function = module_.FunctionOf(words[0]);
    const Function& callee = module_.functions[function];
    bool woke = function != 0 && Enter(function);
    if (function == 0 || callee.open) return;
    for (uint32_t i = 1; i <= callee.parameter_count; ++i) {
      woke |= Feed(module_.insts[callee.header + i].result, i < call.size ? words[i] : 0);
    }
    if (woke) return pending_.Add(index);
    const bool fits = module_.defs[words[0]].type == module_.defs[call.result].type;
    Update(index, call, fits ? Fact{facts_[words[0]]} : Fact{});
  }

  [[gnu::noinline]] Fact EvaluatePhi(const Inst& phi) {
    const TypeIndex type = module_.defs[phi.result].type;
    const uint32_t* inputs = module_.OperandsOf(phi);
    const Mark* taken = reach_.edges.data() + module_.blocks[phi.block].predecessors.first;
    Fact joined;
    Id first = 0;
    Id undef = 0;
    bool one_id = true;
    bool one_value = true;
    for (uint32_t i = 0; i < phi.size; ++i) {
      if (taken[i] == 0) continue;
      const Id input = inputs[i];
      const Id original = facts_.OriginalOf(input);
      if (module_.defs[input].type != type) return {};
      if (original == phi.result || input == phi.result) continue;
      if (module_.defs[original].Is(Def::kUndef)) {
        undef = input;
        continue;
      }
      if (first == 0) {
        first = input;
        joined = {.range = facts_[input].range, .known = facts_[input].known};
        continue;
      }
      if (!joined.is_unknown()) joined = facts_.Join(facts_.types[type], joined, facts_[input]);
      one_id &= input == first;
      one_value &= original == facts_.OriginalOf(first);
    }
    if (first == 0)
      return undef != 0 ? CopyOf(module_, facts_, phi, facts_.OriginalOf(undef)) : Fact{};
    const Id source = one_id ? first : one_value ? facts_.OriginalOf(first) : Id{};
    if (source != 0 && (undef == 0 || MayStandForUndef(phi, source))) {
      const Fact copy = CopyOf(module_, facts_, phi, source);
      if (copy.same_as != 0 && one_id) return copy;
      if (copy.same_as != 0)
        return {.range = joined.range, .base = source, .same_as = source, .known = joined.known};
    }
    // A phi that stays may really give any value for its undefined input.
    return undef == 0 || joined.is_constant() ? joined : Fact{};
  }

  bool MayStandForUndef(const Inst& phi, Id value) const {
    const BlockIndex block = module_.InstOf(value).block;
    return !module_.defs[phi.result].Is(Def::kPinned) &&
           (block == 0 || (block != phi.block && module_.Dominates(block, phi.block)));
  }

  // A loop that passes its only test goes round, so its counters will change. Giving up on them now
  // saves evaluating the body for their first values. It would be sound for any phi.
  void WidenCounters(BlockIndex test, EdgeIndex exit) {
    const Block& block = module_.blocks[test];
    const Block& loop = block.continue_target != 0 ? block : module_.blocks[block.parent];
    if (loop.continue_target == 0 || module_.edges[exit].to != loop.merge ||
        module_.blocks[loop.merge].predecessors.size() != 1 || loop.predecessors.size() != 2) {
      return;
    }
    for (InstIndex i = loop.insts.first; module_.insts[i].op == Op::OpPhi; ++i) {
      const Inst& phi = module_.insts[i];
      const Inst& next = module_.InstOf(module_.words[phi.at + 1]);
      if (next.op != Op::OpIAdd || module_.words[next.at] != phi.result) continue;
      const Fact& step = facts_[module_.words[next.at + 1]];
      if (step.is_constant() && step.range.first != 0) Update(i, phi, {});
    }
  }

  void VisitBranch(const Inst& inst) {
    const Block& block = module_.blocks[inst.block];
    const absl::Span<const EdgeIndex> edges = module_.EdgesFrom(block);
    const Id selector = module_.words[inst.at];
    if (edges.size() == 1 || block.rigid || facts_[selector].is_unknown() ||
        facts_.TypeOf(selector).shape != Shape::kScalar) {
      for (const EdgeIndex edge : edges) Follow(edge);
      return;
    }
    const scalar::Type type = facts_.TypeOf(selector).scalar;
    const Range range = facts_[selector].range;
    if (inst.op == Op::OpBranchConditional) {
      if (range != Range::Exactly(0)) Follow(edges[0]);
      if (range.Contains(type, 0)) Follow(edges[1]);
      if (range == Range::Exactly(1)) WidenCounters(inst.block, edges[1]);
      return;
    }
    FollowCases(inst, type, range);
  }

  [[gnu::noinline]] void FollowCases(const Inst& inst, scalar::Type type, Range range) {
    HashSet<Id> labels;
    module_.ForEachCase(inst, [&](uint64_t literal, Id label) {
      if (range.Contains(type, literal & type.mask())) labels.insert(label);
    });
    if (labels.empty() || !range.is_constant()) labels.insert(module_.words[inst.at + 1]);
    for (const EdgeIndex edge : module_.EdgesFrom(module_.blocks[inst.block])) {
      if (labels.contains(module_.blocks[module_.edges[edge].to].label)) Follow(edge);
    }
  }

  const Module& module_;
  const Bodies& bodies_;
  const Dependencies& dependencies_;
  Facts& facts_;
  Memory memory_;
  IndexQueue pending_;
  Reach reach_;
};

}  // namespace

Reach Propagate(const Module& module, const Bodies& bodies, const Dependencies& dependencies,
                const EntryPoints& entries, const InstSet& stale_reflection, Facts& facts,
                Arena& scratch) {
  return Propagator(module, bodies, dependencies, facts, scratch).Run(entries, stale_reflection);
}

}  // namespace foldry::spirv
