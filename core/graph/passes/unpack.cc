#include "core/graph/passes/unpack.h"

#include <algorithm>

namespace foldry::graph {
namespace {

void AddPushConstant(Unpacked& unpacked, const Node& source) {
  const uint32_t size = source.type.width() == 64 ? 8 : 4;
  const uint32_t offset = (unpacked.push_constant_size + size - 1) / size * size;
  unpacked.push_constants.push_back({source, offset, size});
  unpacked.push_constant_size = offset + size;
}

}  // namespace

Unpacked Unpack(const Program& program) {
  Unpacked unpacked;
  unpacked.buffers.resize(program.buffers.size());
  bool asserts = false;
  for (const Kernel& kernel : program.kernels) {
    for (const Node& node : kernel.nodes) {
      asserts |= node.op == Op::kAssert;
      if (!node.names_buffer()) continue;
      BufferUse& use = unpacked.buffers[node.immediate];
      if (Isa(node.op, OpClass::kAtomic)) {
        use.atomic = true;
      } else {
        use.loaded |= Has(node.op, kReads);
        use.stored |= Has(node.op, kWrites);
      }
      if (node.op == Op::kField && !program.Known(node)) use.fields.insert(node.field);
    }
  }
  for (size_t i = 0; i < program.scalars.size(); ++i) {
    const Scalar& scalar = program.scalars[i];
    if (!scalar.bound) AddPushConstant(unpacked, Node::Make(Op::kScalar, scalar.type, {}, i));
  }
  uint32_t free_slot = 0;
  for (size_t i = 0; i < program.buffers.size(); ++i) {
    const Buffer& buffer = program.buffers[i];
    if (!buffer.is_local()) {
      unpacked.buffers[i].slot = buffer.space == Space::kArgument ? buffer.slot : free_slot;
      free_slot = std::max(free_slot, unpacked.buffers[i].slot + 1);
    }
    for (const Field field : unpacked.buffers[i].fields) {
      AddPushConstant(unpacked,
                      {.op = Op::kField, .type = field.type(), .field = field, .immediate = i});
    }
  }
  if (asserts) unpacked.status_slot = free_slot;
  return unpacked;
}

}  // namespace foldry::graph
