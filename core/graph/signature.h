// Describes how to call a program.
#pragma once

#include <string>
#include <vector>

#include "core/graph/graph.h"
#include "core/graph/passes/fusion_plan.h"
#include "core/graph/passes/hazards.h"

namespace foldry::v1 {
class GraphSignature;
}

namespace foldry::graph {

// What is known of the source's kernels, some of which fusion may since have merged.
struct Plan {
  std::vector<std::string> kernels;
  std::vector<std::string> buffers;  // as hazards count them
  std::vector<Hazard> hazards;
  std::vector<Boundary> boundaries;
};

// The plan of a program before fusion. Without `fuse`, each kernel has a dispatch of its own.
Plan MakePlan(const Program& program, bool fuse);

// `program` is canonical, and has one kernel for each dispatch of the plan.
void Describe(const Program& program, const Plan& plan, v1::GraphSignature& signature);

}  // namespace foldry::graph
