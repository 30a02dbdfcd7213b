// Builds each function's control-flow graph and dominator tree. It orders the blocks so that every
// construct is in one piece, with its header first and its merge block right after it. Later passes
// rely on that: only a loop's back edge leads to an earlier block.
//
//   %head, %merge, %else, %then   as read   =>   %head, %then, %else, %merge

#include "core/spirv/control_flow.h"

#include <algorithm>

#include "core/spirv/errors.h"

namespace foldry::spirv {
namespace {

bool ReconvergesMaximally(const Module& module) {
  // Older headers have no name for it.
  constexpr uint32_t kMaximallyReconverges = 6023;
  return std::ranges::any_of(module.statements, [&](InstIndex index) {
    const Inst& inst = module.insts[index];
    return inst.op == Op::OpExecutionMode && inst.size > 1 &&
           module.OperandsOf(inst)[1] == kMaximallyReconverges;
  });
}

class ControlFlowAnalysis {
 public:
  ControlFlowAnalysis(Module& module, Arena& scratch)
      : module_(module),
        blocks_(module.blocks.data()),
        marks_(module.blocks.size(), scratch),
        depths_(module.blocks.size(), scratch) {
    targets_.reserve(2 * module.blocks.size(), scratch);
    stack_.reserve(6 * module.blocks.size(), scratch);
    module.layout.reserve(module.blocks.size(), module.arena);
  }

  absl::Status Run() {
    for (Function& function : module_.functions) {
      if (function.blocks.size() == 0) continue;
      for (const BlockIndex block : function.blocks) {
        if (!FindTargets(function, block)) return LeadsAstray(block);
      }
      FOLDRY_RETURN_IF_ERROR(Lay(function));
    }
    // The rules of structure do not hold in a block that nothing leads to.
    for (const BlockIndex block : stray_merges_) {
      if (blocks_[block].rank != 0) return LeadsAstray(block);
    }
    FOLDRY_RETURN_IF_ERROR(BuildEdges());
    module_.preorder.reserve(module_.layout.size(), module_.arena);
    for (Function& function : module_.functions) {
      if (function.blocks.size() == 0) continue;
      FindDominators(function);
      NumberDominatorTree(function);
    }
    return absl::OkStatus();
  }

 private:
  absl::Status LeadsAstray(BlockIndex block) const {
    return Malformed("block %", blocks_[block].label,
                     " leads to something that is not a later block of its function");
  }

  // 0 unless `label` is one of the function's blocks after its first.
  BlockIndex Target(Indices blocks, Id label) const {
    const Def& def = module_.defs[label];
    return def.Is(Def::kLabel) && def.index > blocks.first && def.index < blocks.limit ? def.index
                                                                                       : 0;
  }

  bool FindTargets(const Function& function, BlockIndex index) {
    const Indices blocks = function.blocks;
    Block& block = blocks_[index];
    bool valid = true;
    const auto add = [&](Id label) {
      const BlockIndex target = Target(blocks, label);
      valid &= target != 0;
      if (marks_[target] != index) targets_.push_back(target);
      marks_[target] = index;
    };
    block.successors.first = targets_.size();
    const Inst& inst = module_.insts[block.terminator()];
    const uint32_t* words = module_.OperandsOf(inst);
    if (inst.op == Op::OpBranch) {
      add(words[0]);
    } else if (inst.op == Op::OpBranchConditional) {
      add(words[1]);
      add(words[2]);
    } else if (inst.op == Op::OpSwitch) {
      module_.ForEachCase(inst, [&](uint64_t /*literal*/, Id label) { add(label); });
      add(words[1]);
    } else {
      module_.ForEachMaybeId(inst, [&](Id id) {
        if (Target(blocks, id) != 0) add(id);
      });
    }
    block.rigid = inst.Is(Inst::kUnknown);
    block.successors.limit = targets_.size();
    if (block.merge_at != 0) {
      const uint32_t* merge = &module_.words[block.merge_at];
      const bool is_loop = static_cast<Op>(merge[0] & 0xFFFF) == Op::OpLoopMerge;
      const BlockIndex exit = Target(blocks, merge[1]);
      const BlockIndex next_round = is_loop ? Target(blocks, merge[2]) : BlockIndex{};
      if (exit == 0 || (is_loop && next_round == 0)) {
        stray_merges_.push_back(index);
      } else if (module_.structured) {
        block.merge = exit;
        block.continue_target = next_round;
      }
    }
    return valid;
  }

