#include "core/spirv/writer.h"

#include <algorithm>
#include <span>

#include "core/base/status.h"
#include "core/spirv/header.h"

namespace foldry::spirv {
namespace {

class GlobalWriter {
 public:
  GlobalWriter(const Module& module, const Variant& variant, const Live& live, WordStream& out)
      : module_(module),
        variant_(variant),
        live_(live),
        out_(out),
        is_open_(module.globals.limit, variant.scratch) {
    scratch_.reserve(64, variant.scratch);
    for (const SpecValue& value : variant.spec_values) is_open_[value.inst] = value.open ? 1 : 0;
    if (module.has_groups) OpenGroups();
  }

  void Run() {
    const Inst* const insts = module_.insts.data();
    for (const InstIndex index : module_.globals) {
      const Inst& inst = insts[index];
      if (inst.result == 0) {
        WriteStatement(index, inst);
      } else if (live_.kept[index] != 0) {
        WriteDeclaration(index, inst);
      }
    }
    EndRun();
    out_.MoveToLine(0);
    for (const InstIndex index : module_.added_undefs) {
      if (live_.kept[index] != 0) out_.Copy(module_.insts[index], Op::OpUndef);
    }
    out_.Append(live_.constants.words);
  }

 private:
  // A group that gives an open constant its SpecId must keep that decoration.
  void OpenGroups() {
    for (const InstIndex index : module_.statements) {
      const Inst& inst = module_.insts[index];
      if (inst.op != Op::OpGroupDecorate) continue;
      const Id group = module_.words[inst.at];
      if (!module_.globals.Has(module_.defs[group].index)) continue;
      module_.ForEachId(inst, [&](Id id) {
        if (IsOpen(id)) is_open_[module_.defs[group].index] = 1;
      });
    }
  }

  // Most globals are written as they were read, and neighbours among those in one piece.
  void AddToRun(const Inst& inst, uint32_t fixed_words) {
    const uint32_t at = inst.at - fixed_words;
    if (at != run_.limit) {
      EndRun();
      run_.first = at;
    }
    run_.limit = inst.at + inst.size;
  }

  void EndRun() {
    out_.Append({module_.words.data() + run_.first, run_.size()});
    run_ = {};
  }

  bool Stays(Id id) const {
    const Def& def = module_.defs[id];
    if (!def.Is(Def::kLabel)) return live_.kept[def.index] != 0;
    const BlockPlan& plan = variant_.plans[def.index];
    return plan.is_stub || (plan.emitted && plan.head == def.index);
  }

  bool IsOpen(Id id) const {
    const Def& def = module_.defs[id];
    return !def.Is(Def::kLabel) && module_.globals.Has(def.index) && is_open_[def.index] != 0;
  }

  bool KeepsAnnotation(const Inst& inst) const {
    const uint32_t* words = module_.OperandsOf(inst);
    if (!Stays(words[0])) return false;
    if (inst.op == Op::OpName || inst.op == Op::OpMemberName) return !variant_.options.strip_debug;
    return inst.op != Op::OpDecorate || spv::Decoration{words[1]} != spv::Decoration::SpecId ||
           IsOpen(words[0]);
  }

  void WriteStatement(InstIndex index, const Inst& inst) {
    bool stays = live_.kept[index] != 0;
    if (inst.family == Family::kAnnotation) {
      stays = KeepsAnnotation(inst);
    } else if (inst.op == Op::OpTypeForwardPointer) {
      stays = Stays(module_.words[inst.at]);
    } else if (inst.op == Op::OpGroupDecorate || inst.op == Op::OpGroupMemberDecorate) {
      WriteList(inst, 1, inst.op == Op::OpGroupDecorate ? 1 : 2);
    } else if (inst.op == Op::OpEntryPoint && !inst.Is(Inst::kUnknown)) {
      const EntryPoints& entries = variant_.entries;
      if (next_entry_ < entries.size() && entries[next_entry_]->inst == index) {
        WriteList(inst, entries[next_entry_++]->first_interface, 1);
      }
    } else if (inst.op == Op::OpEntryPoint && stays) {
      ++next_entry_;
    }
    if (stays) AddToRun(inst, 1);
  }

