#include "core/spirv/optimiser/flow.h"

#include <algorithm>

#include "absl/container/inlined_vector.h"

namespace foldry::spirv::opt {
namespace {

// A depth-first search that takes a header's merge block first and its continue target second.
// Reversed, its postorder has each construct in one piece, and the edge by which it first finds a
// block tells which construct holds that block.
// Returns how many edges there are.
size_t LayOut(Draft& draft, Function& function) {
  struct Visit {
    Block* block;
    Block* parent;
    Block* from;  // null once the search has entered the block
  };
  const uint32_t analysis = draft.NextAnalysis();
  std::vector<Block*>& layout = function.layout;
  layout.clear();
  PlainVector<Visit> stack;
  stack.reserve(40);
  stack.push_back({function.entry, nullptr, function.entry});
  size_t edges = 0;
  while (!stack.empty()) {
    const Visit visit = stack.back();
    Block& block = *visit.block;
    if (visit.from == nullptr || block.analysis == analysis) {
      if (visit.from == nullptr) layout.push_back(&block);
      stack.pop_back();
      continue;
    }
    stack.back().from = nullptr;
    block.analysis = analysis;
    block.parent = visit.parent;
    block.dominator = &block == function.entry ? nullptr : visit.from;
    block.reachable = block.is_exit = false;
    block.tree_size = 1;
    Block* const holder = block.merge != nullptr ? &block : visit.parent;
    draft.ForEachTarget(block, [&](Id label) {
      Block* const target = draft.BlockOf(label);
      ++target->edges_found;
      ++edges;
      if (target->analysis != analysis) stack.emplace_back(target, holder, &block);
    });
    if (block.is_loop()) stack.emplace_back(block.continue_target, &block, &block);
    if (block.merge != nullptr) stack.emplace_back(block.merge, visit.parent, &block);
  }
  std::reverse(layout.begin(), layout.end());
  return edges;
}

// Numbers the blocks, and gives each the room for its predecessors.
void Rank(Function& function, size_t edges) {
  function.edges.resize(edges);
  Block** next = function.edges.data();
  uint32_t rank = 0;
  for (Block* block : function.layout) {
    block->rank = rank++;
    block->predecessors = {next, size_t{0}};
    next += std::exchange(block->edges_found, 0);
  }
}

void AddEdges(const Draft& draft, Block& block) {
  draft.ForEachTarget(block, [&](Id label) {
    std::span<Block*>& known = draft.BlockOf(label)->predecessors;
    if (!known.empty() && known.back() == &block) return;
    known = {known.data(), known.size() + 1};
    known.back() = &block;
  });
}

Block* CommonDominator(Block* a, Block* b) {
  while (a != b) {
    Block*& later = a->rank > b->rank ? a : b;
    later = later->dominator;
  }
  return a;
}

// Structured code is reducible, so the edges from earlier blocks are all that matter. Taking the
// latest first keeps a long run of breaks to one block linear.
void FindDominator(Block& block) {
  for (size_t i = block.predecessors.size(); i-- > 0;) {
    Block* const from = block.predecessors[i];
    if (!from->reachable) continue;
    block.dominator = block.reachable ? CommonDominator(block.dominator, from) : from;
    block.reachable = true;
  }
}

void FindConstruct(Block& block) {
  const Block* const parent = block.parent;
  block.depth = parent != nullptr ? parent->depth + 1 : 0;
  block.loop = block.is_loop() ? &block : parent != nullptr ? parent->loop : nullptr;
  block.in_continue = block.continue_target == &block;
  if (parent != nullptr) {
    block.in_continue |=
        parent->in_continue || (parent->is_loop() && block.rank >= parent->continue_target->rank);
  }
  if (block.merge != nullptr) block.merge->is_exit = true;
  if (block.is_loop()) block.continue_target->is_exit = true;
}

void NumberDominatorTree(std::span<Block* const> layout) {
  for (size_t rank = layout.size(); rank-- > 1;) {
    layout[rank]->dominator->tree_size += layout[rank]->tree_size;
  }
  // A dominator's size grows back to its final value as its children take their places.
  layout[0]->tree_position = 0;
  layout[0]->tree_size = 1;
  for (Block* block : layout.subspan(1)) {
    block->tree_position = block->dominator->tree_position + block->dominator->tree_size;
    block->dominator->tree_size += std::exchange(block->tree_size, 1);
  }
}

// An input from a block that cannot run becomes the phi itself, which is right for any type.
void ForgetDeadInputs(const Draft& draft, Instruction& phi) {
  uint16_t size = 0;
  for (uint32_t i = 0; i < phi.size; i += 2) {
    const Id label = phi.words[i + 1];
    const Block* parent = draft[label].op == Op::OpLabel ? draft.BlockOf(label) : nullptr;
    if (parent == nullptr || parent->analysis != phi.block->analysis) continue;
    phi.words[size] = parent->reachable ? phi.words[i] : uint32_t{phi.result};
    phi.words[size + 1] = label;
    size += 2;
  }
  phi.size = phi.ids = size;
}

}  // namespace

void AnalyseFlow(Draft& draft, Function& function) {
  Rank(function, LayOut(draft, function));
  function.entry->reachable = true;
  for (Block* block : function.layout) {
    FindDominator(*block);
    FindConstruct(*block);
    AddEdges(draft, *block);
  }
  NumberDominatorTree(function.layout);
}

void EmptyUnreachableBlocks(Draft& draft, const Function& function) {
  for (Block* block : function.layout) {
    if (block->reachable) {
      block->ForEachPhi([&](Instruction& phi) { ForgetDeadInputs(draft, phi); });
      continue;
    }
    while (block->first != block->last) Draft::Remove(*block->first);
    Instruction& last = *block->last;
    if (last.op == Op::OpBranchConditional || last.op == Op::OpSwitch) {
      const Id type = draft[last.words[0]].type;
      if (type != 0) last.words[0] = draft.Undef(type);
    } else if (last.op != Op::OpBranch) {
      draft.Rewrite(last, Op::OpUnreachable, {});
    }
  }
}

void SetBranch(Draft& draft, Block& from, const Block& to) {
  if (from.last != nullptr && Describe(from.last->op).place == Place::kTerminator) {
    return draft.Rewrite(*from.last, Op::OpBranch, {to.label});
  }
  Draft::Append(from, draft.Make(Op::OpBranch, 0, {to.label}));
}

void SetBreakable(Draft& draft, Block& header, const Block& body, Block& merge) {
  SetBranch(draft, header, body);
  draft.Rewrite(*header.last, Op::OpSwitch, {draft.Constant(draft.UintType(), 0), body.label});
  header.DropMerge();
  header.merge = &merge;
}

Id MergeValues(Draft& draft, Block& block, Id type, std::span<const PhiInput> inputs) {
  if (inputs.empty()) return draft.Undef(type);
  if (std::all_of(inputs.begin(), inputs.end(),
                  [&](PhiInput input) { return input.value == inputs[0].value; })) {
    return inputs[0].value;
  }
  absl::InlinedVector<uint32_t, 16> operands;
  for (const PhiInput input : inputs) operands.insert(operands.end(), {input.value, input.parent});
  Instruction& phi = draft.Make(Op::OpPhi, type, operands);
  Draft::Prepend(block, phi);
  return phi.result;
}

Id InputFrom(const Instruction& phi, const Block& parent) {
  for (uint32_t i = 0; i < phi.size; i += 2) {
    if (phi.words[i + 1] == parent.label) return phi.words[i];
  }
  return 0;
}

}  // namespace foldry::spirv::opt
