// A fold is a fifth of the optimiser's work. Where the passes since the last one only shared,
// rewrote and moved values, another would find nothing but the declarations that they left unused.
//
//   %two = OpConstant %uint 2
//   %one = OpConstant %uint 1              =>    %one = OpConstant %uint 1
//   %y = OpShiftLeftLogical %x %one              %y = OpShiftLeftLogical %x %one

#include "core/spirv/optimiser/finish.h"

#include <algorithm>
#include <utility>

#include "core/base/status.h"
#include "core/spirv/header.h"
#include "core/spirv/reader.h"

namespace foldry::spirv {
namespace {

bool IsUnused(const Module& module, const Inst& inst) {
  if (inst.result == 0 || module.uses[inst.result] != 0) return false;
  const Def& def = module.defs[inst.result];
  // A struct's members may have names and decorations.
  const bool is_plain = inst.family == Family::kConstant || inst.op == Op::OpUndef ||
                        (inst.family == Family::kType && inst.op != Op::OpTypeStruct);
  return is_plain && def.annotation == 0 && !def.Is(Def::kDecorated);
}

// `words` are those that `module` was read from.
void RemoveUnusedDeclarations(Module& module, PlainVector<uint32_t>& words) {
  PlainVector<Indices> unused;  // in `words`, the last first
  for (InstIndex index = module.globals.limit; index-- > module.globals.first;) {
    const Inst& inst = module.insts[index];
    if (!IsUnused(module, inst)) continue;
    --module.uses[inst.type];
    module.ForEachId(inst, [&](Id id) { --module.uses[id]; });
    unused.push_back({inst.at - Describe(inst.op).fixed_words, inst.at + inst.size});
  }
  if (unused.empty()) return;
  uint32_t* end = words.data() + unused.back().first;
  for (size_t i = unused.size(); i-- > 0;) {
    const size_t next = i != 0 ? unused[i - 1].first : words.size();
    end = std::copy(words.data() + unused[i].limit, words.data() + next, end);
  }
  words.resize(end - words.data());
}

}  // namespace

absl::StatusOr<Compiled> Finish(PlainVector<uint32_t> words, bool with_signature) {
  FOLDRY_ASSIGN_OR_RETURN(const auto module, ReadModule(BytesOf(words)));
  Compiled result;
  if (with_signature) {
    FOLDRY_ASSIGN_OR_RETURN(result.signature, Inspect(*module, &result.notes));
  }
  RemoveUnusedDeclarations(*module, words);
  result.words = std::move(words);
  return result;
}

}  // namespace foldry::spirv
