// A variant is a module under one set of options. This is all the state that belongs to one.
#pragma once

#include "core/spirv/module.h"
#include "core/spirv/options.h"
#include "core/spirv/passes/bodies.h"
#include "core/spirv/passes/dependencies.h"
#include "core/spirv/passes/entry_points.h"
#include "core/spirv/passes/forbidden_constants.h"
#include "core/spirv/passes/propagate.h"
#include "core/spirv/passes/reflection.h"
#include "core/spirv/passes/specialise.h"
#include "core/spirv/passes/structure.h"

namespace foldry::spirv {

// Computed once for a module.
struct Analyses {
  Bodies bodies;
  Dependencies dependencies;
  Constants constants;
  ComputedScopes computed_scopes;
  PlainVector<InstIndex> value_dependent;  // see FindValueDependent
};

struct Variant {
  const Analyses& analyses;
  const Options& options;
  EntryPoints entries;
  SpecValues spec_values;
  Facts& facts;
  Arena& scratch;
  InstSet stale_reflection;
  Reach reach;
  BlockPlans plans;
};

}  // namespace foldry::spirv
