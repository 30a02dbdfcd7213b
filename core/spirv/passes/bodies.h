// The functions as lowering leaves them.
#pragma once

#include "core/base/multimap.h"
#include "core/base/plain_vector.h"
#include "core/spirv/module.h"

namespace foldry::spirv {

struct Bodies {
  // Earlier instructions of functions are left over from the input, and no longer used.
  Indices insts;
  PlainVector<FunctionIndex> callees_first;
  DenseMultimap<InstIndex> users;  // by id; debug information is no user
  PlainVector<InstIndex> notable;  // see Inst::is_notable
};

}  // namespace foldry::spirv
