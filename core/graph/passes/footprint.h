// Proves that an element of a buffer is touched by only one invocation, or only one workgroup.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>

#include "core/graph/builder.h"
#include "core/graph/passes/linear.h"

namespace foldry::graph {

// The most workgroups, and then the invocations of one, along x, y and z.
using Grid = std::array<int64_t, 6>;

// Who is to have elements to itself.
enum class Owner : uint8_t { kInvocation, kWorkgroup };

// The indices `base + steps . ids + r`, modulo 2^width, for each r in `rest`.
struct Footprint {
  bool known = true;
  int width = 64;
  Linear base;                     // the same for all invocations
  std::array<int64_t, 6> steps{};  // as Grid; 0 for local ids if the owner is the workgroup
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
  bool StaysWithin(Owner owner, const Accesses& other, const Grid& grid) const;
};

struct KernelFootprints {
  Grid grid{};
  std::array<NodeId, 3> workgroups{};
  std::map<uint32_t, Accesses> buffers;  // arguments and temporaries
};

// Values that hold for the whole run are added to `shared`, so that equal ones of two kernels are
// one node. `workgroups` and each `base` refer to those.
KernelFootprints FindFootprints(const Program& program, const Kernel& kernel, Builder& shared);

}  // namespace foldry::graph
