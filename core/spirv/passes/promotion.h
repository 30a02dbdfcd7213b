// Decides which variables of a function become values, and where those need phis.
#pragma once

#include <cstdint>

#include "absl/types/span.h"
#include "core/base/multimap.h"
#include "core/base/plain_vector.h"
#include "core/spirv/module.h"

namespace foldry::spirv {

using SlotIndex = Index<struct SlotIndexTag>;

// NonSemantic.Shader.DebugInfo's instruction numbers.
inline constexpr uint32_t kDebugDeclare = 28;
inline constexpr uint32_t kDebugValue = 29;

// A variable is promoted if all its uses are plain loads, stores and copies at constant indices.
// A Private one qualifies when a single entry point has them all. Its value lives in one slot or,
// if it is an aggregate that is stored piece by piece, in one slot for each unit.
class Promotion {
 public:
  // The first four are given in this order.
  struct Variable {
    Id id = 0;
    TypeIndex type = 0;
    Id initializer = 0;
    uint32_t unexplained_uses = 0;
    InstIndex debug_declare = 0;
    SlotIndex first_slot = 0;
    bool listed = false;
    bool rejected = false;
    bool stored_in_part = false;
    bool has_aggregate_access = false;
    bool split = false;
  };

  // A variable, or a constant path into one.
  struct Pointer {
    uint32_t variable = 0;
    TypeIndex type = 0;
    Indices path;
    uint32_t units_before = 0;
    TypeIndex unit_type = 0;  // the vector's, if the path ends at a lane; otherwise `type`
  };

  Promotion(const Module& module, Arena& scratch);

  // Replaces the previous function's plan.
  void Plan(const Function& function, bool runs_once);

  // Null unless `id`, which is one of the input's, points into a promoted variable.
  const Pointer* Find(Id id) const {
    if (pointer_of_[id] == 0) return nullptr;
    const Pointer& pointer = pointers_[pointer_of_[id]];
    const Variable& variable = variables_[pointer.variable];
    return variable.listed && !variable.rejected ? &pointer : nullptr;
  }
  const Variable& VariableOf(const Pointer& pointer) const { return variables_[pointer.variable]; }
  absl::Span<const uint32_t> PathOf(const Pointer& pointer) const {
    return {paths_.data() + pointer.path.first, pointer.path.size()};
  }

  // Calls visit(variable) for each one that is promoted.
  template <typename Visit>
  void ForEachVariable(Visit visit) const {
    for (const uint32_t index : listed_) {
      if (!variables_[index].rejected) visit(variables_[index]);
    }
  }
  uint32_t slot_count() const { return slots_.size(); }

  struct Phi {
    SlotIndex slot;
    TypeIndex type;
    BlockIndex block;
  };
  absl::Span<const Phi> phis() const { return phis_; }

 private:
  struct Slot {
    TypeIndex type = 0;
    BlockIndex last_store = 0;
    BlockIndex scope = 0;  // a block whose store comes before every other access, if there is one
    bool touched = false;
    bool crosses_blocks = false;
  };
  struct Use {
    uint32_t pointer;
    BlockIndex block;
    bool is_store;
  };

  void AddVariable(const Inst& inst);
  uint32_t Explain(Id id);
  void ScanBlock(const Block& block);
  void Scan(InstIndex index, const Inst& inst);
  void ScanChain(const Inst& chain);
  void ScanAccess(const Inst& inst, uint32_t operand, TypeIndex value, bool is_store);
  void AssignSlots(Variable& variable, bool runs_once);
  void Touch(SlotIndex first, TypeIndex type, bool whole, BlockIndex block, bool is_store);
  void FindFrontiers(const Function& function);
  void PlacePhis(const Function& function, SlotIndex slot);

  const Module& module_;
  Arena& scratch_;
  PlainVector<uint32_t> pointer_of_;  // by id
  PlainVector<Pointer> pointers_;
  PlainVector<uint32_t> paths_;
  PlainVector<Variable> variables_;

  PlainVector<uint32_t> listed_;  // the variables that this function uses
  PlainVector<Use> uses_;
  PlainVector<Slot> slots_;
  DenseMultimap<BlockIndex> stores_;     // by slot
  DenseMultimap<BlockIndex> frontiers_;  // by a block's place in its function
  PlainVector<SlotIndex> has_phi_;       // likewise: the last slot to get one, plus 1
  PlainVector<BlockIndex> worklist_;
  PlainVector<Phi> phis_;
  int64_t budget_ = 0;
};

}  // namespace foldry::spirv
