#include "core/graph/passes/fuse.h"

#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "core/graph/builder.h"
#include "core/graph/passes/remove_returns.h"
#include "core/graph/passes/schedule.h"

namespace foldry::graph {
namespace {

class Fuser {
 public:
  explicit Fuser(Program& program) : program_(program) {
    for (const Buffer& buffer : program.buffers) names_.insert(buffer.name);
    for (const Scalar& scalar : program.scalars) names_.insert(scalar.name);
  }

  // `plan` holds the boundaries between `kernels`.
  Kernel Merge(absl::Span<Kernel> kernels, absl::Span<const Boundary> plan) {
    if (kernels.size() == 1) return std::move(kernels.front());
    for (Kernel& kernel : kernels) NestAfterReturns(kernel);
    // Only the last kernel's return may end the merged one.
    for (Kernel& kernel : kernels.first(kernels.size() - 1)) {
      if (!kernel.Contains(Op::kReturn)) continue;
      const uint32_t flag = AddLocal({.space = Space::kPrivate, .type = kBool, .size = 1});
      kernel.nodes = RemoveReturns(kernel.nodes, flag);
    }

    Builder builder;
    std::vector<Part> parts;
    for (const Kernel& kernel : kernels) parts.push_back(Start(builder, kernel));
    Node launch = parts.front().launch;
    for (const Part& part : parts) {
      for (int axis = 0; axis < 3; ++axis) {
        NodeId& count = launch.operand[axis];
        const NodeId own = part.launch.operand[axis];
        if (count != own) count = builder.Binary(Op::kMax, count, own);
      }
    }
    builder.Add(launch);
    locals_in_use_.clear();
    for (size_t i = 0; i < parts.size(); ++i) {
      if (i > 0 && plan[i - 1].kind == Boundary::kWorkgroupBarrier) builder.Statement(Op::kBarrier);
      Append(builder, kernels[i], parts[i], launch);
    }
    return {kernels.front().name, kernels.front().workgroup_size, std::move(builder).Finish()};
  }

 private:
  // One kernel, copied as far as its launch.
  struct Part {
    std::vector<NodeId> renamed;
    Node launch;
  };

  static Part Start(Builder& builder, const Kernel& kernel) {
    Part part;
    const NodeId launch = kernel.launch();
    for (size_t i = 0; i < launch; ++i) {
      part.renamed.push_back(builder.Add(kernel.nodes[i].Renamed(part.renamed)));
    }
    part.launch = kernel.nodes[launch].Renamed(part.renamed);
    part.renamed.push_back(kNoNode);
    return part;
  }

  void Append(Builder& builder, const Kernel& kernel, Part& part, const Node& launch) {
    // Local memory starts as zero in each kernel, so a second user gets its own.
    absl::flat_hash_map<uint64_t, uint32_t> buffers;
    for (const uint32_t index : kernel.TouchedBuffers()) {
      const bool taken = program_.buffers[index].is_local() && !locals_in_use_.insert(index).second;
      buffers[index] = taken ? AddLocal(program_.buffers[index]) : index;
    }
    // Workgroups beyond the kernel's own launch skip it.
    int guards = 0;
    for (uint8_t axis = 0; axis < 3; ++axis) {
      const NodeId own = part.launch.operand[axis];
      if (own == launch.operand[axis]) continue;
      const NodeId id = builder.Add({.op = Op::kWorkgroupId, .type = kI32, .part = axis});
      builder.Statement(Op::kIf, {builder.Binary(Op::kLt, id, own)});
      ++guards;
    }
    while (part.renamed.size() < kernel.nodes.size()) {
      Node node = kernel.nodes[part.renamed.size()].Renamed(part.renamed);
      if (Isa(node.op, OpClass::kMemory)) node.immediate = buffers[node.immediate];
      part.renamed.push_back(node.op == Op::kWorkgroupCount ? part.launch.operand[node.part]
                                                            : builder.Add(node));
    }
    for (; guards > 0; --guards) builder.Statement(Op::kEnd);
  }

  uint32_t AddLocal(Buffer buffer) {
    do {
      buffer.name = absl::StrCat("fused_", next_name_++);
    } while (names_.contains(buffer.name));
    program_.buffers.push_back(std::move(buffer));
    return program_.buffers.size() - 1;
  }

  Program& program_;
  absl::flat_hash_set<std::string> names_;
  absl::flat_hash_set<uint32_t> locals_in_use_;
  uint32_t next_name_ = 0;
};

}  // namespace

void Fuse(Program& program, const std::vector<Boundary>& plan) {
  Fuser fuser(program);
  std::vector<Kernel> kernels = std::exchange(program.kernels, {});
  for (size_t first = 0, last = 0; first < kernels.size(); first = ++last) {
    while (last < plan.size() && plan[last].kind != Boundary::kDispatch) ++last;
    program.kernels.push_back(fuser.Merge(absl::MakeSpan(kernels).subspan(first, last - first + 1),
                                          absl::MakeConstSpan(plan).subspan(first, last - first)));
  }
  Canonicalize(program);
}

}  // namespace foldry::graph
