#include "core/graph/emit/c_packs.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "core/graph/spread.h"

namespace foldry::graph {
namespace {

constexpr size_t kMostPackLanes = 8;

class PackPlanner {
 public:
  explicit PackPlanner(const CKernelFacts& facts)
      : facts_(facts),
        nodes_(facts.nodes),
        spreads_(Spreads(nodes_)),
        next_lane_(nodes_.size(), kNoNode),
        shapes_(nodes_.size()) {
    plan_.cost = facts.scalar_cost;
  }

  PackPlan Run() && {
    NodeId previous = kNoNode;
    for (const NodeId id : Ids(nodes_)) {
      shapes_[id] = Shape(id);
      if (nodes_[id].is_pure()) continue;
      if (previous != kNoNode && IsNextLane(nodes_[previous], nodes_[id]) &&
          !facts_.program.buffers[nodes_[id].immediate].type.is_bool()) {
        next_lane_[previous] = id;
      }
      previous = id;
    }
    AddStores();
    for (uint32_t index = 0; index < plan_.packs.size(); ++index) AddOperands(index);
    if (plan_.cost >= facts_.scalar_cost) return {.cost = facts_.scalar_cost};
    std::sort(plan_.sites.begin(), plan_.sites.end());
    return std::move(plan_);
  }

 private:
  // A hash that the lanes of one vector share. It only guides the order of commutative operands.
  uint64_t Shape(NodeId id) const {
    const Node& node = nodes_[id];
    const auto mix = [](uint64_t x) { return std::rotl(x * 0x9E3779B97F4A7C15, 31); };
    if (node.op == Op::kLoad) return mix(mix(node.immediate + 1) + node.operand[0]);
    if (!Isa(node.op, OpClass::kArithmetic)) return node.op == Op::kConst ? 0 : mix(id + 1);
    uint64_t shape = Info(node.op).wire;
    for (const NodeId operand : node.operands()) shape += mix(shapes_[operand]);
    return mix(shape);
  }

  void AddStores() {
    for (NodeId id{0}; id < nodes_.size(); id = NodeId{id + 1}) {
      if (nodes_[id].op != Op::kStore || next_lane_[id] == kNoNode) continue;
      PackLanes lanes;
      for (NodeId lane = id; lane != kNoNode && lanes.size() < kMostPackLanes;) {
        lanes.push_back(std::exchange(lane, next_lane_[lane]));
      }
      lanes.resize(std::bit_floor(lanes.size()));
      id = lanes.back();
      Add(lanes);
    }
  }

  uint32_t Add(const PackLanes& lanes) {
    const auto [known, is_new] = indices_.try_emplace(lanes, plan_.packs.size());
    if (!is_new) return known->second;
    const NodeId last = *std::max_element(lanes.begin(), lanes.end());
    plan_.packs.push_back({lanes});
    plan_.sites.emplace_back(last, known->second);
    for (const NodeId id : lanes) plan_.cost -= uint64_t{facts_.runs[id]} * facts_.ScalarCost(id);
    const int count = static_cast<int>(lanes.size());
    plan_.cost +=
        uint64_t{facts_.runs[last]} *
        (nodes_[last].is_pure() ? facts_.VectorCost(last, count) : facts_.ScalarCost(lanes[0]));
    return known->second;
  }

  bool FormPack(const PackLanes& lanes) const {
    const Node& first = nodes_[lanes[0]];
    for (size_t i = 1; i < lanes.size(); ++i) {
      const Node& node = nodes_[lanes[i]];
      if (first.op == Op::kLoad) {
        if (next_lane_[lanes[i - 1]] != lanes[i]) return false;
      } else if (!Isa(first.op, OpClass::kArithmetic) || node.op != first.op ||
                 nodes_[node.operand[0]].type != nodes_[first.operand[0]].type ||
                 spreads_[lanes[i]] != Spread::kInvocation) {
        return false;
      }
    }
    // Lanes can be paired in more ways than there are nodes.
    return spreads_[lanes[0]] == Spread::kInvocation && plan_.packs.size() < nodes_.size() &&
           std::all_of(lanes.begin(), lanes.end(),
                       [&](NodeId id) { return nodes_[id].operand_count == first.operand_count; });
  }

  void AddOperands(uint32_t index) {
    const PackLanes lanes = plan_.packs[index].lanes;
    const Node& first = nodes_[lanes[0]];
    const int begin = first.is_pure() ? 0 : first.op == Op::kStore ? 1 : 2;
    const int end = first.op == Op::kStore ? 2 : first.operand_count;
    for (int i = begin; i < end; ++i) {
      PackOperand operand;
      for (const NodeId id : lanes) {
        const Node& node = nodes_[id];
        const uint64_t wanted = shapes_[first.operand[0]];
        const bool swaps = Has(node.op, kCommutative) && shapes_[node.operand[0]] != wanted &&
                           shapes_[node.operand[1]] == wanted;
        operand.lanes.push_back(node.operand[swaps ? 1 - i : i]);
      }
      const auto is_like_first = [&](NodeId id) {
        return id == operand.lanes[0] || nodes_[id].op == Op::kConst;
      };
      if (std::all_of(operand.lanes.begin(), operand.lanes.end(), is_like_first)) {
        // A splat or a constant costs next to nothing.
      } else if (FormPack(operand.lanes)) {
        operand.pack = Add(operand.lanes);
      } else {
        plan_.cost += uint64_t{facts_.runs[lanes[0]]} * lanes.size() * kInstructionCost;
      }
      plan_.packs[index].operands.push_back(std::move(operand));
    }
  }

  const CKernelFacts& facts_;
  const Nodes& nodes_;
  const std::vector<Spread> spreads_;
  std::vector<NodeId> next_lane_;  // the next statement, if it is the next lane of an access
  std::vector<uint64_t> shapes_;
  absl::flat_hash_map<PackLanes, uint32_t> indices_;
  PackPlan plan_;
};

}  // namespace

PackPlan PlanPacks(const CKernelFacts& facts) {
  const auto stores_lane = [](const Node& node) { return node.op == Op::kStore && node.part != 0; };
  // A pack could not be carried across a barrier.
  if (facts.has_barrier || std::none_of(facts.nodes.begin(), facts.nodes.end(), stores_lane)) {
    return {.cost = facts.scalar_cost};
  }
  PackPlan plan = PackPlanner(facts).Run();
  // A node that is in several packs was counted as saved for each.
  plan.cost = std::max<Wide>(plan.cost, facts.scalar_cost / kMostPackLanes);
  return plan;
}

}  // namespace foldry::graph
