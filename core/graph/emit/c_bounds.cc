#include "core/graph/emit/c_bounds.h"

#include <optional>

#include "absl/container/flat_hash_map.h"
#include "core/graph/passes/gated_range.h"

namespace foldry::graph {
namespace {

// The elements that a buffer certainly has, if its shape is known.
std::optional<Interval> KnownSpan(const Buffer& buffer) {
  if (buffer.space != Space::kArgument) return Interval{0, buffer.size - 1};
  Interval span;
  for (uint32_t d = 0; d < buffer.rank; ++d) {
    const auto dimension = static_cast<uint8_t>(d);
    const std::optional<uint64_t> extent = buffer.Known({Field::kExtent, dimension});
    const std::optional<uint64_t> stride = buffer.Known({Field::kStride, dimension});
    if (!extent || *extent == 0) return std::nullopt;
    if (stride) span = span + Interval{0, *extent - 1} * ValueOf(kI32, *stride);
  }
  return span;
}

}  // namespace

std::vector<IndexCheck> FindIndexChecks(const Program& program, const Nodes& nodes,
                                        const Ranges& ranges) {
  std::vector<IndexCheck> checks(nodes.size());
  absl::flat_hash_map<uint64_t, std::optional<Interval>> spans;
  NodeId previous = kNoNode, first_lane = kNoNode;
  for (const NodeId id : Ids(nodes)) {
    const Node& node = nodes[id];
    if (node.is_pure()) continue;
    if (previous == kNoNode || !IsNextLane(nodes[previous], node)) first_lane = kNoNode;
    previous = id;
    if (!Isa(node.op, OpClass::kMemory)) continue;

    const Buffer& buffer = program.buffers[node.immediate];
    const auto [known, is_new] = spans.try_emplace(node.immediate);
    std::optional<Interval>& span = known->second;
    if (is_new) span = KnownSpan(buffer);
    const int past = buffer.type.is_vector() ? 0 : node.part;
    const auto fits = [&](Interval first) { return span->Contains(first + Interval{past, past}); };
    if (span && (fits(ranges[node.operand[0]]) || fits(GatedIndexRange(nodes, ranges, node)))) {
      continue;
    }
    checks[id] = {.is_needed = true, .is_covered = first_lane != kNoNode};
    if (first_lane == kNoNode) first_lane = id;
    checks[first_lane].last_part = node.part;
  }
  return checks;
}

}  // namespace foldry::graph
