// Writes a function's blocks as their plans say.

#include "absl/container/inlined_vector.h"
#include "core/base/hash_map.h"
#include "core/spirv/writer.h"

namespace foldry::spirv {
namespace {

using OperandList = absl::InlinedVector<uint32_t, 16>;

// They may be written otherwise than they were read, as may all from the barriers on.
constexpr OpSet kRewritten = {Op::OpAccessChain,
                              Op::OpInBoundsAccessChain,
                              Op::OpPtrAccessChain,
                              Op::OpInBoundsPtrAccessChain,
                              Op::OpCopyMemorySized,
                              Op::OpUDiv,
                              Op::OpUMod};

bool MayBeRewritten(Op op) { return op >= Op::OpControlBarrier || kRewritten.Has(op); }

class FunctionWriter {
 public:
  FunctionWriter(const Module& module, const Variant& variant, const Live& live, WordStream& out)
      : module_(module),
        reach_(variant.reach),
        plans_(variant.plans),
        live_(live),
        forbidden_(module, variant.facts, variant.spec_values, variant.analyses.computed_scopes),
        out_(out) {}

  void Run(const Function& function) {
    out_.MoveToLine(module_.insts[function.header].line);
    for (const InstIndex index : Indices{function.header, function.parameters().limit}) {
      out_.Copy(module_.insts[index], module_.insts[index].op);
    }
    for (const BlockIndex index : module_.LayoutOf(function)) {
      const BlockPlan& plan = plans_[index];
      if (plan.is_stub) {
        WriteStub(module_.blocks[index].label, plan.jump);
      } else if (plan.emitted && plan.head == index) {
        WriteRun(index);
      }
    }
    out_.Write(Op::OpFunctionEnd, {});
  }

 private:
  Id LabelOf(BlockIndex block) const { return module_.blocks[plans_[block].head].label; }

  void WriteStub(Id label, BlockIndex jump) {
    out_.Write(Op::OpLabel, {label});
    if (jump != 0) return out_.Write(Op::OpBranch, {LabelOf(jump)});
    out_.Write(Op::OpUnreachable, {});
  }

  // A block and those that are appended to it.
  void WriteRun(BlockIndex head) {
    out_.Write(Op::OpLabel, {module_.blocks[head].label});
    BlockIndex last = head;
    for (;; last = plans_[last].jump) {
      WriteBody(module_.blocks[last]);
      const BlockIndex next = plans_[last].jump;
      if (next == 0 || next == head || plans_[next].head != head) break;
    }
    const Inst& terminator = module_.insts[module_.blocks[last].terminator()];
    out_.MoveToLine(terminator.line);
    const BlockIndex header = plans_[head].keeps_merge ? head : last;
    if (plans_[header].keeps_merge || KeepsHint(header))
      out_.CopyVerbatim(module_.blocks[header].merge_at);
    WriteTerminator(last, terminator);
    out_.ForgetLine();
  }

  // Without structured control flow, a merge instruction is a hint that lasts as long as its
  // blocks.
  bool KeepsHint(BlockIndex index) const {
    const uint32_t at = module_.blocks[index].merge_at;
    if (module_.structured || at == 0) return false;
    const auto stays = [this](Id label) { return plans_[module_.defs[label].index].emitted; };
    const bool is_loop = static_cast<Op>(module_.words[at] & 0xFFFF) == Op::OpLoopMerge;
    return stays(module_.words[at + 1]) &&
           (is_loop ? stays(module_.words[at + 2]) : plans_[index].jump == 0);
  }

  void WriteBody(const Block& block) {
    const Mark* const kept = live_.kept.data();
    const Inst* const insts = module_.insts.data();
    for (const InstIndex index : Indices{block.insts.first, block.terminator()}) {
      if (kept[index] == 0) continue;
      const Inst& inst = insts[index];
      out_.MoveToLine(inst.line);
      if (!MayBeRewritten(inst.op) || !Rewrite(index, inst)) out_.Copy(inst, inst.op);
    }
  }

