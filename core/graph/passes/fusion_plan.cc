#include "core/graph/passes/fusion_plan.h"

#include <algorithm>
#include <optional>

#include "absl/strings/str_cat.h"
#include "core/graph/passes/footprint.h"
#include "core/graph/passes/scopes.h"

namespace foldry::graph {
namespace {

// What Vulkan grants on every device.
constexpr uint64_t kPortableWorkgroupBytes = 16 << 10;

// The kernels of one dispatch so far, or one kernel alone.
struct Group {
  Group(const Program& program, const Kernel& kernel, Builder& shared)
      : footprints(FindFootprints(program, kernel, shared)),
        since_barrier(footprints.buffers),
        workgroup_size(kernel.workgroup_size),
        workgroup_bytes(program.LocalBytesOf(kernel).workgroup),
        // Fusion may add a flag for returns, and two levels of scope.
        private_bytes(program.LocalBytesOf(kernel).invocation + 1),
        too_deep(Scopes(kernel.nodes).deepest() + 2 > kMaxNesting),
        asserts(kernel.Contains(Op::kAssert)) {}

  // Widens the launch to hold `next` too, and gives the number of axes along which counts differ.
  int Widen(const Group& next) {
    for (int axis = 0; axis < 3; ++axis) {
      uneven[axis] |= footprints.workgroups[axis] != next.footprints.workgroups[axis];
    }
    return static_cast<int>(std::count(uneven.begin(), uneven.end(), true));
  }

  void Absorb(const Group& next, bool after_barrier) {
    if (after_barrier) since_barrier.clear();
    for (const auto& [buffer, accesses] : next.footprints.buffers) {
      footprints.buffers[buffer].Include(accesses);
      since_barrier[buffer].Include(accesses);
    }
    workgroup_bytes += next.workgroup_bytes;
    private_bytes += next.private_bytes;
    asserts = next.asserts;
  }

  KernelFootprints footprints;
  std::map<uint32_t, Accesses> since_barrier;
  std::array<uint32_t, 3> workgroup_size;
  std::array<bool, 3> uneven{};
  uint64_t workgroup_bytes, private_bytes;
  bool too_deep, asserts;
};

std::optional<std::string> Obstacle(Group& group, const Group& next) {
  if (group.asserts) return "the earlier kernel has an assertion, on which the later may rely";
  if (group.workgroup_size != next.workgroup_size) return "their workgroup sizes differ";
  if (group.Widen(next) > 1) return "their launches differ along more than one axis";
  if (group.workgroup_bytes > 0 && next.workgroup_bytes > 0 &&
      group.workgroup_bytes + next.workgroup_bytes > kPortableWorkgroupBytes) {
    return "together they need more workgroup memory than every device has";
  }
  if (group.private_bytes + next.private_bytes > kMaxPrivateBytes || group.too_deep ||
      next.too_deep) {
    return "together they would exceed the limit on private memory or nesting";
  }
  return std::nullopt;
}

// At most: a flag for the earlier kernel's returns, and a copy of the later one's local memory.
size_t BuffersAdded(const Program& program, const Kernel& earlier, const Kernel& later) {
  size_t count = earlier.Contains(Op::kReturn) ? 1 : 0;
  for (const uint32_t index : later.TouchedBuffers()) {
    if (program.buffers[index].is_local()) ++count;
  }
  return count;
}

Boundary Order(const Program& program, const Group& group, const Group& next) {
  Boundary boundary{Boundary::kNone, "neither writes a buffer that the other touches"};
  for (const auto& [buffer, later] : next.footprints.buffers) {
    const auto earlier = group.footprints.buffers.find(buffer);
    if (earlier == group.footprints.buffers.end() || !earlier->second.ConflictsWith(later))
      continue;
    const std::string name = Quoted(program.buffers[buffer].name);
    std::string harmless = absl::StrCat("each invocation touches only its own elements of ", name);
    if (!earlier->second.StaysWithin(Owner::kInvocation, later)) {
      if (!earlier->second.StaysWithin(Owner::kWorkgroup, later)) {
        return {Boundary::kDispatch,
                absl::StrCat("the dependence through ", name,
                             " may cross workgroups, so it needs a grid-wide fence")};
      }
      const auto recent = group.since_barrier.find(buffer);
      if (recent != group.since_barrier.end() &&
          !recent->second.StaysWithin(Owner::kInvocation, later)) {
        boundary = {Boundary::kWorkgroupBarrier,
                    absl::StrCat("the dependence through ", name, " stays within each workgroup")};
      }
      harmless = absl::StrCat("an earlier barrier orders the dependence through ", name);
    }
    if (boundary.kind == Boundary::kNone) boundary.reason = harmless;
  }
  return boundary;
}

}  // namespace

std::vector<Boundary> PlanFusion(const Program& program) {
  std::vector<Boundary> boundaries;
  Builder shared;
  Group group(program, program.kernels.front(), shared);
  size_t buffers = program.buffers.size();
  for (size_t i = 1; i < program.kernels.size(); ++i) {
    Group next(program, program.kernels[i], shared);
    const size_t added = BuffersAdded(program, program.kernels[i - 1], program.kernels[i]);
    const std::optional<std::string> obstacle =
        buffers + added > kMaxDeclarations ? "together they would exceed the limit on buffers"
                                           : Obstacle(group, next);
    boundaries.push_back(obstacle ? Boundary{Boundary::kDispatch, *obstacle}
                                  : Order(program, group, next));
    if (boundaries.back().kind == Boundary::kDispatch) {
      group = std::move(next);
    } else {
      buffers += added;
      group.Absorb(next, boundaries.back().kind == Boundary::kWorkgroupBarrier);
    }
  }
  return boundaries;
}

}  // namespace foldry::graph
