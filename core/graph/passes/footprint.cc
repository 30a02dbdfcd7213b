#include "core/graph/passes/footprint.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "core/graph/spread.h"

namespace foldry::graph {
namespace {

// As in a number with mixed radix, each id's step must exceed all that the lesser ones can add.
bool IsDisjoint(const Footprint& footprint, Owner owner, const Grid& grid) {
  std::vector<std::pair<int64_t, int64_t>> digits;
  for (size_t i = 0; i < (owner == Owner::kWorkgroup ? 3 : 6); ++i) {
    if (grid[i] > 1) digits.emplace_back(std::abs(footprint.steps[i]), grid[i]);
  }
  if (digits.empty()) return true;
  if (!footprint.known) return false;
  std::sort(digits.begin(), digits.end());
  Wide reach = footprint.rest.max - footprint.rest.min;
  for (const auto& [step, count] : digits) {
    if (step <= reach) return false;
    reach += Wide{step} * (count - 1);
  }
  return reach < Wide{1} << footprint.width;
}

void IncludeInto(std::optional<Footprint>& footprint, const std::optional<Footprint>& other) {
  if (!footprint) {
    footprint = other;
  } else if (other) {
    footprint->Include(*other);
  }
}

class FootprintFinder {
 public:
  FootprintFinder(const Program& program, const Kernel& kernel, Builder& shared)
      : program_(program),
        kernel_(kernel),
        nodes_(kernel.nodes),
        ranges_(program, kernel),
        spreads_(Spreads(nodes_)),
        shared_(nodes_.size()) {
    for (const NodeId id : Ids(nodes_)) {
      if (spreads_[id] == Spread::kProgram) shared_[id] = shared.Add(nodes_[id].Renamed(shared_));
    }
  }

  KernelFootprints Find() const {
    KernelFootprints found;
    const Node& launch = nodes_[kernel_.launch()];
    for (int axis = 0; axis < 3; ++axis) {
      found.workgroups[axis] = shared_[launch.operand[axis]];
      found.grid[axis] = static_cast<int64_t>(ranges_.workgroups(axis).max);
      found.grid[3 + axis] = kernel_.workgroup_size[axis];
    }
    for (const Node& node : nodes_) {
      if (!Has(node.op, kReads | kWrites)) continue;
      if (program_.buffers[node.immediate].is_local()) continue;
      const Footprint by_invocation = OfAccess(node);
      const std::array<std::optional<Footprint>, 2> both = {by_invocation,
                                                            ForWorkgroup(by_invocation)};
      Accesses access;
      if (Has(node.op, kReads)) access.reads = both;
      if (Has(node.op, kWrites)) access.writes = both;
      found.buffers[node.immediate].Include(access);
    }
    return found;
  }

 private:
  // Looks through a cast that keeps all the bits.
  NodeId Unwidened(NodeId id) const {
    const Node& node = nodes_[id];
    if (node.op != Op::kCast) return id;
    const Type from = nodes_[node.operand[0]].type;
    return from.is_integer() && from.width() <= node.type.width() ? node.operand[0] : id;
  }

  Footprint OfAccess(const Node& access) const {
    const NodeId index = Unwidened(access.operand[0]);
    const Type type = nodes_[index].type;
    const Linear sum = Linearize(nodes_, index);
    if (!sum.Bounds(ranges_)) return {.known = false};

    Footprint footprint{.width = type.width(), .rest = {sum.constant, sum.constant}};
    if (!program_.buffers[access.immediate].type.is_vector()) {
      const Type value = access.op == Op::kStore ? nodes_[access.operand[1]].type : access.type;
      footprint.rest = footprint.rest + Interval{access.part, access.part + value.lanes - 1};
    }
    for (const Term term : sum.terms) {
      const Node& node = nodes_[Unwidened(term.node)];
      if (spreads_[term.node] == Spread::kProgram) {
        footprint.base.Add(kI64, shared_[term.node], term.factor);
      } else if (node.op == Op::kWorkgroupId) {
        footprint.steps[node.part] += term.factor;
      } else if (node.op == Op::kLocalId) {
        footprint.steps[3 + node.part] += term.factor;
      } else if (node.op == Op::kGlobalId) {
        footprint.steps[node.part] += term.factor * kernel_.workgroup_size[node.part];
        footprint.steps[3 + node.part] += term.factor;
      } else {
        footprint.rest = footprint.rest + ranges_[term.node] * term.factor;
      }
    }
    return footprint;
  }

  Footprint ForWorkgroup(Footprint footprint) const {
    for (int axis = 0; axis < 3; ++axis) {
      const Interval local{0, kernel_.workgroup_size[axis] - 1};
      footprint.rest = footprint.rest + local * std::exchange(footprint.steps[3 + axis], 0);
    }
    return footprint;
  }

  const Program& program_;
  const Kernel& kernel_;
  const Nodes& nodes_;
  const Ranges ranges_;
  const std::vector<Spread> spreads_;
  std::vector<NodeId> shared_;
};

}  // namespace

void Footprint::Include(const Footprint& other) {
  known = known && other.known && base.terms == other.base.terms && steps == other.steps;
  width = std::min(width, other.width);
  rest = {std::min(rest.min, other.rest.min), std::max(rest.max, other.rest.max)};
}

void Accesses::Include(const Accesses& other) {
  for (size_t owner = 0; owner < reads.size(); ++owner) {
    IncludeInto(reads[owner], other.reads[owner]);
    IncludeInto(writes[owner], other.writes[owner]);
  }
}

bool Accesses::ConflictsWith(const Accesses& other) const {
  return (writes[0] && (other.reads[0] || other.writes[0])) || (reads[0] && other.writes[0]);
}

bool Accesses::StaysWithin(Owner owner, const Accesses& other, const Grid& grid) const {
  const auto index = static_cast<size_t>(owner);
  const auto stays = [&](std::optional<Footprint> mine, const std::optional<Footprint>& theirs) {
    if (!mine || !theirs) return true;
    mine->Include(*theirs);
    return IsDisjoint(*mine, owner, grid);
  };
  return stays(writes[index], other.reads[index]) && stays(reads[index], other.writes[index]) &&
         stays(writes[index], other.writes[index]);
}

KernelFootprints FindFootprints(const Program& program, const Kernel& kernel, Builder& shared) {
  return FootprintFinder(program, kernel, shared).Find();
}

}  // namespace foldry::graph
