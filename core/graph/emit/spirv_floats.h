// Float arithmetic that keeps IEEE 754's special values on Vulkan.
#pragma once

#include "core/graph/builder.h"

namespace foldry::graph {

// Adds nodes that compute `node`, an operation on floats other than min, max or a cast.
//
// Vulkan preserves NaNs, infinities and the sign of zero only in +, -, *, /, comparisons, selects
// and conversions between floats. In GLSL.std.450 a driver may assume that no operand or result is
// one, whatever the execution modes say. So its instructions are used for ordinary numbers alone:
//
//   sqrt x   =>   0 < x && x < inf ? sqrt x : x < 0 ? nan : x
//
// fma stays bare: it stands in inner loops, where a guard would cost several times as much as it.
NodeId AddSpirvFloatArithmetic(Builder& builder, const Node& node);

}  // namespace foldry::graph
