// The instructions, blocks and functions of a Draft. They never move in memory, so a pass may hold
// on to them while it adds more.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "core/spirv/module.h"

namespace foldry::spirv::opt {

struct Block;

// Most instructions have up to four operands, which one wide move copies without a branch. So there
// is always room for this many, however few an instruction has.
inline constexpr size_t kOperandPadding = 4;

inline void CopyOperands(const uint32_t* from, size_t count, uint32_t* to) {
  std::memcpy(to, from, sizeof(uint32_t) * kOperandPadding);
  if (count > kOperandPadding) [[unlikely]] {
    std::memcpy(to, from, sizeof(uint32_t) * count);
  }
}

// One fills a cache line, which makes every pass quicker.
struct alignas(64) Instruction {
  // What is known of the result.
  enum Trait : uint8_t {
    kRelaxed = 1,        // decorated RelaxedPrecision
    kNoContraction = 2,  // decorated NoContraction
    kNonUniform = 4,     // decorated NonUniform
    kOtherDecoration = 8,
    kHiddenUse = 16,  // something that cannot be rewritten may refer to it
    kScalarConstant = 32,
    kOrdersMemory = 64,  // decorated Volatile, Coherent or with something unknown

    kDecorated = kRelaxed | kNoContraction | kNonUniform | kOtherDecoration,
    // No other value may take its place, and no pass may reason from its operands.
    kPinned = kNonUniform | kOtherDecoration | kHiddenUse,
  };

  static constexpr uint32_t kMostUses = 127;

  Op op = Op::OpNop;
  uint16_t size = 0;  // operand words, which follow the type and the result
  uint16_t ids = 0;   // how many of the first operands are ids
  Id type = 0;
  Id result = 0;
  uint32_t line = 0;  // as in Inst
  Mark flags = 0;     // Inst::Flag
  Mark traits = 0;
  Access access = Access::kNone;
  // The reader and Draft::CountUses count them. They saturate and go stale, so they only tell what
  // pays.
  uint8_t uses : 7 = 0;
  bool is_annotated : 1 = false;  // it is in a function, and has a name or a decoration
  uint32_t* words = nullptr;      // with Inst::kMixed, a WordKind for each follows them
  const Type* shape = nullptr;    // the result's type, or the type that it declares; never null
  Block* block = nullptr;         // null outside functions; the entry block for a parameter
  Instruction* previous = nullptr;
  Instruction* next = nullptr;

  bool Is(uint8_t any_flag) const { return (flags & any_flag) != 0; }
  bool Has(uint8_t any_trait) const { return (traits & any_trait) != 0; }
  bool is_debug() const { return (flags & (Inst::kDebug | Inst::kUnknown)) == Inst::kDebug; }
  std::span<uint32_t> operands() const { return {words, size}; }
  WordKind* kinds() const { return reinterpret_cast<WordKind*>(words + size); }
  void AddUses(uint32_t count) { uses = std::min<uint32_t>(uses + count, kMostUses); }
};
static_assert(sizeof(Instruction) == 64);

// Every default is zero, since the importer clears its blocks in one go.
struct Block {
  // The loop's body may remove the current instruction, or add others before it.
  struct Iterator {
    Instruction* current;
    Instruction* following = current != nullptr ? current->next : nullptr;

    Instruction& operator*() const { return *current; }
    void operator++() { *this = {following}; }
    bool operator!=(const Iterator& other) const { return current != other.current; }
  };

  Id label = 0;
  Instruction* first = nullptr;  // phis come before all else
  Instruction* last = nullptr;   // the terminator

  // A header's merge instruction.
  Block* merge = nullptr;
  Block* continue_target = nullptr;
  std::span<const uint32_t> control;  // the control mask and its parameters; empty for None

  // The rest is set by AnalyseFlow.
  std::span<Block*> predecessors;  // each once, by rank
  Block* parent = nullptr;         // the header of the innermost construct around it
  Block* loop = nullptr;       // the header of the innermost loop, which may be the block itself
  Block* dominator = nullptr;  // for an unreachable block, the one that names it
  uint32_t rank = 0;           // its position in Function::layout
  uint32_t depth = 0;          // how many constructs are around it
  uint32_t tree_position = 0;  // in the dominator tree's preorder
  uint32_t tree_size = 0;
  uint32_t analysis = 0;     // the number of the last analysis that found it
  uint32_t edges_found = 0;  // 0 except during an analysis
  bool reachable = false;
  bool in_continue = false;  // it is in some loop's continue construct
  bool is_exit = false;      // it is a merge block or a continue target

  Iterator begin() const { return {first}; }
  Iterator end() const { return {nullptr}; }

  bool is_loop() const { return continue_target != nullptr; }
  bool is_switch() const { return last->op == Op::OpSwitch; }
  uint32_t control_mask() const { return control.empty() ? 0 : control[0]; }
  size_t forward_edges() const { return predecessors.size() - (is_loop() ? 1 : 0); }
  // Under maximal reconvergence, paths may meet only at an exit or a loop header.
  bool joins_only_as_loop() const { return forward_edges() > 1 && !is_exit; }
  bool Dominates(const Block& other) const {
    return other.tree_position - tree_position < tree_size;
  }
  // For a header: whether `other` is the header or in its construct.
  bool Holds(const Block& other) const { return other.rank - rank < merge->rank - rank; }
  void DropMerge() {
    merge = continue_target = nullptr;
    control = {};
  }

  // Calls visit(phi) for each, which may remove it.
  template <typename Visit>
  void ForEachPhi(Visit visit) const {
    for (Instruction& inst : *this) {
      if (inst.op != Op::OpPhi) break;
      visit(inst);
    }
  }
};

// Whether an instruction can be copied. The words of an unknown one cannot be renumbered.
inline bool MayBeCloned(const Instruction& inst) {
  return !inst.Is(Inst::kUnknown) && inst.op != kOpUntypedVariable;
}

// Whether `inst` dies if `user` no longer needs it, and its work may move there for free.
inline bool ServesOnly(const Instruction& inst, const Instruction& user) {
  return inst.uses == 1 && inst.block != nullptr && inst.block->loop == user.block->loop;
}

struct Function {
  Instruction* header = nullptr;
  std::vector<Instruction*> parameters;
  Block* entry = nullptr;   // null for a declaration
  bool is_exposed = false;  // something other than a call refers to it, or it is linked
  size_t rough_size = 0;    // about how many instructions it has

  // Set by AnalyseFlow. Each construct is in one piece, with its header first and its merge block
  // right after it. Every edge but a loop's back edge leads to a later block.
  std::vector<Block*> layout;
  std::vector<Block*> edges;  // what Block::predecessors point into

  std::span<Block* const> BlocksOf(const Block& header_block) const {
    return std::span(layout).subspan(header_block.rank,
                                     header_block.merge->rank - header_block.rank);
  }
};

// One operand pair of an OpPhi.
struct PhiInput {
  Id value;
  Id parent;
};

}  // namespace foldry::spirv::opt
