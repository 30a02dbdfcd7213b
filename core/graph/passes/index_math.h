// Rules for the divisions and remainders that tensor layouts put into indices.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "core/graph/passes/linear.h"
#include "core/graph/passes/simplifier.h"

namespace foldry::graph {

class IndexMath {
 public:
  IndexMath(Simplifier& simplifier, const Kernel& kernel)
      : simplifier_(simplifier), workgroup_size_(kernel.workgroup_size) {}

  // A node equal to `id`, which the simplifier has just given.
  NodeId Simplify(NodeId id);

 private:
  NodeId Divide(NodeId id, Wide divisor);
  NodeId Recombine(NodeId id);
  bool IsNearRemainder(NodeId id);
  void SplitGlobalIds(Linear& linear, Wide divisor);
  NodeId Build(Type type, const Linear& linear);

  Simplifier& simplifier_;
  const std::array<uint32_t, 3> workgroup_size_;
  // By node: 0, or more the nearer a remainder is among its operands. It spares most sums a search.
  std::vector<uint8_t> nearness_;
};

}  // namespace foldry::graph
