#include "core/graph/passes/forward.h"

#include <algorithm>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/graph/builder.h"
#include "core/graph/passes/facts.h"
#include "core/graph/passes/footprint.h"
#include "core/graph/passes/linear.h"
#include "core/graph/passes/schedule.h"

namespace foldry::graph {
namespace {

// For each buffer. It bounds the work for an access.
constexpr size_t kMostRememberedStores = 64;

// For each node, a gate such that its value matters only where that is open, or kNoNode.
std::vector<NodeId> GatesOfUses(const Nodes& nodes) {
  std::vector<NodeId> gates(nodes.size(), kNoNode);
  Marks is_used(nodes.size());
  for (size_t id = nodes.size(); id-- > 0;) {
    const Node& node = nodes[id];
    for (int i = 0; i < node.operand_count; ++i) {
      const bool is_gated = Isa(node.op, OpClass::kMemory) && i < GateOperand(node.op);
      const NodeId gate = is_gated ? node.gate() : node.is_pure() ? gates[id] : kNoNode;
      const NodeId operand = node.operand[i];
      gates[operand] = is_used[operand] == 0 || gates[operand] == gate ? gate : kNoNode;
      is_used[operand] = 1;
    }
  }
  return gates;
}

// The scalars of a buffer that an access touches.
struct Place {
  Place(const Buffer& buffer, const Nodes& nodes, const Node& access)
      : index(access.operand[0]),
        index_type(nodes[index].type),
        sum(Linearize(nodes, index)),
        scale(buffer.type.lanes),
        part(access.part),
        lanes((access.op == Op::kStore ? nodes[access.operand[1]] : access).type.lanes) {}

  bool Is(const Place& other) const {
    return index == other.index && part == other.part && lanes == other.lanes;
  }

  bool MayOverlap(const Place& other) const {
    if (index_type != other.index_type || sum.terms != other.sum.terms) return true;
    // If the indices wrap they are further apart than this, by more than any access is wide.
    const uint64_t difference = static_cast<uint64_t>(other.sum.constant) - sum.constant;
    const Wide elements = index_type.scalar.SignExtend(difference & index_type.scalar.mask());
    const Wide distance = elements * scale + other.part - part;
    return distance < lanes && -distance < other.lanes;
  }

  NodeId index;
  Type index_type;
  Linear sum;
  int scale, part, lanes;
};

class Forwarder {
 public:
  Forwarder(const Program& program, const Kernel& kernel)
      : program_(program),
        nodes_(kernel.nodes),
        gates_of_uses_(GatesOfUses(nodes_)),
        builder_(nodes_.size()),
        path_(builder_.nodes()) {
    if (!kernel.Contains(OpClass::kCollective)) return;
    Builder shared;
    footprints_ = FindFootprints(program, kernel, shared);
  }

  Nodes Run() && {
    std::vector<NodeId> renamed(nodes_.size());
    for (const NodeId id : Ids(nodes_)) {
      const Node node = nodes_[id].Renamed(renamed);
      if (!node.is_pure()) Follow(node, id);
      renamed[id] = Isa(node.op, OpClass::kMemory) ? Access(node, id) : builder_.Add(node);
    }
    Marks live(builder_.nodes().size(), 1);
    for (const NodeId id : overwritten_) live[id] = 0;
    return Schedule(builder_.nodes(), live);
  }

 private:
  struct Scope {
    NodeId opener, loop;
  };
  // One whose value is still in memory.
  struct Store {
    NodeId id;
    Place place;
    Facts gate;
    size_t depth;
    Scope scope;
    uint32_t collectives, exits;
    bool may_be_read = false;
  };

  void Follow(const Node& node, NodeId id) {
    path_.Follow(node);
    if (Isa(node.op, OpClass::kCollective)) ++collectives_;
    if (node.op == Op::kReturn || node.op == Op::kBreak) ++exits_;
    if (Has(node.op, kCloses)) scopes_.pop_back();
    if (Has(node.op, kParent)) {
      scopes_.push_back({id, node.op == Op::kLoop ? id : scopes_.back().loop});
    }
  }

  bool IsOwn(uint32_t buffer) const {
    if (program_.buffers[buffer].is_local())
      return program_.buffers[buffer].space == Space::kPrivate;
    return footprints_.buffers.at(buffer).AreOwn();
  }

  // Forgets the stores whose scopes have ended, and those that others may have seen or changed.
  std::vector<Store>& StoresTo(uint32_t buffer) {
    std::vector<Store>& stores = stores_[buffer];
    const bool keeps_all = collectives_ == 0 || IsOwn(buffer);
    std::erase_if(stores, [&](const Store& store) {
      return store.depth >= scopes_.size() || scopes_[store.depth].opener != store.scope.opener ||
             (!keeps_all && store.collectives != collectives_);
    });
    return stores;
  }

  NodeId Access(const Node& node, NodeId original) {
    const Place place(program_.buffers[node.immediate], builder_.nodes(), node);
    std::vector<Store>& stores = StoresTo(node.immediate);
    const auto earlier =
        std::ranges::find_if(stores, [&](const Store& store) { return store.place.Is(place); });
    // In a loop that began after the store, an earlier trip may have changed the element.
    if (node.op == Op::kLoad && earlier != stores.end() &&
        earlier->scope.loop == scopes_.back().loop &&
        Implies(path_.With(node.gate()), earlier->gate)) {
      return Loaded(node, original, builder_[earlier->id].operand[1]);
    }

    const NodeId id = builder_.Add(node);
    const auto may_overlap = [&](const Store& store) { return store.place.MayOverlap(place); };
    if (!Has(node.op, kWrites)) {
      for (Store& store : stores) store.may_be_read |= may_overlap(store);
      return id;
    }
    const Facts gate = FactsOf(builder_.nodes(), node.gate());
    if (node.op == Op::kStore && earlier != stores.end() && !earlier->may_be_read &&
        earlier->depth + 1 == scopes_.size() && earlier->exits == exits_ &&
        Implies(earlier->gate, gate)) {
      overwritten_.push_back(earlier->id);
    }
    std::erase_if(stores, may_overlap);
    if (node.op != Op::kStore) return id;
    if (stores.size() == kMostRememberedStores) stores.erase(stores.begin());
    stores.push_back({id, place, gate, scopes_.size() - 1, scopes_.back(), collectives_, exits_});
    return id;
  }

  NodeId Loaded(const Node& load, NodeId original, NodeId stored) {
    if (load.gate() == kNoNode || gates_of_uses_[original] == nodes_[original].gate())
      return stored;
    NodeId otherwise = load.operand[2];
    if (load.operand_count == 2) {
      otherwise = builder_.Const(load.type.lane(), 0);
      if (load.type.is_vector())
        otherwise = builder_.Add(Node::Make(Op::kSplat, load.type, {otherwise}));
    }
    return builder_.Select(load.gate(), stored, otherwise);
  }

  const Program& program_;
  const Nodes& nodes_;
  const std::vector<NodeId> gates_of_uses_;
  KernelFootprints footprints_;
  Builder builder_;
  PathFacts path_;
  std::vector<Scope> scopes_ = {{kNoNode, kNoNode}};
  // How many have been passed: collective operations, and returns and breaks.
  uint32_t collectives_ = 0, exits_ = 0;
  absl::flat_hash_map<uint32_t, std::vector<Store>> stores_;
  std::vector<NodeId> overwritten_;
};

}  // namespace

void ForwardStores(const Program& program, Kernel& kernel) {
  kernel.nodes = Forwarder(program, kernel).Run();
}

}  // namespace foldry::graph
