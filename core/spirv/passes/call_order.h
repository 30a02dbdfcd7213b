#pragma once

#include <vector>

#include "core/spirv/module.h"

namespace foldry::spirv {

struct CallOrder {
  std::vector<FunctionIndex> callees_first;
  std::vector<Mark> is_called;
};

// Also marks as open a function through which a cycle of calls is entered.
CallOrder OrderFunctions(Module& module);

}  // namespace foldry::spirv