  // A depth-first search that takes a header's merge block first and its continue target second.
  // Reversed, its postorder has each construct in one piece, and the edge by which it first finds
  // a block tells which construct holds that block.
  absl::Status Lay(Function& function) {
    PlainVector<BlockIndex>& layout = module_.layout;
    function.layout.first = layout.size();
    // A block is pushed for each time that it is named, and stays once more until it is finished.
    stack_.clear();
    Visit* top = stack_.Extend(targets_.size() - blocks_[function.blocks.first].successors.first +
                               3 * size_t{function.blocks.size()} + 1);
    *top++ = {function.blocks.first, 0};
    while (top != stack_.data()) {
      --top;
      const BlockIndex index = top->block;
      const BlockIndex parent = top->parent;
      Block& block = blocks_[index];
      if (parent == kAbsent) layout.push_back(index);
      if (block.rank != 0) continue;
      block.rank = kAbsent;
      block.parent = parent;
      depths_[index] = depths_[parent] + 1;
      if (depths_[index] > kNestingLimit + 1) {
        return Invalid("control flow nests deeper than SPIR-V's limit of ", kNestingLimit,
                       "; move the inner part into a function");
      }
      top++->parent = kAbsent;
      const BlockIndex holder = block.merge != 0 ? index : parent;
      for (const uint32_t i : block.successors) {
        *top = {targets_[i], holder};
        top += blocks_[targets_[i]].rank == 0 ? 1 : 0;
      }
      if (block.continue_target != 0) *top++ = {block.continue_target, index};
      if (block.merge != 0) *top++ = {block.merge, parent};
    }
    function.layout.limit = layout.size();
    std::reverse(layout.begin() + function.layout.first, layout.end());
    blocks_[function.blocks.first].reachable = true;
    return absl::OkStatus();
  }

  absl::Status BuildEdges() {
    for (const uint32_t rank : Indices{0, static_cast<uint32_t>(module_.layout.size())}) {
      Block& block = blocks_[module_.layout[rank]];
      // Until then a block's rank is above all others.
      block.rank = rank;
      marks_[module_.layout[rank]] = block.reachable ? 1 : 0;
      if (!block.reachable) continue;
      // A header dominates its construct, so only a branch from outside can get past it.
      if (block.parent != 0 && !blocks_[block.parent].reachable) {
        return Malformed("the branch to block %", block.label, " is not structured");
      }
      for (const uint32_t i : block.successors) {
        Block& target = blocks_[targets_[i]];
        if (target.rank <= block.rank) {
          if (!target.reachable || (module_.structured && target.continue_target == 0)) {
            return Malformed("the branch from block %", block.label, " is not structured");
          }
          target.reentered = true;
        }
        target.reachable = true;
        ++target.predecessors.limit;
      }
    }
    EdgeIndex count = 0;
    for (const BlockIndex index : module_.layout) {
      Indices& predecessors = blocks_[index].predecessors;
      const EdgeIndex first = count;
      count += predecessors.limit;
      predecessors = {first, first};
    }
    module_.edges = IndexedVector<EdgeIndex, Edge>(count, module_.arena);
    module_.out_edges = PlainVector<EdgeIndex>(targets_.size(), module_.arena);
    for (const BlockIndex index : module_.layout) {
      Block& block = blocks_[index];
      if (!block.reachable) block.successors = {};
      for (const uint32_t i : block.successors) {
        const BlockIndex target = targets_[i];
        const EdgeIndex edge = blocks_[target].predecessors.limit++;
        module_.out_edges[i] = edge;
        module_.edges[edge] = {index, target};
      }
    }
    return absl::OkStatus();
  }

  BlockIndex CommonDominator(BlockIndex a, BlockIndex b) const {
    while (a != b) {
      BlockIndex& later = blocks_[a].rank > blocks_[b].rank ? a : b;
      later = blocks_[later].dominator;
    }
    return a;
  }

