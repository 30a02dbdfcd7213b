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

// Multiplies an index out, into each global id times a product, and a bounded rest.
struct Expansion {
  // It is false if the index is not of that form.
  bool Add(NodeId id, const Product& scale, int depth = 0) {
    const Node& node = kernel.nodes[id];
    if (const int axis = GlobalAxis(kernel, node); axis >= 0) {
      return !std::exchange(strides[axis], scale);
    }
    NodeId a = node.operand[0], b = node.operand[1];
    if (depth < kDeepestSum && node.op == Op::kAdd) {
      return Add(a, scale, depth + 1) && Add(b, scale, depth + 1);
    }
    if (depth < kDeepestSum && node.op == Op::kMul) {
      if (spreads[a] == Spread::kProgram) std::swap(a, b);
      if (spreads[b] == Spread::kProgram) return Add(a, scale.Times(kernel.nodes, b), depth + 1);
    }
    rest = rest + ranges[id] * static_cast<int32_t>(scale.constant);
    return scale.factors.empty();
  }

  const Kernel& kernel;
  const Ranges& ranges;
  const std::vector<Spread>& spreads;
  Interval rest;
  std::array<std::optional<Product>, 3> strides;  // by axis
};

}  // namespace

int GlobalAxis(const Kernel& kernel, const Node& node) {
  const bool is_global = node.op == Op::kGlobalId ||
                         (node.op == Op::kWorkgroupId && kernel.workgroup_size[node.part] == 1);
  return is_global ? node.part : -1;
}

DenseIndex FindDenseIndex(const Kernel& kernel, const Ranges& ranges,
                          const std::vector<Spread>& spreads, NodeId index, Interval past,
                          const Extents& extents) {
  Expansion expansion{kernel, ranges, spreads, past};
  if (!expansion.Add(index, {})) return {};
  auto& strides = expansion.strides;
  DenseIndex dense{.elements = kMaxTemporarySize};
  for (const std::optional<Product>& stride : strides) {
    if (stride && stride->factors.empty())
      dense.elements = std::min(dense.elements, stride->constant);
  }
  if (!Interval{0, Wide{dense.elements} - 1}.Contains(expansion.rest)) return {};
  for (Product next{dense.elements}; strides[0] || strides[1] || strides[2];) {
    const auto axis =
        static_cast<int>(std::find(strides.begin(), strides.end(), next) - strides.begin());
    if (axis == 3) return {};
    dense.axes.push_back(axis);
    strides[axis].reset();
    const auto [node, number] = extents[axis];
    next = node == kNoNode ? Product{next.constant * number, next.factors}
                           : next.Times(kernel.nodes, node);
  }
  return dense;
}

}  // namespace foldry::graph
