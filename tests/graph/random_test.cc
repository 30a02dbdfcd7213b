// Random graphs give one result however they are run. GRAPH_SEEDS=FIRST:COUNT runs others.
#include <gtest/gtest.h>

#include <cstdio>
#include <cstdlib>
#include <map>

#include "core/graph/passes/fusion_plan.h"
#include "core/graph/passes/schedule.h"
#include "tests/graph/agreement.h"
#include "tests/graph/random_graph.h"

namespace foldry::graph {
namespace {

void ForEachSeed(uint32_t count, const std::function<void(const RandomCase&)>& check) {
  uint32_t first = 0;
  if (const char* seeds = std::getenv("GRAPH_SEEDS")) {
    ASSERT_EQ(std::sscanf(seeds, "%u:%u", &first, &count), 2);
  }
  for (uint32_t seed = first; seed < first + count; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    check(RandomGraph(seed));
  }
}

TEST(RandomGraphs, AgreeInTheInterpreter) {
  ForEachSeed(400, [](const RandomCase& made) {
    ExpectAgreement(made.program, made.arguments, {.c = false, .vulkan = false});
  });
}

TEST(RandomGraphs, AgreeInC) {
  ForEachSeed(10, [](const RandomCase& made) {
    ExpectAgreement(made.program, made.arguments, {.vulkan = false});
  });
}

TEST(RandomGraphs, AgreeOnVulkan) {
  ForEachSeed(10, [](const RandomCase& made) {
    ExpectAgreement(made.program, made.arguments, {.c = false});
  });
}

TEST(RandomGraphs, HaveEachKindOfBoundary) {
  std::map<Boundary::Kind, int> counts;
  ForEachSeed(200, [&](RandomCase made) {
    Canonicalize(made.program);
    for (const Boundary& boundary : PlanFusion(made.program)) ++counts[boundary.kind];
  });
  EXPECT_GE(counts[Boundary::kNone], 10);
  EXPECT_GE(counts[Boundary::kWorkgroupBarrier], 10);
  EXPECT_GE(counts[Boundary::kDispatch], 10);
}

}  // namespace
}  // namespace foldry::graph
