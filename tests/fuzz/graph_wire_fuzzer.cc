// Fuzzes the reader of .kgb files, and the whole pipeline behind it.
#include <algorithm>
#include <cstdint>
#include <cstring>
#include <random>

#include "core/graph/ops.h"
#include "core/graph/wire.h"
#include "foldry/v1/graph.pb.h"
#include "google/protobuf/stubs/logging.h"
#include "tests/fuzz/graph_checks.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace foldry::graph {
namespace {

// Puts a copy of a node at `place`, and keeps all references as they were.
void InsertNode(v1::GraphKernel& kernel, int place, const v1::GraphNode& node) {
  for (v1::GraphNode& user : *kernel.mutable_nodes()) {
    for (uint32_t& operand : *user.mutable_operands()) {
      if (operand >= static_cast<uint32_t>(place)) ++operand;
    }
  }
  *kernel.add_nodes() = node;
  auto& nodes = *kernel.mutable_nodes();
  std::rotate(nodes.pointer_begin() + place, nodes.pointer_end() - 1, nodes.pointer_end());
}

void MutateNodes(v1::GraphKernel& kernel, std::minstd_rand& random) {
  const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
  const int place = below(kernel.nodes_size());
  v1::GraphNode& node = *kernel.mutable_nodes(place);
  switch (below(6)) {
    case 0:
      return InsertNode(kernel, place, v1::GraphNode(kernel.nodes(below(place + 1))));
    case 1:
      node.clear_type();
      return node.set_op(static_cast<v1::Opcode>(Info(static_cast<Op>(below(kOpCount))).wire));
    case 2:
      node.set_buffer(below(4));
      node.set_dimension(below(2));
      return node.set_bits(below(4) == 0 ? ~0U << below(32) : below(17));
    case 3:
      if (node.operands_size() < 4) return node.add_operands(below(place + 1));
      [[fallthrough]];
    default:
      if (node.operands_size() > 0)
        node.set_operands(below(node.operands_size()), below(place + 1));
  }
}

}  // namespace
}  // namespace foldry::graph

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const absl::string_view bytes(reinterpret_cast<const char*>(data), size);
  if (foldry::graph::IsWireGraph(bytes)) foldry::graph::CheckGraph(bytes);
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned int seed) {
  const google::protobuf::LogSilencer silencer;
  std::minstd_rand random(seed);
  foldry::v1::Graph graph;
  if (random() % 4 == 0 || !graph.ParseFromArray(data, static_cast<int>(size)) ||
      graph.kernels().empty()) {
    return LLVMFuzzerMutate(data, size, max_size);
  }
  auto& kernel = *graph.mutable_kernels(static_cast<int>(random() % graph.kernels_size()));
  if (!kernel.nodes().empty()) foldry::graph::MutateNodes(kernel, random);
  const std::string bytes = graph.SerializeAsString();
  size = std::min(bytes.size(), max_size);
  std::memcpy(data, bytes.data(), size);
  return size;
}