  // Returns false if the instruction can be copied after all.
  bool Rewrite(InstIndex index, const Inst& inst) {
    if (inst.op == Op::OpPhi) {
      WritePhi(inst);
    } else if (inst.op != Op::OpUDiv && inst.op != Op::OpUMod) {
      if (inst.op == Op::OpAccessChain && !forbidden_.MayHaveNegativeIndex(inst)) return false;
      WriteWithoutForbiddenConstants(inst);
    } else {
      const Id* const reduced = live_.reduced.Find(index);
      if (reduced == nullptr) return false;
      out_.Copy(inst, inst.op == Op::OpUDiv ? Op::OpShiftRightLogical : Op::OpBitwiseAnd)[1] =
          *reduced;
    }
    return true;
  }

  [[gnu::noinline]] void WriteWithoutForbiddenConstants(const Inst& inst) {
    const ForbiddenConstants::Positions positions = forbidden_.In(inst);
    Id copy = out_.next_id;
    for (const uint32_t position : positions) {
      const Id id = module_.words[inst.at + position];
      out_.Write(Op::OpCopyObject, {module_.TypeOf(id).id, out_.next_id++, out_.Replace(id)});
    }
    uint32_t* operands = out_.Copy(inst, inst.op);
    for (const uint32_t position : positions) operands[position] = copy++;
  }

  [[gnu::noinline]] void WritePhi(const Inst& phi) {
    const Indices edges = module_.blocks[phi.block].predecessors;
    const BlockPlan& plan = plans_[phi.block];
    OperandList operands = {phi.type, phi.result};
    for (const EdgeIndex edge : edges) {
      if (reach_.edges[edge] == 0) continue;
      operands.push_back(out_.Replace(module_.words[phi.at + edge - edges.first]));
      operands.push_back(LabelOf(module_.edges[edge].from));
    }
    if (plan.head != phi.block)
      return out_.Write(Op::OpCopyObject, absl::MakeSpan(operands).first(3));
    if (plan.latch != 0) operands.insert(operands.end(), {phi.result, LabelOf(plan.latch)});
    out_.Write(Op::OpPhi, operands);
  }

  void WriteTerminator(BlockIndex index, const Inst& inst) {
    const BlockPlan& plan = plans_[index];
    if (plan.jump != 0) return out_.Write(Op::OpBranch, {LabelOf(plan.jump)});
    if (inst.op == Op::OpSwitch) return WriteSwitch(index, inst);
    uint32_t* operands = out_.Copy(inst, inst.op);
    if (inst.op == Op::OpBranch) operands[0] = module_.words[inst.at];
    if (inst.op != Op::OpBranchConditional) return;
    // A selection that stays with one arm gets a stub for the other.
    Id stub = 0;
    for (uint32_t i = 1; i <= 2; ++i) {
      operands[i] = module_.words[inst.at + i];
      if (plan.only_target != 0 && operands[i] != module_.blocks[plan.only_target].label) {
        operands[i] = stub = out_.next_id++;
      }
    }
    if (stub != 0) WriteStub(stub, 0);
  }

  [[gnu::noinline]] void WriteSwitch(BlockIndex index, const Inst& inst) {
    const BlockIndex only = plans_[index].only_target;
    const Id selector = module_.words[inst.at];
    OperandList operands = {out_.Replace(selector),
                            only != 0 ? LabelOf(only) : Id{module_.words[inst.at + 1]}};
    if (only == 0) {
      HashSet<Id> taken;
      for (const EdgeIndex edge : module_.EdgesFrom(module_.blocks[index])) {
        if (reach_.edges[edge] != 0) taken.insert(module_.blocks[module_.edges[edge].to].label);
      }
      const bool wide = module_.CaseLiteralWords(inst) == 2;
      module_.ForEachCase(inst, [&](uint64_t literal, Id label) {
        if (!taken.contains(label)) return;
        operands.push_back(literal);
        if (wide) operands.push_back(literal >> 32);
        operands.push_back(label);
        if (!taken.contains(operands[1])) operands[1] = label;
      });
    }
    out_.Write(Op::OpSwitch, operands);
  }

  const Module& module_;
  const Reach& reach_;
  const BlockPlans& plans_;
  const Live& live_;
  const ForbiddenConstants forbidden_;
  WordStream& out_;
};

}  // namespace

void WriteFunction(const Module& module, const Variant& variant, const Live& live,
                   const Function& function, WordStream& out) {
  FunctionWriter(module, variant, live, out).Run(function);
}

}  // namespace foldry::spirv
