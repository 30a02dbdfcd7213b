#include "core/graph/passes/schedule.h"

#include <algorithm>
#include <bit>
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

// The top bit, so that a constant is the second operand of a commutative operation.
constexpr uint64_t kConstantShape = uint64_t{1} << 63;

class Scheduler {
 public:
  Scheduler(const Nodes& nodes, const Marks& live) : nodes_(nodes), facts_(nodes.size()) {
    pure_.reserve(nodes.size());
    slots_.reserve(nodes.size() / 2);
    for (const NodeId id : Ids(nodes)) {
      if (nodes[id].is_pure()) {
        Describe(id);
      } else if (live.empty() || live[id] != 0) {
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

  void Describe(NodeId id) {
    const Node& node = nodes_[id];
    // All but the operands and the immediate, with the wire number for the enum's.
    const uint64_t header = std::bit_cast<std::array<uint64_t, 4>>(node)[0] >> 8;
    Facts facts{MixShape(header << 8 | Info(node.op).wire, 0) + node.immediate};
    if (node.operand_count > 0) {
      const Facts& a = facts_[node.operand[0]];
      const Facts& b = facts_[node.operand[node.operand_count / 2]];
      const Facts& c = facts_[node.operand[node.operand_count - 1]];
      facts.swapped = Has(node.op, kCommutative) && c.shape < a.shape;
      facts.depth = std::max(a.depth, std::max(b.depth, c.depth));
      facts.shape = MixShape(facts.shape, facts.swapped ? c.shape : a.shape);
      if (node.operand_count > 2) facts.shape = MixShape(facts.shape, b.shape);
      facts.shape += facts.swapped ? a.shape : c.shape;
    }
    facts.shape = MixShape(facts.shape, 0) >> 1 | (node.op == Op::kConst ? kConstantShape : 0);
    facts_[id] = facts;
  }

  void Place(NodeId statement) {
    const Op op = nodes_[statement].op;
    headers_.push_back(slots_.size());
    slots_.push_back({statement});
    for (const NodeId operand : nodes_[statement].operands()) {
      if (!facts_[operand].placed) PlaceWithOperands(operand);
    }
    // An else keeps its if as the header: what is hoisted goes before both.
    if (!Has(op, kParent) || Has(op, kCloses)) headers_.pop_back();
    if (op == Op::kEnd) headers_.pop_back();
    facts_[statement] = {.shape = MixShape(1, slots_.size()) >> 1,
                         .depth = static_cast<uint16_t>(headers_.size()),
                         .placed = true};
  }

  NodeId FirstUnplacedOperand(NodeId id) const {
    const Node& node = nodes_[id];
    if (facts_[id].swapped && !facts_[node.operand[1]].placed) return node.operand[1];
    for (const NodeId operand : node.operands()) {
      if (!facts_[operand].placed) return operand;
    }
    return kNoNode;
  }

  // Depth first. A node that waits for an operand is linked from that operand's `slot`.
  void PlaceWithOperands(NodeId id) {
    facts_[id].slot = kNoNode;
    while (id != kNoNode) {
      if (const NodeId operand = FirstUnplacedOperand(id); operand != kNoNode) {
        facts_[operand].slot = std::exchange(id, operand);
        continue;
      }
      Facts& facts = facts_[id];
      pure_.push_back(id);
      id = NodeId{std::exchange(facts.slot, headers_[facts.depth])};
      facts.placed = true;
      ++slots_[facts.slot].preceding;
    }
  }

  const Nodes& nodes_;
  std::vector<Facts> facts_;
  std::vector<Slot> slots_;
  std::vector<uint32_t> headers_;  // by depth: the slot of the statement that is under way there
  std::vector<NodeId> pure_;       // operands first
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

Nodes Schedule(const Nodes& nodes, const Marks& live) { return Scheduler(nodes, live).Finish(); }

void Canonicalize(Program& program) {
  const std::vector<uint32_t> buffers = SortDeclarations(
      program.buffers, [](const Buffer& b) { return std::tie(b.space, b.slot, b.name); });
  const std::vector<uint32_t> scalars =
      SortDeclarations(program.scalars, [](const Scalar& s) { return std::tie(s.name); });
  program.ForEachNodeList([&](Nodes& nodes) {
    for (Node& node : nodes) {
      if (node.names_buffer()) node.immediate = buffers[node.immediate];
      if (node.op == Op::kScalar) node.immediate = scalars[node.immediate];
    }
    nodes = Schedule(nodes);
  });
}

}  // namespace foldry::graph
