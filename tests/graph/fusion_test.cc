// Which boundary fusion leaves between kernels, and that the result is still right everywhere.
#include <gmock/gmock.h>

#include <numeric>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "tests/graph/agreement.h"
#include "tests/support/process.h"
#include "tests/support/vulkan.h"

namespace foldry::graph {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr v1::BoundaryKind kNothing = v1::BOUNDARY_KIND_NONE;
constexpr v1::BoundaryKind kBarrier = v1::BOUNDARY_KIND_WORKGROUP_BARRIER;
constexpr v1::BoundaryKind kFence = v1::BOUNDARY_KIND_DISPATCH;

// Kernels of workgroups of 4, with ";" between lines. Each has three of them unless it launches
// others, and %i, %lane and %group for its ids.
std::string Kernels(const std::vector<std::string>& bodies) {
  std::string text =
      "foldry-graph 1; buffer @x i32 slot 0 rank 1; buffer @y i32 slot 1 rank 1;"
      "workgroup @tile i32 size 4; private @own i32 size 1; scalar @n i32 range -1 3;";
  for (size_t i = 0; i < bodies.size(); ++i) {
    absl::StrAppend(&text, "kernel k", i, " size 4;",
                    "%i = global_id x; %lane = local_id x; %group = workgroup_id x;",
                    bodies[i].starts_with("launch") ? "" : "launch 3;", bodies[i], "; end;");
  }
  return absl::StrReplaceAll(text, {{";", "\n"}});
}

v1::GraphSignature FusedSignature(absl::string_view text) {
  return CompileGraph(text, EmitOptions(v1::EMIT_GRAPH, /*fuse=*/true)).value().signature;
}

// Gives @y afterwards. It starts as 0, and @x as 100, 101 and so on.
std::vector<int32_t> ExpectPlan(const std::vector<std::string>& bodies,
                                const std::vector<v1::BoundaryKind>& expected, uint32_t n = 2) {
  const std::string text = Kernels(bodies);
  SCOPED_TRACE(text);
  const v1::GraphSignature signature = FusedSignature(text);
  std::vector<v1::BoundaryKind> kinds;
  for (const v1::Boundary& boundary : signature.boundaries()) kinds.push_back(boundary.kind());
  EXPECT_EQ(kinds, expected);
  EXPECT_EQ(signature.dispatches_size(), 1 + std::count(kinds.begin(), kinds.end(), kFence));

  std::vector<int32_t> x(24);
  std::iota(x.begin(), x.end(), 100);
  // The back ends see nothing new where nothing is fused.
  const bool fused = signature.dispatches_size() < static_cast<int>(bodies.size());
  const Contents contents =
      ExpectAgreement(MustParse(text), {{Ints(x), Ints(std::vector<int32_t>(12))}, {n}},
                      {.c = fused, .vulkan = fused});
  return test::FromBytes<int32_t>(contents.at(1));
}

constexpr const char* kWriteOwn = "store @x, %i, %i";
constexpr const char* kReadOwn = "%v = load @x, %i; store @y, %i, %v";
constexpr const char* kReadNeighbour =
    "%first = mul %group, 4; %next = xor %lane, 1; %j = add %first, %next;"
    "%v = load @x, %j; store @y, %i, %v";
constexpr const char* kReadReversed = "%j = sub 11, %i; %v = load @x, %j; store @y, %i, %v";

TEST(Fusion, NeedsNothingWhereEachInvocationKeepsToItsElements) {
  ExpectPlan({kWriteOwn, kReadOwn, kWriteOwn}, {kNothing, kNothing});
  ExpectPlan({"%j = mul %i, 2; %v = splat i32x2 %i; store @x, %j, %v",
              "%j = mul %i, 2; %k = add %j, 1; %v = load @x, %k; store @y, %i, %v"},
             {kNothing});
}

TEST(Fusion, NeedsABarrierWithinAWorkgroup) {
  EXPECT_THAT(ExpectPlan({kWriteOwn, kReadNeighbour}, {kBarrier}),
              ElementsAre(1, 0, 3, 2, 5, 4, 7, 6, 9, 8, 11, 10));
  ExpectPlan({kReadNeighbour, kWriteOwn}, {kBarrier});
  ExpectPlan({"launch 1; store @x, %i, 5", "launch 1; %v = load @x, 3; store @y, %i, %v"},
             {kBarrier});
}

TEST(Fusion, LooksAtAllKernelsOfTheDispatch) {
  ExpectPlan({kWriteOwn, "store @y, %i, 1", kReadNeighbour, kReadNeighbour},
             {kNothing, kBarrier, kNothing});
  ExpectPlan({kWriteOwn, "store @y, %i, 1", kReadReversed}, {kNothing, kFence});
}

TEST(Fusion, KeepsEachKindOfHazardAcrossWorkgroupsApart) {
  ExpectPlan({kWriteOwn, "%j = sub 11, %i; store @x, %j, %i"}, {kFence});
  ExpectPlan({kWriteOwn, kReadReversed}, {kFence});
  ExpectPlan({kReadReversed, kWriteOwn}, {kFence});
  ExpectPlan({kWriteOwn, "%last = sub @x.extent.0, 1; %j = sub %last, %i; store @x, %j, %i"},
             {kFence});
  ExpectPlan({kWriteOwn, "%j = add %i, 1; %v = load @x, %j; store @y, %i, %v"}, {kFence});
  ExpectPlan({kWriteOwn, "%v = load i32x2 @x, %i; %w = extract 1, %v; store @y, %i, %w"}, {kFence});
  ExpectPlan({kWriteOwn, "%a = add %i, @n; %j = abs %a; %v = load @x, %j; store @y, %i, %v"},
             {kFence});
}

TEST(Fusion, NeedsAFenceAfterACounterOrAGatedStore) {
  const std::string read = "%v = load @x, 0; store @y, %i, %v";
  EXPECT_EQ(ExpectPlan({"atomic_add @x, 0, 1", read}, {kFence})[0], 112);
  ExpectPlan({"%first = eq %i, 0; store @x, 0, 7, %first", read}, {kFence});
  ExpectPlan({"%first = eq %i, 0; if %first; store @x, %i, 7; end", read}, {kFence});
}

TEST(Fusion, UsesWhatGatesAndBranchesSay) {
  // Rows of 3 in workgroups of 4 would overlap, but for the gate.
  const std::string row = "%start = mul %group, 3; %j = add %start, %lane; %in = lt %lane, 3;";
  const std::string write = row + "store @x, %j, %i, %in";
  ExpectPlan({write, row + "%v = load @x, %j, %in; store @y, %i, %v"}, {kNothing});
  ExpectPlan({write, row + "if %in; %v = load @x, %j; store @y, %i, %v; end"}, {kNothing});
  ExpectPlan({row + "%out = ge %lane, 3; if %out; return; end; store @x, %j, 1", write},
             {kNothing});
  ExpectPlan({write, row + "%v = load @x, %j; store @y, %i, %v"}, {kFence});
  ExpectPlan({write, row + "if %in; else; %v = load @x, %j; store @y, %i, %v; end"}, {kFence});

  const std::string leader = "%first = eq %lane, 0;";
  const std::string total = leader + "store @x, %group, %i, %first";
  ExpectPlan({total, leader + "%v = load @x, %group, %first; store @y, %i, %v"}, {kNothing});
  ExpectPlan({total, "%v = load @x, %group; store @y, %i, %v"}, {kBarrier});
}

TEST(Fusion, KnowsRowsWhoseLengthIsNotConstant) {
  const auto kernel = [](const char* bound, const char* access) {
    return absl::StrCat("launch 1, 3; %row = global_id y; %start = mul %row, @n;",
                        "%j = add %start, %i; %in = ", bound, "; if %in;", access, "; end");
  };
  const char* const read = "%v = load @x, %j; atomic_add @y, %i, %v";
  const std::string write = kernel("lt %i, @n", "store @x, %j, %row");
  ExpectPlan({write, kernel("lt %i, @n", read)}, {kNothing});
  ExpectPlan({write, kernel("le %i, @n", read)}, {kFence});
}

TEST(Fusion, KnowsThatIndicesWrap) {
  // Workgroups 0 and 2 meet at one element.
  const std::string index =
      "%far = mul %group, -2147483648; %j = add %far, %lane;"
      "%even = ne %group, 1;";
  ExpectPlan(
      {index + "store @x, %j, 1, %even", index + "%v = load @x, %j, %even; store @y, %i, %v"},
      {kFence});
}

TEST(Fusion, RunsTheSecondKernelAfterAnEarlyReturn) {
  const std::string leaves =
      "%k = loop 3; %out = eq %k, %lane; if %out; return; end; "
      "store @x, %i, %k; end";
  EXPECT_THAT(ExpectPlan({leaves, kReadNeighbour}, {kBarrier}),
              ElementsAre(0, 100, 2, 1, 0, 104, 2, 1, 0, 108, 2, 1));
}

TEST(Fusion, RunsEachInvocationOnceWhereLaunchesDiffer) {
  const std::vector<std::string> bodies = {
      "launch @n; %count = workgroup_count x; atomic_add @y, %i, %count",
      "launch 1; atomic_add @y, %i, 10"};
  EXPECT_THAT(ExpectPlan(bodies, {kNothing}, 2),
              ElementsAre(12, 12, 12, 12, 2, 2, 2, 2, 0, 0, 0, 0));
  EXPECT_THAT(ExpectPlan(bodies, {kNothing}, ~0U),
              ElementsAre(10, 10, 10, 10, 0, 0, 0, 0, 0, 0, 0, 0));
}

TEST(Fusion, GivesEachKernelFreshLocalMemory) {
  const std::string body =
      "%a = load @own, 0; %b = load @tile, %lane; %c = add %a, %b; atomic_add @y, %i, %c;"
      "store @own, 0, 5; store @tile, %lane, 6";
  EXPECT_THAT(ExpectPlan({body, body}, {kNothing}), testing::Each(0));
}

TEST(Fusion, SaysWhy) {
  const auto reason = [](const std::string& text) {
    return FusedSignature(text).boundaries(0).reason();
  };
  const auto changed = [](const std::vector<std::string>& bodies, const char* from,
                          const char* to) {
    return absl::StrReplaceAll(Kernels(bodies), {{from, to}});
  };
  EXPECT_THAT(reason(Kernels({kWriteOwn, "store @y, %i, 1"})), HasSubstr("neither writes"));
  EXPECT_THAT(reason(Kernels({kWriteOwn, kReadOwn})), HasSubstr("only its own elements of \"x\""));
  EXPECT_THAT(reason(Kernels({kWriteOwn, kReadNeighbour})), HasSubstr("within each workgroup"));
  EXPECT_THAT(reason(Kernels({kWriteOwn, kReadReversed})), HasSubstr("needs a grid-wide fence"));
  EXPECT_THAT(reason(Kernels({"assert false", kReadOwn})), HasSubstr("has an assertion"));
  EXPECT_THAT(reason(Kernels({kWriteOwn, "launch 2, 2"})), HasSubstr("more than one axis"));
  EXPECT_THAT(reason(changed({kWriteOwn, kReadOwn}, "k1 size 4", "k1 size 2")),
              HasSubstr("workgroup sizes differ"));
  const std::string local = "%a = load @own, 0; %b = load @tile, %a; store @y, %i, %b";
  EXPECT_THAT(reason(changed({local, local}, "@tile i32 size 4", "@tile i32 size 4000")),
              HasSubstr("more workgroup memory"));
  EXPECT_THAT(reason(changed({local, local}, "size 1", "size 10000")), HasSubstr("private memory"));
}

TEST(Fusion, MakesOneDispatchOfTheNormalizeExample) {
  const v1::GraphSignature signature =
      FusedSignature(test::ReadFile("examples/normalize.kg").value());
  ASSERT_EQ(signature.dispatches_size(), 1);
  EXPECT_THAT(signature.dispatches(0).kernels(), ElementsAre("reduce", "scale"));
  EXPECT_EQ(signature.boundaries(0).kind(), kBarrier);
}

}  // namespace
}  // namespace foldry::graph