  // Writes an instruction that ends in a list, without the items whose ids are gone.
  [[gnu::noinline]] void WriteList(const Inst& inst, uint32_t first, uint32_t item_size) {
    EndRun();
    const uint32_t* words = module_.OperandsOf(inst);
    scratch_.clear();
    scratch_.Append(std::span(words, first));
    for (uint32_t i = first; i + item_size <= inst.size; i += item_size) {
      if (Stays(words[i])) scratch_.Append(std::span(words + i, item_size));
    }
    if (inst.op == Op::OpEntryPoint || scratch_.size() > first) out_.Write(inst.op, scratch_);
  }

  void WriteDeclaration(InstIndex index, const Inst& inst) {
    if (out_.Leaves(inst.line)) {
      EndRun();
      out_.MoveToLine(inst.line);
    }
    const Def& def = module_.defs[inst.result];
    if (def.Is(Def::kSpecial) && !def.Is(Def::kType)) return WriteSpecial(index, inst);
    // No global is replaced by another.
    AddToRun(inst, inst.type != 0 ? 3 : 2);
  }

  [[gnu::noinline]] void WriteSpecial(InstIndex index, const Inst& inst) {
    EndRun();
    const SpecValues& values = variant_.spec_values;
    while (next_value_ < values.size() && values[next_value_].inst < index) ++next_value_;
    if (next_value_ < values.size() && values[next_value_].inst == index) {
      return WriteScalar(inst.result, values[next_value_].bits, values[next_value_].open);
    }
    if (inst.op == Op::OpSpecConstantOp && variant_.facts[inst.result].is_constant()) {
      if (!variant_.facts.TypeOf(inst.result).is_composite()) {
        return WriteScalar(inst.result, variant_.facts[inst.result].range.first, false);
      }
      // Its parts must come before it, so the module's own constants cannot serve.
      ConstantPool pool(variant_.facts.types, nullptr, out_.next_id, variant_.scratch);
      pool.Declare(inst.result, module_.defs[inst.result].type,
                   LeavesOf(variant_.facts, inst.result));
      out_.next_id = pool.next_id();
      return out_.Append(pool.words);
    }
    const bool replicates = inst.op == kOpSpecConstantCompositeReplicate;
    const bool is_composite = replicates || inst.op == Op::OpSpecConstantComposite;
    const bool is_plain = inst.op == Op::OpConstantComposite || inst.op == Op::OpConstantNull ||
                          inst.op == Op::OpUndef || inst.op == kOpConstantCompositeReplicate;
    bool open = !(is_composite || is_plain) || inst.Is(Inst::kUnknown);
    module_.ForEachId(inst,
                      [&](Id id) { open |= IsOpen(id) || module_.InstOf(id).Is(Inst::kUnknown); });
    is_open_[index] = open ? 1 : 0;
    const bool freezes = !open && is_composite;
    const Op frozen = replicates ? kOpConstantCompositeReplicate : Op::OpConstantComposite;
    out_.Copy(inst, freezes ? frozen : inst.op);
  }

  void WriteScalar(Id id, uint64_t bits, bool open) {
    scratch_.clear();
    SpellScalar(variant_.facts.TypeOf(id), id, bits, open, scratch_);
    out_.Append(scratch_);
  }

  const Module& module_;
  const Variant& variant_;
  const Live& live_;
  WordStream& out_;
  PlainVector<Mark> is_open_;  // by instruction: it is still a specialisation constant
  PlainVector<uint32_t> scratch_;
  Indices run_;  // in Module::words
  size_t next_entry_ = 0;
  size_t next_value_ = 0;
};

}  // namespace

absl::StatusOr<Written> WriteModule(const Module& module, const Variant& variant,
                                    const Live& live) {
  WordStream out(module, live.replacement, live.constants.next_id(), !variant.options.strip_debug);
  out.Append({module.words.data(), kHeaderWords});
  GlobalWriter(module, variant, live, out).Run();
  out.instruction_count = 0;
  for (const Function& function : module.functions) {
    if (function.header != 0 && live.kept[function.header] != 0) {
      WriteFunction(module, variant, live, function, out);
    }
  }
  const uint32_t instruction_count = out.instruction_count;
  for (const InstIndex index : module.trailer) {
    if (live.kept[index] != 0) out.Copy(module.insts[index], module.insts[index].op);
  }
  if (out.next_id > kIdLimit) {
    return Invalid("the result needs more ids than the limit of ", kIdLimit,
                   "; run spirv-opt --compact-ids on the source, or split it");
  }
  return Written{out.Finish(), instruction_count};
}

}  // namespace foldry::spirv
