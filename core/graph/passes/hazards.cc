#include "core/graph/passes/hazards.h"

#include <map>
#include <optional>

namespace foldry::graph {

std::vector<Hazard> FindHazards(const Program& program) {
  struct History {
    std::optional<uint32_t> writer;
    std::vector<uint32_t> readers;
  };
  std::vector<History> histories(program.buffers.size());
  std::vector<Hazard> hazards;
  for (uint32_t kernel = 0; kernel < program.kernels.size(); ++kernel) {
    std::map<uint32_t, int> effects;
    for (const Node& node : program.kernels[kernel].nodes) {
      if (Has(node.op, kReads | kWrites) && !program.buffers[node.immediate].is_local()) {
        effects[node.immediate] |= Info(node.op).flags;
      }
    }
    for (const auto& [buffer, flags] : effects) {
      History& history = histories[buffer];
      if ((flags & kReads) != 0 && history.writer) {
        hazards.push_back({Hazard::kReadAfterWrite, buffer, *history.writer, kernel});
      }
      if ((flags & kWrites) != 0) {
        for (const uint32_t reader : history.readers) {
          hazards.push_back({Hazard::kWriteAfterRead, buffer, reader, kernel});
        }
        if (history.writer) {
          hazards.push_back({Hazard::kWriteAfterWrite, buffer, *history.writer, kernel});
        }
        history = {kernel, {}};
      }
      if ((flags & kReads) != 0) history.readers.push_back(kernel);
    }
  }
  return hazards;
}

}  // namespace foldry::graph
