// Finds what the kernels need of each buffer, so that back ends unpack that and no more.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "core/graph/graph.h"

namespace foldry::graph {

struct BufferUse {
  bool loaded = false;
  bool stored = false;
  bool atomic = false;
  std::set<Field> fields;  // those referred to whose values are not known
  uint32_t slot = 0;       // for Vulkan: temporaries follow the arguments

  bool written() const { return stored || atomic; }
  bool touched() const { return loaded || written(); }
};

struct PushConstant {
  Node source;  // a scalar or a field
  uint32_t offset = 0;
  uint32_t size = 0;
};

struct Unpacked {
  std::vector<BufferUse> buffers;  // as Program::buffers
  // For Vulkan: the scalars that are not bound, and then the fields by buffer.
  std::vector<PushConstant> push_constants;
  uint32_t push_constant_size = 0;
  // For Vulkan: where a failed assertion is reported, if there is any.
  std::optional<uint32_t> status_slot;
};

Unpacked Unpack(const Program& program);

}  // namespace foldry::graph