  // Cooper, Harvey and Kennedy's iteration. Structured code needs only its first round. Taking the
  // latest predecessor first keeps a long run of breaks to one block linear.
  void FindDominators(const Function& function) {
    for (bool first_round = true, changed = true; changed; first_round = false) {
      changed = false;
      for (const BlockIndex index : module_.LayoutOf(function)) {
        Block& block = blocks_[index];
        if (block.predecessors.size() == 1) {
          block.dominator = module_.edges[block.predecessors.first].from;
          continue;
        }
        BlockIndex dominator = 0;
        for (EdgeIndex edge = block.predecessors.limit; edge-- > block.predecessors.first;) {
          const BlockIndex from = module_.edges[edge].from;
          if (first_round && blocks_[from].rank >= block.rank) continue;
          dominator = dominator == 0 ? from : CommonDominator(dominator, from);
        }
        changed |= !module_.structured && dominator != block.dominator;
        block.dominator = dominator;
      }
    }
  }

  void NumberDominatorTree(Function& function) {
    const absl::Span<const BlockIndex> layout = module_.LayoutOf(function);
    PlainVector<uint32_t>& sizes = marks_;  // BuildEdges has set each reachable block's to 1
    for (size_t i = layout.size(); i-- > 1;)
      sizes[blocks_[layout[i]].dominator] += sizes[layout[i]];
    function.preorder.first = module_.preorder.size();
    function.preorder.limit = function.preorder.first + sizes[layout[0]];
    module_.preorder.Extend(function.preorder.size());
    for (const BlockIndex index : layout) {
      Block& block = blocks_[index];
      if (!block.reachable) continue;
      // A dominator's limit grows to its final value as its children take their places.
      uint32_t first = function.preorder.first;
      if (block.dominator != 0) {
        first = blocks_[block.dominator].dominated.limit;
        blocks_[block.dominator].dominated.limit += sizes[index];
      }
      block.dominated = {first, first + 1};
      module_.preorder[first] = index;
      ClassifyTerminator(index);
    }
  }

  void ClassifyTerminator(BlockIndex index) {
    Block& block = blocks_[index];
    const BlockIndex construct = block.merge != 0 ? index : block.parent;
    const bool chooses = block.successors.size() > 1;
    // Under maximal reconvergence, paths may meet at this block only while it is a loop's header.
    block.rigid |= block.continue_target != 0 &&
                   block.predecessors.size() > (block.reentered ? 2 : 1) && reconverges_maximally_;
    block.steers = block.successors.size() == 0 || block.continue_target != 0 || block.rigid ||
                   (chooses && block.merge == 0);
    for (const EdgeIndex edge : module_.EdgesFrom(block)) {
      const BlockIndex to = module_.edges[edge].to;
      const Block& target = blocks_[to];
      const bool stays = target.parent == construct && target.rank > block.rank;
      block.steers |= !stays && to != blocks_[construct].merge;
      // A conditional fall-through is structured only for as long as its target is a case.
      const BlockIndex first_entry = module_.edges[target.predecessors.first].from;
      Block& header = blocks_[first_entry];
      if (chooses && first_entry != index && first_entry == target.parent &&
          module_.insts[header.terminator()].op == Op::OpSwitch) {
        header.rigid = true;
      }
    }
  }

  struct Visit {
    BlockIndex block;
    BlockIndex parent;  // kAbsent once the search has entered the block
  };

  Module& module_;
  const bool reconverges_maximally_ = ReconvergesMaximally(module_);
  Block* const blocks_;
  PlainVector<uint32_t> marks_;
  PlainVector<uint32_t> depths_;     // by block: 1 outside all constructs
  PlainVector<BlockIndex> targets_;  // parallel to Module::out_edges
  PlainVector<Visit> stack_;
  PlainVector<BlockIndex> stray_merges_;  // the blocks whose merge instruction names no later one
};

}  // namespace

absl::Status AnalyseControlFlow(Module& module, Arena& scratch) {
  return ControlFlowAnalysis(module, scratch).Run();
}

}  // namespace foldry::spirv
