// The specification's rules on the values of constants in single instructions and types. They hold
// only once those constants are known, so a valid module may break them when it is specialised.
#pragma once

#include <string>

#include "core/spirv/module.h"
#include "core/spirv/passes/facts.h"

namespace foldry::spirv {

// What is wrong with the instruction, or nothing. A constant that is still open breaks no rule.
std::string BrokenValueRule(const Module& module, const Facts& facts, const Inst& inst);

}  // namespace foldry::spirv
