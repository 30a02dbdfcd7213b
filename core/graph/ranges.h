// What is known of integer and bool values, from declared ranges, launch sizes and loop counts.
// No fact depends on a branch, so each holds wherever its node is placed.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/graph/graph.h"
#include "core/scalar/evaluate.h"
#include "core/scalar/range.h"

namespace foldry::graph {

__extension__ using Wide = __int128;

// The number that the bits stand for in an integer type, and the reverse, which wraps.
constexpr Wide ValueOf(Type type, uint64_t bits) {
  return type.is_signed() ? Wide{type.scalar.SignExtend(bits)} : Wide{bits};
}
constexpr uint64_t BitsOf(Type type, Wide value) {
  return static_cast<uint64_t>(value) & type.scalar.mask();
}

// The integers from `min` to `max`. Unlike a scalar::Range, it does not wrap.
struct Interval {
  Wide min = 0;
  Wide max = 0;

  static constexpr Interval Of(Type type, scalar::Range range) {
    if (type.is_signed()) return {range.SignedMin(type.scalar), range.SignedMax(type.scalar)};
    return {range.UnsignedMin(), range.UnsignedMax(type.scalar)};
  }
  static constexpr Interval Of(Type type) { return Of(type, scalar::Range::Full(type.scalar)); }

  constexpr bool Contains(Wide value) const { return min <= value && value <= max; }
  constexpr bool Contains(Interval other) const { return min <= other.min && other.max <= max; }
  constexpr Interval operator+(Interval other) const { return {min + other.min, max + other.max}; }
  // The intersection, whose `min` may be above its `max`, and the least interval that holds both.
  constexpr Interval operator&(Interval other) const {
    return {std::max(min, other.min), std::min(max, other.max)};
  }
  constexpr Interval operator|(Interval other) const {
    return {std::min(min, other.min), std::max(max, other.max)};
  }
  constexpr Interval operator*(Wide factor) const {
    return factor < 0 ? Interval{max * factor, min * factor} : Interval{min * factor, max * factor};
  }
};

Interval DeclaredInterval(const Scalar& scalar);

// The evaluator's operation for an arithmetic node with operands of that type, if there is one.
std::optional<scalar::Op> EvaluatorOp(const Node& node, Type operand);

// The ranges of a kernel's nodes. The launch must come before the ids, as it does once scheduled.
// It refers to the program and to the nodes, which may grow.
class Ranges {
 public:
  Ranges(const Program& program, const Kernel& kernel, const Nodes& nodes);
  Ranges(const Program& program, const Kernel& kernel) : Ranges(program, kernel, kernel.nodes) {}

  // The range of a node whose operands are covered. The node need not be in the list.
  scalar::Range Compute(const Node& node) const;
  // Covers the next node of the list, whose range the caller has from Compute.
  void Append(scalar::Range range) {
    const Node& node = nodes_[ranges_.size()];
    ranges_.push_back(range);
    if (node.op == Op::kLaunch) NoteLaunch(node);
  }

  size_t size() const { return ranges_.size(); }
  scalar::Range range(NodeId id) const { return ranges_[id]; }
  Interval operator[](NodeId id) const { return Interval::Of(nodes_[id].type, ranges_[id]); }
  // The number of workgroups along an axis, given that any invocation runs.
  Interval workgroups(int axis) const { return workgroups_[axis]; }

 private:
  void NoteLaunch(const Node& node);
  scalar::Range ComputeInput(const Node& node) const;
  Interval ComputeId(const Node& node) const;

  const Program& program_;
  const Nodes& nodes_;
  const std::array<uint32_t, 3> workgroup_size_;
  std::array<Interval, 3> workgroups_;
  std::vector<scalar::Range> ranges_;
};

}  // namespace foldry::graph
