#include "core/graph/passes/privatize.h"

#include <algorithm>
#include <map>
#include <optional>
#include <vector>

#include "core/graph/builder.h"
#include "core/graph/passes/footprint.h"
#include "core/graph/passes/linear.h"
#include "core/graph/passes/schedule.h"

namespace foldry::graph {
namespace {

// About what registers can hold.
constexpr uint64_t kMostBytes = 256;

// An index as the part that is fixed for an invocation, and the part that is not.
struct SplitIndex {
  Linear fixed, moving;
};

// The elements that an invocation touches, counted from the fixed part that all its indices share.
struct Window {
  Type index_type;
  Linear fixed;
  Interval elements;
  bool fits = true;
};

class Privatizer {
 public:
  Privatizer(Program& program, Kernel& kernel)
      : program_(program), kernel_(kernel), nodes_(kernel.nodes), moves_(nodes_.size()) {
    for (const NodeId id : Ids(nodes_)) {
      moves_[id] = !nodes_[id].is_pure();
      for (const NodeId operand : nodes_[id].operands()) moves_[id] |= moves_[operand];
    }
  }

  bool Run(const std::vector<uint32_t>& temporaries) {
    Builder shared;
    const KernelFootprints footprints = FindFootprints(program_, kernel_, shared);
    std::map<uint64_t, Window> windows = FindWindows();
    uint64_t room = kMaxPrivateBytes - program_.LocalBytesOf(kernel_).invocation;
    for (const uint32_t index : temporaries) {
      Buffer& buffer = program_.buffers[index];
      const Window& window = windows.at(index);
      const Wide size = window.elements.max - window.elements.min + 1;
      const Wide bytes = size * buffer.type.lanes * buffer.type.lane_bytes();
      if (!window.fits || bytes > std::min(room, kMostBytes)) continue;
      if (!footprints.buffers.at(index).AreOwn()) continue;
      buffer = {buffer.name, Space::kPrivate, buffer.type, 0, 0, static_cast<uint32_t>(size)};
      room -= buffer.bytes();
      first_elements_[index] = window.elements.min;
    }
    if (first_elements_.empty()) return false;
    kernel_.nodes = WithNewIndices();
    return true;
  }

 private:
  SplitIndex Split(NodeId index) const {
    const Linear sum = Linearize(nodes_, index);
    SplitIndex split{.moving = {.constant = sum.constant}};
    for (const Term term : sum.terms) {
      (moves_[term.node] != 0 ? split.moving : split.fixed).terms.push_back(term);
    }
    return split;
  }

  std::map<uint64_t, Window> FindWindows() const {
    const Ranges ranges(program_, kernel_);
    std::map<uint64_t, Window> windows;
    for (const Node& node : nodes_) {
      if (!Isa(node.op, OpClass::kMemory)) continue;
      const Buffer& buffer = program_.buffers[node.immediate];
      if (buffer.space != Space::kTemporary) continue;
      const Type type = nodes_[node.operand[0]].type;
      const auto [fixed, moving] = Split(node.operand[0]);
      const std::optional<Interval> bounds = moving.Bounds(ranges);
      const int lanes = (node.op == Op::kStore ? nodes_[node.operand[1]] : node).type.lanes;
      const Interval past{0, buffer.type.is_vector() ? 0 : node.part + lanes - 1};
      const Interval elements = bounds.value_or(Interval{}) + past;
      Window& window =
          windows.try_emplace(node.immediate, Window{type, fixed, elements}).first->second;
      window.elements = window.elements | elements;
      // A narrow index could wrap within the window.
      window.fits &= bounds && type.width() >= 32 && type == window.index_type &&
                     fixed.terms == window.fixed.terms && !Isa(node.op, OpClass::kAtomic);
    }
    return windows;
  }

  Nodes WithNewIndices() const {
    Builder builder(nodes_.size());
    std::vector<NodeId> renamed(nodes_.size());
    for (const NodeId id : Ids(nodes_)) {
      Node node = nodes_[id].Renamed(renamed);
      if (Isa(node.op, OpClass::kMemory) && first_elements_.contains(node.immediate)) {
        const Type type = builder[node.operand[0]].type;
        const Linear moving = Split(nodes_[id].operand[0]).moving;
        NodeId& index = node.operand[0];
        index =
            builder.Const(type, BitsOf(type, moving.constant - first_elements_.at(node.immediate)));
        for (const Term term : moving.terms) {
          const NodeId factor = builder.Const(type, term.factor);
          index =
              builder.Binary(Op::kAdd, index, builder.Binary(Op::kMul, renamed[term.node], factor));
        }
      }
      renamed[id] = builder.Add(node);
    }
    return Schedule(builder.nodes());
  }

  Program& program_;
  Kernel& kernel_;
  const Nodes& nodes_;
  Marks moves_;                              // the values that depend on a load or a loop
  std::map<uint64_t, Wide> first_elements_;  // of the windows of the buffers that became private
};

}  // namespace

bool PrivatizeTemporaries(Program& program) {
  if (program.buffers.empty() || program.buffers.back().space != Space::kTemporary) return false;
  std::vector<int> users(program.buffers.size());
  for (const Kernel& kernel : program.kernels) {
    for (const uint32_t index : kernel.TouchedBuffers()) ++users[index];
  }
  bool changed = false;
  for (Kernel& kernel : program.kernels) {
    std::vector<uint32_t> temporaries = kernel.TouchedBuffers();
    std::erase_if(temporaries, [&](uint32_t index) {
      return program.buffers[index].space != Space::kTemporary || users[index] > 1;
    });
    if (!temporaries.empty()) changed |= Privatizer(program, kernel).Run(temporaries);
  }
  if (changed) Canonicalize(program);
  return changed;
}

}  // namespace foldry::graph
