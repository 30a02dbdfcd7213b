// Proves that an element of a buffer is touched by only one invocation, or only one workgroup.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "core/graph/builder.h"
#include "core/graph/passes/linear.h"

namespace foldry::graph {

// Who is to have elements to itself.
enum class Owner : uint8_t { kInvocation, kWorkgroup };

// The ids along one axis of the invocations that may make an access.
struct AxisIds {
  int64_t size = 1;  // of a workgroup
  Interval workgroup, local, global;
};

// The indices `base + steps . ids + r`, modulo 2^width, for each r in `rest`.
struct Footprint {
  std::array<AxisIds, 3> ids;
  // If the index is the invocation's place in a dense array: the axes and extents, innermost first.
  // The axis -1 stands for a place of several elements.
  std::vector<std::pair<int, NodeId>> dense;
  bool known = true;  // the members below
  int width = 64;
  Linear base;  // the same for all invocations
  // Of the workgroup ids, and then of the local ids, whose steps are 0 if the workgroup is the
  // owner.
  std::array<int64_t, 6> steps{};
  Interval rest;

  void Include(const Footprint& other);
};

// What some kernels do with one buffer.
struct Accesses {
  // By Owner.
  std::array<std::optional<Footprint>, 2> reads, writes;

  void Include(const Accesses& other);
  // Whether one of the two writes and the other reads or writes.
  bool ConflictsWith(const Accesses& other) const;
  // Whether an element that one of the two writes is touched by only one owner in both.
  bool StaysWithin(Owner owner, const Accesses& other) const;
  // Whether no invocation touches an element that another writes.
  bool AreOwn() const { return StaysWithin(Owner::kInvocation, *this); }
};

struct KernelFootprints {
  std::array<NodeId, 3> workgroups{};
  std::map<uint32_t, Accesses> buffers;  // arguments and temporaries
};

// Values that hold for the whole run are added to `shared`, so that equal ones of two kernels are
// one node. `workgroups`, each `base` and the extents refer to those.
KernelFootprints FindFootprints(const Program& program, const Kernel& kernel, Builder& shared);

}  // namespace foldry::graph
