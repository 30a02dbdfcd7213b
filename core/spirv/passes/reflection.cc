#include "core/spirv/passes/reflection.h"

#include <vector>

#include "absl/strings/match.h"
#include "core/base/hash_map.h"

namespace foldry::spirv {
namespace {

bool IsInSet(const Module& module, const Inst& inst, absl::string_view prefix) {
  if (inst.op != Op::OpExtInst && inst.op != kOpExtInstWithForwardRefs) return false;
  if (inst.ids == 0 || inst.block != 0 || inst.Is(Inst::kDebug)) return false;
  return absl::StartsWith(module.StringAt(module.InstOf(module.words[inst.at]), 0), prefix);
}

bool IsDescription(const Module& module, const Inst& inst) {
  return IsInSet(module, inst, "NonSemantic.");
}

// One function may be several entry points, so a kernel is known by its name too.
bool NamesDroppedKernel(const Module& module, const EntryPoints& entries, const Inst& inst) {
  constexpr uint32_t kKernel = 1;
  const uint32_t* words = module.OperandsOf(inst);
  if (!IsInSet(module, inst, "NonSemantic.ClspvReflection") || inst.size < 4 || words[1] != kKernel)
    return false;
  return module.StringAt(module.InstOf(words[3]), 0) != (entries.empty() ? "" : entries[0]->name);
}

}  // namespace

InstSet FindStaleReflection(const Module& module, const EntryPoints& entries) {
  InstSet stale;
  const bool keeps_all = entries.size() == module.entry_points.size();
  if (keeps_all && module.trailer.empty()) return stale;
  PlainVector<Mark> is_dropped(module.functions.size());
  for (const EntryPoint& entry : module.entry_points) is_dropped[entry.function] = 1;
  for (const EntryPoint* entry : entries) is_dropped[entry->function] = 0;

  std::vector<InstIndex> found;
  for (const PlainVector<InstIndex>* candidates : {&module.statements, &module.trailer}) {
    for (const InstIndex index : *candidates) {
      const Inst& inst = module.insts[index];
      if (!IsDescription(module, inst)) continue;
      bool goes = !keeps_all && NamesDroppedKernel(module, entries, inst);
      module.ForEachId(inst, [&](Id id) {
        const Def& def = module.defs[id];
        goes |= def.Is(Def::kLocal | Def::kLabel) || is_dropped[module.FunctionOf(id)] != 0 ||
                stale.contains(def.index);
      });
      if (goes && stale.insert(index)) found.push_back(index);
    }
  }

  HashMap<Id, uint32_t> stale_uses;
  while (!found.empty()) {
    const Inst& inst = module.insts[found.back()];
    found.pop_back();
    module.ForEachId(inst, [&](Id id) {
      const Inst& used = module.InstOf(id);
      if (used.op != Op::OpString && !IsDescription(module, used)) return;
      if (++stale_uses[id] == module.uses[id] && stale.insert(module.defs[id].index))
        found.push_back(module.defs[id].index);
    });
  }
  return stale;
}

}  // namespace foldry::spirv
