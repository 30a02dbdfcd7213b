// Tells whether another round of folding would promote more variables.

#include <utility>

#include "core/spirv/optimiser/aliasing.h"
#include "core/spirv/optimiser/passes.h"

namespace foldry::spirv::opt {

size_t CountPromotable(const Draft& draft) {
  Table<Id, Mark> is_candidate(draft.id_bound());
  size_t count = 0;
  const auto reject = [&](Id id) { count -= std::exchange(is_candidate[id], 0); };
  const auto consider = [&](const Instruction& inst) {
    if (inst.op != Op::OpVariable) return;
    const spv::StorageClass storage = inst.shape->storage;
    const bool is_own = storage == spv::StorageClass::Function ||
                        (storage == spv::StorageClass::Private && draft.functions.size() == 1);
    if (is_own && draft.input.types[inst.shape->element].promotable)
      count += 1 - std::exchange(is_candidate[inst.result], 1);
  };
  for (const InstIndex index : draft.input.variables)
    consider(draft[draft.input.insts[index].result]);
  for (const Function& function : draft.functions) {
    if (function.entry == nullptr) continue;
    for (const Instruction& inst : *function.entry) consider(inst);
  }
  for (const Function& function : draft.functions) {
    for (const Block* block : function.layout) {
      if (count == 0) return 0;
      for (const Instruction& inst : *block) {
        if (inst.access == Access::kNone || inst.op == Op::OpLoad || inst.op == Op::OpStore ||
            inst.op == Op::OpCopyMemory || inst.is_debug()) {
          continue;
        }
        bool is_constant_path = inst.access == Access::kChain;
        for (uint32_t i = 1; i < inst.size && is_constant_path; ++i) {
          is_constant_path = draft.BitsOf(inst.words[i]).has_value();
        }
        if (is_constant_path) continue;
        const Id base = inst.access == Access::kChain ? Locate(draft, inst.result).variable : Id{0};
        reject(base);
        if (base == 0) draft.ForEachId(inst, reject);
      }
    }
  }
  return count;
}

}  // namespace foldry::spirv::opt
