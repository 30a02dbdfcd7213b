#include "core/graph/passes/schedule.h"

#include <algorithm>
#include <numeric>
#include <tuple>
#include <utility>

namespace foldry::graph {
namespace {

// Not absl::Hash, which differs from run to run. A collision can only cost a cache miss.
constexpr uint64_t MixShape(uint64_t hash, uint64_t value) {
  hash = (hash ^ value) * 0x9E3779B97F4A7C15;
  return hash ^ (hash >> 29);
}

class Scheduler {
 public:
  Scheduler(const Nodes& nodes, const std::vector<bool>& live)
      : nodes_(nodes), facts_(nodes.size()) {
    pure_.reserve(nodes.size());
    for (const NodeId id : Ids(nodes)) {
      if (nodes[id].is_pure()) {
        Describe(id);
      } else if (live.empty() || live[id]) {
        Place(id);
      }
    }
  }

  Nodes Finish() {
    uint32_t next = 0;
    for (Slot& slot : slots_) next += std::exchange(slot.preceding, next) + 1;
    std::vector<NodeId> renamed(nodes_.size());
    for (const NodeId id : pure_) renamed[id] = NodeId{slots_[facts_[id].slot].preceding++};
    Nodes scheduled(next);
    for (const Slot& slot : slots_) {
      renamed[slot.statement] = NodeId{slot.preceding};
      scheduled[slot.preceding] = nodes_[slot.statement].Renamed(renamed);
    }
    for (const NodeId id : pure_) {
      Node& node = scheduled[renamed[id]] = nodes_[id].Renamed(renamed);
      if (facts_[id].swapped) std::swap(node.operand[0], node.operand[1]);
    }
    return scheduled;
  }

 private:
  struct Facts {
    uint64_t shape = 0;  // a hash of what the node computes, free of node numbers
    uint32_t slot = 0;
    uint16_t depth = 0;  // of the scope that its value lives in
    bool swapped = false;
    bool placed = false;
  };
  // A statement, and the number of pure nodes that go just before it.
  struct Slot {
    NodeId statement;
    uint32_t preceding = 0;
  };

  NodeId Operand(NodeId id, int index) const {
    return nodes_[id].operand[facts_[id].swapped ? 1 - index : index];
  }

  void Describe(NodeId id) {
    const Node& node = nodes_[id];
    Facts& facts = facts_[id];
    if (Has(node.op, kCommutative)) {
      const auto rank = [this](NodeId operand) {
        return std::pair(nodes_[operand].op == Op::kConst, facts_[operand].shape);
      };
      facts.swapped = rank(node.operand[1]) < rank(node.operand[0]);
    }
    uint64_t header = Info(node.op).wire;
    for (const uint8_t byte :
         {static_cast<uint8_t>(node.type.scalar.kind), node.type.scalar.width, node.type.lanes,
          node.part, static_cast<uint8_t>(node.field.kind), node.field.dimension}) {
      header = header << 8 | byte;
    }
    facts.shape = MixShape(MixShape(0, header), node.immediate);
    for (int i = 0; i < node.operand_count; ++i) {
      const Facts& operand = facts_[Operand(id, i)];
      facts.shape = MixShape(facts.shape * 3, operand.shape);
      facts.depth = std::max(facts.depth, operand.depth);
    }
  }

  void Place(NodeId statement) {
    const Op op = nodes_[statement].op;
    headers_.push_back(slots_.size());
    slots_.push_back({statement});
    for (const NodeId operand : nodes_[statement].operands()) PlaceWithOperands(operand);
    // An else keeps its if as the header: what is hoisted goes before both.
    if (!Has(op, kParent) || Has(op, kCloses)) headers_.pop_back();
    if (op == Op::kEnd) headers_.pop_back();
    facts_[statement] = {.shape = MixShape(1, slots_.size()),
                         .depth = static_cast<uint16_t>(headers_.size()),
                         .placed = true};
  }

  void PlaceWithOperands(NodeId root) {
    if (!facts_[root].placed) stack_.emplace_back(root, 0);
    while (!stack_.empty()) {
      const NodeId id = stack_.back().first;
      const int next = stack_.back().second++;
      if (next < nodes_[id].operand_count) {
        if (!facts_[Operand(id, next)].placed) stack_.emplace_back(Operand(id, next), 0);
        continue;
      }
      stack_.pop_back();
      Facts& facts = facts_[id];
      facts.placed = true;
      facts.slot = headers_[facts.depth];
      ++slots_[facts.slot].preceding;
      pure_.push_back(id);
    }
  }

  const Nodes& nodes_;
  std::vector<Facts> facts_;
  std::vector<Slot> slots_;
  std::vector<uint32_t> headers_;  // by depth: the slot of the statement that is under way there
  std::vector<NodeId> pure_;       // operands first
  std::vector<std::pair<NodeId, int>> stack_;
};

// Sorts `items` by `key`, and gives each one's new index by its old one.
template <typename Item, typename Key>
std::vector<uint32_t> SortDeclarations(std::vector<Item>& items, Key key) {
  std::vector<uint32_t> order(items.size()), moved_to(items.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(),
            [&](uint32_t a, uint32_t b) { return key(items[a]) < key(items[b]); });
  std::vector<Item> sorted;
  sorted.reserve(items.size());
  for (const uint32_t index : order) {
    moved_to[index] = sorted.size();
    sorted.push_back(std::move(items[index]));
  }
  items = std::move(sorted);
  return moved_to;
}

}  // namespace

Nodes Schedule(const Nodes& nodes, const std::vector<bool>& live) {
  return Scheduler(nodes, live).Finish();
}

void Canonicalize(Program& program) {
  const std::vector<uint32_t> buffers = SortDeclarations(
      program.buffers, [](const Buffer& b) { return std::tie(b.space, b.slot, b.name); });
  const std::vector<uint32_t> scalars =
      SortDeclarations(program.scalars, [](const Scalar& s) { return std::tie(s.name); });
  for (Kernel& kernel : program.kernels) {
    for (Node& node : kernel.nodes) {
      if (node.names_buffer()) node.immediate = buffers[node.immediate];
      if (node.op == Op::kScalar) node.immediate = scalars[node.immediate];
    }
    kernel.nodes = Schedule(kernel.nodes);
  }
}

}  // namespace foldry::graph
