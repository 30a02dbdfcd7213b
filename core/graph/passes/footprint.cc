#include "core/graph/passes/footprint.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "core/graph/passes/dense_index.h"
#include "core/graph/passes/facts.h"
#include "core/graph/passes/gated_range.h"
#include "core/graph/spread.h"

namespace foldry::graph {
namespace {

bool IsOwnPlace(const Footprint& footprint) {
  std::array<bool, 3> is_told_apart{};
  for (int axis = 0; axis < 3; ++axis) {
    const Interval global = footprint.ids[axis].global;
    is_told_apart[axis] = global.max <= global.min;
  }
  for (const auto& [axis, extent] : footprint.dense) {
    if (axis >= 0) is_told_apart[axis] = true;
  }
  return is_told_apart == std::array{true, true, true};
}

// As in a number with mixed radix, each id's step must exceed all that the lesser ones can add.
bool IsDisjoint(const Footprint& footprint, Owner owner) {
  if (IsOwnPlace(footprint)) return true;
  std::vector<std::pair<int64_t, Wide>> digits;  // a step, and how many of it the id may add
  const auto add = [&](int64_t step, Interval ids) {
    if (ids.max > ids.min) digits.emplace_back(std::abs(step), ids.max - ids.min);
  };
  for (int axis = 0; axis < 3; ++axis) {
    const AxisIds& ids = footprint.ids[axis];
    const int64_t group_step = footprint.steps[axis], local_step = footprint.steps[3 + axis];
    if (local_step != 0 && group_step == Wide{local_step} * ids.size) {
      add(local_step, ids.global);
      continue;
    }
    add(group_step, ids.workgroup);
    if (owner == Owner::kInvocation) add(local_step, ids.local);
  }
  if (digits.empty()) return true;
  if (!footprint.known) return false;
  std::sort(digits.begin(), digits.end());
  Wide reach = footprint.rest.max - footprint.rest.min;
  for (const auto& [step, most] : digits) {
    if (step <= reach) return false;
    reach += step * most;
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
        launch_(nodes_[kernel.launch()]),
        ranges_(program, kernel),
        spreads_(Spreads(nodes_)),
        builder_(shared),
        shared_(nodes_.size()) {
    for (const NodeId id : Ids(nodes_)) {
      if (spreads_[id] == Spread::kProgram) shared_[id] = shared.Add(nodes_[id].Renamed(shared_));
    }
  }

  KernelFootprints Find() {
    KernelFootprints found;
    for (int axis = 0; axis < 3; ++axis) found.workgroups[axis] = shared_[launch_.operand[axis]];
    PathFacts path(nodes_);
    for (const Node& node : nodes_) {
      if (node.is_pure()) continue;
      path.Follow(node);
      if (!Has(node.op, kReads | kWrites) || program_.buffers[node.immediate].is_local()) continue;
      const Facts facts = path.With(node.gate());
      const GatedSums sums(nodes_, ranges_, facts);
      Footprint by_invocation = OfAccess(node, sums, Owner::kInvocation);
      by_invocation.dense = DenseShape(node, facts, by_invocation.ids);
      const std::array<std::optional<Footprint>, 2> both = {
          std::move(by_invocation), OfAccess(node, sums, Owner::kWorkgroup)};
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

  // The elements that the access touches, counted from its index.
  Interval Elements(const Node& access) const {
    if (program_.buffers[access.immediate].type.is_vector()) return {};
    const Type value = access.op == Op::kStore ? nodes_[access.operand[1]].type : access.type;
    return {access.part, access.part + value.lanes - 1};
  }

  AxisIds IdsAlong(int axis, const GatedSums& sums) const {
    const int64_t size = kernel_.workgroup_size[axis];
    AxisIds ids{size, {0, ranges_.workgroups(axis).max - 1}, {0, size - 1}, Interval::Of(kI32)};
    for (const auto& [sum, range] : sums.known()) {
      const Node& node = nodes_[sum.terms[0].node];
      if (sum.terms.size() != 1 || sum.terms[0].factor != 1 || node.part != axis) continue;
      if (node.op == Op::kWorkgroupId) ids.workgroup = ids.workgroup & range;
      if (node.op == Op::kLocalId) ids.local = ids.local & range;
      if (node.op == Op::kGlobalId) ids.global = ids.global & range;
    }
    ids.global = ids.global & (ids.workgroup * size + ids.local);
    ids.workgroup = ids.workgroup & Interval{ids.global.min / size, ids.global.max / size};
    ids.local = ids.local & (ids.global + ids.workgroup * -size);
    return ids;
  }

  Footprint OfAccess(const Node& access, const GatedSums& sums, Owner owner) const {
    Footprint footprint;
    for (int axis = 0; axis < 3; ++axis) footprint.ids[axis] = IdsAlong(axis, sums);
    const NodeId index = Unwidened(access.operand[0]);
    const Linear sum = Linearize(nodes_, index);
    footprint.known = sum.Bounds(ranges_).has_value();
    if (!footprint.known) return footprint;

    footprint.width = nodes_[index].type.width();
    footprint.rest = Elements(access);
    Linear rest{.constant = sum.constant};
    for (const Term term : sum.terms) {
      const Node& node = nodes_[Unwidened(term.node)];
      if (spreads_[term.node] == Spread::kProgram) {
        footprint.base.Add(kI64, shared_[term.node], term.factor);
      } else if (node.op == Op::kWorkgroupId || GlobalAxis(kernel_, node) >= 0) {
        const AxisIds& ids = footprint.ids[node.part];
        const bool has_local = node.op == Op::kGlobalId && ids.size > 1;
        footprint.steps[node.part] += term.factor * (has_local ? ids.size : 1);
        if (has_local && owner == Owner::kInvocation) footprint.steps[3 + node.part] += term.factor;
        if (has_local && owner == Owner::kWorkgroup) {
          footprint.rest = footprint.rest + ids.local * term.factor;
        }
      } else if (node.op == Op::kLocalId && owner == Owner::kInvocation) {
        footprint.steps[3 + node.part] += term.factor;
      } else {
        rest.terms.push_back(term);
      }
    }
    footprint.rest = footprint.rest + sums.Bounds(rest);
    return footprint;
  }

  std::vector<std::pair<int, NodeId>> DenseShape(const Node& access, const Facts& facts,
                                                 const std::array<AxisIds, 3>& ids) {
    const NodeId index = Unwidened(access.operand[0]);
    if (nodes_[index].type != kI32) return {};
    Extents extents;
    for (int axis = 0; axis < 3; ++axis) {
      extents[axis].number = static_cast<uint32_t>(ids[axis].global.max + 1);
      if (ids[axis].size == 1) extents[axis].node = launch_.operand[axis];
    }
    for (const auto [test, holds, a, b] : facts) {
      const int axis = GlobalAxis(kernel_, nodes_[a]);
      if (test == Fact::kLess && holds && axis >= 0 && spreads_[b] == Spread::kProgram) {
        extents[axis].node = b;
      }
    }
    std::vector<std::pair<int, NodeId>> shape;
    const DenseIndex dense =
        FindDenseIndex(kernel_, ranges_, spreads_, index, Elements(access), extents);
    if (dense.axes.empty()) return {};
    if (dense.elements > 1) shape.emplace_back(-1, builder_.Const(kI32, dense.elements));
    Wide most = dense.elements;
    for (const int axis : dense.axes) {
      const auto [node, number] = extents[axis];
      shape.emplace_back(axis, node == kNoNode ? builder_.Const(kI32, number) : shared_[node]);
      most *= node == kNoNode ? Wide{number} : ranges_[node].max;
    }
    // Two places could wrap to one index, unless a run has failed already.
    if (most > Wide{1} << 32 && !IsSizeOf(program_.buffers[access.immediate], shape)) return {};
    return shape;
  }

  // Whether each of the extents is a count of the buffer's size, whose product may not wrap.
  bool IsSizeOf(const Buffer& buffer, const std::vector<std::pair<int, NodeId>>& shape) {
    if (buffer.size_nodes.empty() || shape.size() > 3) return false;
    std::vector<NodeId> renamed, counts, extents;
    for (const Node& node : buffer.size_nodes) {
      if (node.is_pure()) renamed.push_back(builder_.Add(node.Renamed(renamed)));
    }
    for (const NodeId count : buffer.size_nodes.back().operands()) counts.push_back(renamed[count]);
    for (const auto& [axis, extent] : shape) extents.push_back(extent);
    extents.resize(counts.size(), builder_.Const(kI32, 1));
    return std::is_permutation(counts.begin(), counts.end(), extents.begin());
  }

  const Program& program_;
  const Kernel& kernel_;
  const Nodes& nodes_;
  const Node& launch_;
  const Ranges ranges_;
  const std::vector<Spread> spreads_;
  Builder& builder_;
  std::vector<NodeId> shared_;  // the builder's node for each of the kernel's, if it has one
};

}  // namespace

void Footprint::Include(const Footprint& other) {
  for (int axis = 0; axis < 3; ++axis) {
    const AxisIds &a = ids[axis], &b = other.ids[axis];
    ids[axis] = {a.size, a.workgroup | b.workgroup, a.local | b.local, a.global | b.global};
  }
  if (dense != other.dense) dense.clear();
  known = known && other.known && base.terms == other.base.terms && steps == other.steps;
  width = std::min(width, other.width);
  rest = rest | other.rest;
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

bool Accesses::StaysWithin(Owner owner, const Accesses& other) const {
  const auto index = static_cast<size_t>(owner);
  const auto stays = [&](std::optional<Footprint> mine, const std::optional<Footprint>& theirs) {
    if (!mine || !theirs) return true;
    mine->Include(*theirs);
    return IsDisjoint(*mine, owner);
  };
  return stays(writes[index], other.reads[index]) && stays(reads[index], other.writes[index]) &&
         stays(writes[index], other.writes[index]);
}

KernelFootprints FindFootprints(const Program& program, const Kernel& kernel, Builder& shared) {
  return FootprintFinder(program, kernel, shared).Find();
}

}  // namespace foldry::graph
