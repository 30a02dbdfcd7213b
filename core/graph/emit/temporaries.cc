#include "core/graph/emit/temporaries.h"

#include <algorithm>
#include <utility>

#include "core/graph/builder.h"
#include "core/graph/passes/schedule.h"
#include "core/graph/passes/unpack.h"

namespace foldry::graph {
namespace {

// The product of the counts, or some greater number if that is too large.
NodeId AppendSize(Builder& builder, const Nodes& size_nodes) {
  std::vector<NodeId> renamed;
  for (const Node& node : size_nodes) {
    if (node.is_pure()) renamed.push_back(builder.Add(node.Renamed(renamed)));
  }
  const NodeId too_large = builder.Const(kI64, uint64_t{kMaxTemporarySize} + 1);
  NodeId size = builder.Const(kI64, 1);
  for (const NodeId operand : size_nodes.back().operands()) {
    const NodeId count = builder.Binary(Op::kMax, renamed[operand], builder.Const(kI32, 0));
    size = builder.Binary(Op::kMul, size, builder.Convert(Op::kCast, kI64, count));
    size = builder.Binary(Op::kMin, size, too_large);
  }
  return size;
}

// Gives where the size of each buffer is computed, if it is.
std::vector<std::optional<SizeSource>> AddSizeKernel(Program& program) {
  SizeSource next{static_cast<uint32_t>(program.buffers.size()), 0};
  std::vector<std::optional<SizeSource>> sources(next.buffer + 1);
  Builder builder;
  const NodeId one = builder.Const(kI32, 1);
  builder.Statement(Op::kLaunch, {one, one, one});
  for (uint32_t i = 0; i < next.buffer; ++i) {
    if (program.buffers[i].size_nodes.empty()) continue;
    const NodeId size = AppendSize(builder, program.buffers[i].size_nodes);
    builder.Statement(Op::kStore, {builder.Const(kI32, next.element), size}, next.buffer);
    sources[i] = next;
    ++next.element;
  }
  if (next.element == 0) return sources;
  program.buffers.push_back(
      {.name = "sizes", .space = Space::kTemporary, .type = kI64, .size = next.element});
  program.kernels.insert(program.kernels.begin(),
                         {.name = "sizes", .nodes = Schedule(builder.nodes())});
  return sources;
}

}  // namespace

std::vector<Temporary> LowerTemporaries(Program& program, Target target) {
  if (std::none_of(program.buffers.begin(), program.buffers.end(),
                   [](const Buffer& buffer) { return buffer.space == Space::kTemporary; })) {
    return {};
  }
  std::vector<std::optional<SizeSource>> sources(program.buffers.size());
  if (target == Target::kC) sources = AddSizeKernel(program);
  const Unpacked unpacked = Unpack(program);
  std::vector<Temporary> temporaries;
  for (uint32_t i = 0; i < program.buffers.size(); ++i) {
    Buffer& buffer = program.buffers[i];
    if (buffer.space != Space::kTemporary) continue;
    temporaries.push_back({i, buffer.size, sources[i]});
    buffer.bound[{Field::kStride}] = 1;
    if (buffer.size_nodes.empty()) buffer.bound[{Field::kExtent}] = buffer.size;
    buffer.space = Space::kArgument;
    buffer.slot = unpacked.buffers[i].slot;
    buffer.rank = 1;
    buffer.size = 0;
    buffer.size_nodes.clear();
  }
  return temporaries;
}

}  // namespace foldry::graph
