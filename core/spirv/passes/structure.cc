// Removes dead branches without breaking SPIR-V's rules for structured control flow. A construct is
// dissolved, which means that it loses its merge instruction, only if nothing breaks out of it from
// a nested one. Where a construct stays and its merge block or continue target is dead, an empty
// stub stands in for that.
//
//   if (true) { a; } else { b; } c;           =>    a; c;    in one block
//   do { if (x) break; a; } while (false);    =>    the loop stays, for its break

#include "core/spirv/passes/structure.h"

#include <algorithm>
#include <utility>

namespace foldry::spirv {
namespace {

// The innermost header around `block` that has not been dissolved.
BlockIndex Holder(BlockPlans& plans, BlockIndex block) {
  BlockIndex holder = plans[block].holder;
  while (plans[holder].dissolved) holder = plans[holder].holder;
  while (plans[block].holder != holder) block = std::exchange(plans[block].holder, holder);
  return holder;
}

BlockIndex OnlyTarget(const Module& module, const Reach& reach, const Block& block) {
  BlockIndex target = 0;
  for (const EdgeIndex edge : module.EdgesFrom(block)) {
    if (reach.edges[edge] == 0) continue;
    if (target != 0) return 0;
    target = module.edges[edge].to;
  }
  return block.rigid ? BlockIndex{} : target;
}

// Whether `exit` is reached, if at all, by a plain branch from the top level of the construct. A
// break from a nested construct, or a conditional one, is legal only while the header names it.
bool IsPlainExit(const Module& module, const Reach& reach, BlockPlans& plans, BlockIndex header,
                 BlockIndex exit) {
  bool seen = false;
  for (const EdgeIndex edge : module.blocks[exit].predecessors) {
    const BlockIndex from = module.edges[edge].from;
    if (reach.edges[edge] == 0 || module.blocks[from].rank >= module.blocks[exit].rank) continue;
    if (std::exchange(seen, true) || plans[from].only_target == 0) return false;
    const bool is_header = module.blocks[from].merge != 0 && !plans[from].dissolved;
    if (from != header && (is_header || Holder(plans, from) != header)) return false;
  }
  return true;
}

void Decide(const Module& module, const Reach& reach, BlockPlans& plans, BlockIndex index) {
  const Block& block = module.blocks[index];
  BlockPlan& plan = plans[index];
  plan.holder = block.parent;
  plan.only_target = OnlyTarget(module, reach, block);
  BlockIndex latch = 0;
  if (block.reentered) {
    for (const EdgeIndex edge : block.predecessors) {
      const BlockIndex from = module.edges[edge].from;
      if (module.blocks[from].rank < block.rank || reach.blocks[from] == 0) continue;
      plan.repeats |= reach.edges[edge] != 0;
      latch = from;
    }
  }
  if (block.merge == 0) return;
  const BlockIndex next_round = block.continue_target;
  plan.dissolved = plan.only_target != 0 && !plan.repeats &&
                   IsPlainExit(module, reach, plans, index, block.merge) &&
                   (next_round == 0 || next_round == index ||
                    IsPlainExit(module, reach, plans, index, next_round));
  if (next_round == 0 || plan.dissolved || plan.repeats) return;
  // A loop must have a back edge, even one that is never taken.
  plan.latch = latch;
  plans[latch].only_target = 0;
}

void AnchorExits(const Module& module, const Reach& reach, BlockPlans& plans, BlockIndex index) {
  const Block& block = module.blocks[index];
  const auto anchor = [&](BlockIndex exit) {
    plans[exit].anchored = true;
    plans[exit].is_stub = reach.blocks[exit] == 0;
    return plans[exit].is_stub;
  };
  const auto close_loop = [&plans](BlockIndex loop, BlockIndex stub) {
    plans[loop].latch = stub;
    plans[stub].jump = loop;
  };
  if (block.continue_target != 0) {
    plans[index].anchored = true;
    if (anchor(block.continue_target)) close_loop(index, block.continue_target);
  }
  if (!anchor(block.merge)) return;
  // If this construct cuts a continue construct short, its stub becomes that loop's latch.
  const BlockIndex loop = Holder(plans, index);
  const BlockIndex next_round = module.blocks[loop].continue_target;
  if (next_round != 0 && !plans[loop].repeats && plans[loop].latch == 0 &&
      block.rank >= module.blocks[next_round].rank) {
    close_loop(loop, block.merge);
  }
}

// A loop header can take in a block only if the merge instruction may stand before its terminator.
bool MayJoin(const Module& module, const BlockPlans& plans, BlockIndex head, BlockIndex next) {
  const Block& block = module.blocks[next];
  const BlockPlan& plan = plans[next];
  if (!module.structured || plan.entries != 1 || plan.anchored || !plan.emitted ||
      module.defs[block.label].Is(Def::kPinned)) {
    return false;
  }
  if (!plans[head].keeps_merge || module.blocks[head].continue_target == 0) return true;
  return !plan.keeps_merge &&
         (plan.jump != 0 || module.insts[block.terminator()].op == Op::OpBranchConditional);
}

}  // namespace

BlockPlans DissolveConstructs(const Module& module, const Reach& reach, Arena& scratch) {
  BlockPlans plans(module.blocks.size(), scratch);
  // Inner constructs first.
  for (size_t rank = module.layout.size(); rank-- > 0;) {
    if (reach.blocks[module.layout[rank]] != 0) Decide(module, reach, plans, module.layout[rank]);
  }
  return plans;
}

void ArrangeBlocks(const Module& module, const Reach& reach, const Function& function,
                   BlockPlans& plans) {
  const auto count_entry = [&plans](BlockIndex block, int weight) {
    plans[block].entries = std::min(plans[block].entries + weight, 2);
  };
  for (const BlockIndex index : module.LayoutOf(function)) {
    const Block& block = module.blocks[index];
    BlockPlan& plan = plans[index];
    plan.head = index;
    plan.emitted = reach.blocks[index] != 0 && (block.parent == 0 || plans[block.parent].needed);
    if (!plan.emitted) continue;
    plan.keeps_merge = block.merge != 0 && plan.needed && !plan.dissolved;
    if (plan.keeps_merge) AnchorExits(module, reach, plans, index);
    if (block.merge != 0 && !plan.needed) {
      plan.jump = block.merge;
    } else if (!plan.keeps_merge || block.continue_target != 0) {
      plan.jump = plan.only_target;
    }
    if (plan.jump != 0) {
      count_entry(plan.jump, 1);
      continue;
    }
    for (const EdgeIndex edge : module.EdgesFrom(block)) {
      if (reach.edges[edge] != 0) count_entry(module.edges[edge].to, 2);
    }
  }
  for (const BlockIndex index : module.LayoutOf(function)) {
    const BlockPlan& plan = plans[index];
    if (plan.emitted && plan.jump != 0 &&
        module.blocks[plan.jump].rank > module.blocks[index].rank &&
        MayJoin(module, plans, plan.head, plan.jump)) {
      plans[plan.jump].head = plan.head;
    }
  }
}

}  // namespace foldry::spirv
