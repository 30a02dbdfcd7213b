#include "core/graph/passes/dense_index.h"

#include <algorithm>
#include <optional>
#include <utility>

namespace foldry::graph {
namespace {

constexpr int kDeepestSum = 6, kDeepestProduct = 3;

// A constant times some values of the whole run, which are in order.
struct Product {
  uint32_t constant = 1;
  std::vector<NodeId> factors;

  Product Times(const Nodes& nodes, NodeId id, int depth = 0) const {
    const Node& node = nodes[id];
    if (node.op == Op::kMul && depth < kDeepestProduct) {
      return Times(nodes, node.operand[0], depth + 1).Times(nodes, node.operand[1], depth + 1);
    }
    Product product = *this;
    if (node.op == Op::kConst) {
      product.constant *= static_cast<uint32_t>(node.immediate);
    } else {
      product.factors.insert(std::ranges::upper_bound(product.factors, id), id);
    }
    return product;
  }
  bool operator==(const Product&) const = default;
};

// By axis.
using Strides = std::array<std::optional<Product>, 3>;

// Multiplies the index out. It is false unless each term is an id of its own times a product.
bool FindStrides(const Kernel& kernel, const std::vector<Spread>& spreads, NodeId id,
                 const Product& scale, int depth, Strides& strides) {
  const Node& node = kernel.nodes[id];
  if (const int axis = GlobalAxis(kernel, node); axis >= 0) {
    return !std::exchange(strides[axis], scale);
  }
  if (depth == kDeepestSum || (node.op != Op::kAdd && node.op != Op::kMul)) return false;
  const auto find = [&](NodeId operand, const Product& by) {
    return FindStrides(kernel, spreads, operand, by, depth + 1, strides);
  };
  NodeId a = node.operand[0], b = node.operand[1];
  if (node.op == Op::kAdd) return find(a, scale) && find(b, scale);
  if (spreads[a] == Spread::kProgram) std::swap(a, b);
  return spreads[b] == Spread::kProgram && find(a, scale.Times(kernel.nodes, b));
}

}  // namespace

int GlobalAxis(const Kernel& kernel, const Node& node) {
  const bool is_global = node.op == Op::kGlobalId ||
                         (node.op == Op::kWorkgroupId && kernel.workgroup_size[node.part] == 1);
  return is_global ? node.part : -1;
}

std::vector<int> DenseAxes(const Kernel& kernel, const std::vector<Spread>& spreads, NodeId index,
                           const Extents& extents) {
  Strides strides;
  if (!FindStrides(kernel, spreads, index, {}, 0, strides)) return {};
  std::vector<int> axes;
  for (Product next; strides != Strides{};) {
    const auto axis =
        static_cast<int>(std::find(strides.begin(), strides.end(), next) - strides.begin());
    if (axis == 3) return {};
    axes.push_back(axis);
    strides[axis].reset();
    const auto [node, number] = extents[axis];
    next = node == kNoNode ? Product{next.constant * number, next.factors}
                           : next.Times(kernel.nodes, node);
  }
  return axes;
}

}  // namespace foldry::graph
