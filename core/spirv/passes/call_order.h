#pragma once

#include "core/base/plain_vector.h"
#include "core/spirv/module.h"

namespace foldry::spirv {

struct CallOrder {
  PlainVector<FunctionIndex> callees_first;
  PlainVector<Mark> is_called;
};

// Also marks as open a function through which a cycle of calls is entered.
CallOrder OrderFunctions(Module& module, Arena& scratch);

}  // namespace foldry::spirv
