// Writes a kernel as a C function that runs a box of its workgroups.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/graph/emit/c_cost.h"
#include "core/graph/emit/c_kernel.h"
#include "core/graph/emit/c_lanes.h"
#include "core/graph/emit/c_packs.h"
#include "core/graph/emit/c_text.h"

namespace foldry::graph {

// The axes of the launch in the order of their loops, innermost first.
using AxisOrder = std::array<int, 3>;

// Its parameters are `struct fy_state<index>* state` if it has state, the inputs, and the box.
struct CKernelFunction {
  std::string state;  // the members of that struct
  std::set<CInput> inputs;
  std::vector<std::string> body;  // in pieces, so that a long one is copied only once
  // Statements that compute the launch's counts from the inputs, and the counts by axis.
  std::string count_lines;
  std::array<std::string, 3> counts;
};

// One invocation at a time, with the packs as vectors where the compiler has them.
CKernelFunction WritePackFunction(const CKernelFacts& facts, AxisOrder order, const PackPlan& plan);
// One invocation in each lane. Along the plan's axis the box must hold whole vectors.
CKernelFunction WriteLaneFunction(const CKernelFacts& facts, AxisOrder order, const LanePlan& plan);

// The plain C11 form, which those two extend.
//
// A workgroup runs as a series of regions, each a loop over its invocations, that end at barriers.
// The ifs and loops around barriers, and values that the workgroup shares, stay outside regions.
class CFunctionWriter {
 public:
  CFunctionWriter(const CKernelFacts& facts, AxisOrder order,
                  std::optional<LaneAxis> lanes = std::nullopt);
  virtual ~CFunctionWriter() = default;

  CKernelFunction Write() &&;

 protected:
  virtual void WriteNode(NodeId id);
  virtual void OpenRegion();
  // Whether the node's variable holds a value for each lane.
  virtual bool IsVector(NodeId /*id*/) const { return false; }

  template <typename... Pieces>
  void StartLine(const Pieces&... pieces) {
    out_->text.Indent(out_->depth);
    out_->text.Append(pieces...);
  }
  template <typename... Pieces>
  void Line(const Pieces&... pieces) {
    StartLine(pieces..., "\n");
  }
  template <typename... Pieces>
  void Open(const Pieces&... pieces) {
    StartLine(pieces..., "{\n");
    ++out_->depth;
  }
  // Such as "} else ".
  template <typename... Pieces>
  void Reopen(const Pieces&... pieces) {
    --out_->depth;
    Open(pieces...);
  }
  void Close();

  COperand Value(NodeId id);
  std::string Spelled(NodeId id);
  void Define(NodeId id, const COperand& value);

  // These take a memory operation, and an index in place of its own.
  std::string Element(const Node& access, const COperand& index);
  // Whether the index and those of the further lanes, each `step` higher, are all inside.
  std::string AreInside(const Node& access, const COperand& index, int64_t step);
  void WriteCheck(const Node& access, const COperand& index);
  // The checks that fall to this access.
  void WriteChecks(NodeId id);

  const CKernelFacts& facts_;
  const Program& program_;
  const Nodes& nodes_;
  bool returns_ = false;

 private:
  static constexpr uint32_t kShared = 0;

  struct Place {
    uint32_t region = kShared;
    bool used = false;
    bool outlives_region = false;
    const std::string* spelling = nullptr;  // of a value that is no variable, once it is written
  };
  struct Block {
    CText text;
    size_t depth = 1;
  };
  // A buffer as its accesses spell it.
  struct Array {
    std::string name;
    std::string from_first;  // makes an index count from the lowest element
    std::string count;
    bool is_checked = false;
  };

  Array DescribeArray(uint32_t index);
  Array& ArrayOf(const Node& access);
  void FindRegions();
  void CloseRegion();
  bool HasLanes(int axis, bool is_local) const;
  void OpenIdLoop(int axis, bool is_local, absl::string_view first, absl::string_view end);
  std::string Invocation() const;
  std::string Invocations() const;
  std::string ArrayType(const Buffer& buffer) const;
  bool IsInState(const Buffer& buffer) const;
  std::string Use(CInput input);
  bool IsLoopId(const Node& node) const;
  bool NeedsNoDefinition(const Node& node) const;
  std::string WorkgroupId(int axis) const;
  std::string Spelling(NodeId id);
  void StartDefinition(NodeId id);
  void EndDefinition(NodeId id);
  void WritePure(NodeId id);
  void WriteLaunch(const Node& launch);
  void WriteAccess(NodeId id);
  void WriteFromFirst(const Node& access, const COperand& index, CText& text);
  void WriteElement(const Node& access, const COperand& index, CText& text);

  const Kernel& kernel_;
  const AxisOrder order_;
  const std::optional<LaneAxis> lanes_;
  const NodeId launch_;
  const std::vector<NodeId> scalar_loops_;
  const std::string invocation_ = Invocation();
  std::vector<Place> places_;
  std::vector<Array> arrays_;  // as the facts' buffers
  std::deque<std::string> spellings_;
  std::array<bool, 3> loops_over_{};   // the workgroups along each axis
  std::set<std::string> first_lines_;  // define what GCC would not move out of the loops itself
  Block shared_, region_;
  Block* out_ = &shared_;
  CKernelFunction result_;
};

}  // namespace foldry::graph
