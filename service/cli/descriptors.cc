#include "service/cli/descriptors.h"

#include <vector>

namespace foldry::cli {
namespace {

struct Registration {
  void* runner;
  const void* table;
};

std::vector<Registration>& Postponed() {
  static std::vector<Registration> postponed;
  return postponed;
}

}  // namespace

// See --wrap in the linker's manual. The first is weak, so that with a protobuf which has no such
// function the program links, and starts as usual.
[[gnu::weak]] void Register(void* runner, const void* table) asm("__real_" FOLDRY_REGISTRAR);
void Postpone(void* runner, const void* table) asm("__wrap_" FOLDRY_REGISTRAR);

void Postpone(void* runner, const void* table) { Postponed().push_back({runner, table}); }

void RegisterDescriptors() {
  for (const Registration& call : Postponed()) Register(call.runner, call.table);
}

}  // namespace foldry::cli
