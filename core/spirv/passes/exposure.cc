// Propagation assumes that a Private variable is stored before it is loaded. This data-flow
// analysis checks that for each cell, which is one scalar of such a variable. A cell is exposed if
// some path loads it first, and its initial value then counts too.
//
//   g = 4; x = g;            =>    x is 4
//   if (c) g = 4; x = g;     =>    g is exposed, so x is not constant

#include "core/spirv/passes/exposure.h"

#include <algorithm>

namespace foldry::spirv {
namespace {

// The sets cost a word for each block or call and each 64 cells. Cells past this count as exposed.
constexpr size_t kMostSetWords = 1 << 22;

using CellSet = absl::Span<uint64_t>;

class ExposureFinder {
 public:
  ExposureFinder(const Module& module, const Reach& reach, const Memory& memory)
      : module_(module), reach_(reach), memory_(memory) {
    const size_t sets = module.blocks.size() + 2 * module.functions.size();
    width_ = std::min<size_t>((memory.assumption_count() + 63) / 64,
                              std::max<size_t>(kMostSetWords / (sets + module.calls.size()), 1));
    words_ = PlainVector<uint64_t>(sets * width_);
  }

  PlainVector<uint32_t> Run(const Bodies& bodies) {
    const CellSet anywhere = Exposed(0);
    for (const FunctionIndex function : bodies.callees_first) {
      if (!reach_.Enters(module_.functions[function])) continue;
      Summarise(function);
      if (module_.functions[function].open) AddAll(anywhere, Exposed(function));
    }
    for (const EntryPoint& entry : module_.entry_points) AddAll(anywhere, Exposed(entry.function));
    PlainVector<uint32_t> exposed;
    for (uint32_t cell = 0; cell < memory_.assumption_count(); ++cell) {
      if (cell / 64 >= width_ || (anywhere[cell / 64] >> (cell % 64) & 1) != 0)
        exposed.push_back(cell);
    }
    return exposed;
  }

 private:
  CellSet Set(size_t index) { return {words_.data() + index * width_, width_}; }
  CellSet StoredAfter(BlockIndex block) { return Set(block); }
  CellSet Exposed(FunctionIndex function) {
    return Set(module_.blocks.size() + 2 * size_t{function});
  }
  CellSet StoredOnReturn(FunctionIndex function) {
    return Set(module_.blocks.size() + 2 * size_t{function} + 1);
  }

  static void AddAll(CellSet to, CellSet from) {
    for (size_t i = 0; i < to.size(); ++i) to[i] |= from[i];
  }
  static void KeepCommon(CellSet to, CellSet with) {
    for (size_t i = 0; i < to.size(); ++i) to[i] &= with[i];
  }

  // Cells are only ever added along a path, so an edge back to a dominator takes none away.
  void Summarise(FunctionIndex function) {
    const CellSet on_return = StoredOnReturn(function);
    std::fill(on_return.begin(), on_return.end(), ~uint64_t{0});
    for (const BlockIndex index : module_.LayoutOf(module_.functions[function])) {
      if (reach_.blocks[index] == 0) continue;
      const Block& block = module_.blocks[index];
      const CellSet stored = StoredAfter(index);
      if (block.predecessors.size() != 0) std::fill(stored.begin(), stored.end(), ~uint64_t{0});
      for (const EdgeIndex edge : block.predecessors) {
        const BlockIndex from = module_.edges[edge].from;
        // A later block's set is still empty.
        if (reach_.edges[edge] != 0 && !module_.Dominates(index, from))
          KeepCommon(stored, StoredAfter(from));
      }
      for (const InstIndex inst : block.insts)
        Visit(module_.insts[inst], stored, Exposed(function));
      const Inst& last = module_.insts[block.terminator()];
      if (last.op == Op::OpReturn || last.op == Op::OpReturnValue || last.Is(Inst::kUnknown)) {
        KeepCommon(on_return, stored);
      }
    }
  }

  void Visit(const Inst& inst, CellSet stored, CellSet exposed) {
    const uint32_t* words = module_.OperandsOf(inst);
    if (inst.op == Op::OpLoad || inst.op == Op::OpCopyMemory) {
      for (const uint32_t cell : memory_.AssumptionsOf(words[inst.op == Op::OpLoad ? 0 : 1])) {
        if (cell / 64 < width_)
          exposed[cell / 64] |= ~stored[cell / 64] & uint64_t{1} << (cell % 64);
      }
    }
    if (inst.op == Op::OpStore || inst.op == Op::OpCopyMemory) {
      for (const uint32_t cell : memory_.AssumptionsOf(words[0])) {
        if (cell / 64 < width_) stored[cell / 64] |= uint64_t{1} << (cell % 64);
      }
    }
    if (inst.op != Op::OpFunctionCall) return;
    const FunctionIndex callee = module_.FunctionOf(words[0]);
    if (callee == 0 || module_.functions[callee].open) return;
    for (size_t i = 0; i < width_; ++i) exposed[i] |= Exposed(callee)[i] & ~stored[i];
    AddAll(stored, StoredOnReturn(callee));
  }

  const Module& module_;
  const Reach& reach_;
  const Memory& memory_;
  size_t width_;
  PlainVector<uint64_t> words_;
};

}  // namespace

PlainVector<uint32_t> FindExposedCells(const Module& module, const Bodies& bodies,
                                       const Reach& reach, const Memory& memory) {
  return ExposureFinder(module, reach, memory).Run(bodies);
}

}  // namespace foldry::spirv
