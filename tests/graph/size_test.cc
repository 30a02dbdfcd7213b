// Graphs that are long, deep or wide. A pass that recursed on their size would overflow the stack.
#include <gmock/gmock.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "core/graph/wire.h"
#include "tests/graph/agreement.h"
#include "tests/support/vulkan.h"

namespace foldry::graph {
namespace {

constexpr absl::string_view kOneBuffer = "foldry-graph 1\nbuffer @x u32 slot 0 rank 0\n";

// $0 counts from 0, and $1 from 1.
std::string Repeated(size_t count, absl::string_view lines) {
  std::string text;
  for (size_t i = 0; i < count; ++i) absl::SubstituteAndAppend(&text, lines, i, i + 1);
  return text;
}

// Takes the graph through both readers, all passes and all writers, and gives @x, which starts
// as 1.
uint32_t ResultOfAllSteps(const std::string& text) {
  const std::string wire = WriteWire(MustParse(text));
  for (const v1::Emit emit : {v1::EMIT_SPIRV, v1::EMIT_C}) {
    EXPECT_EQ(CompileGraph(wire, EmitOptions(emit, true)).status(), absl::OkStatus());
  }
  const Program folded =
      MustParse(CompileGraph(wire, EmitOptions(v1::EMIT_GRAPH_TEXT, true)).value().artifact);
  return test::FromBytes<uint32_t>(RunInterpreter(folded, {{Ints({1})}}).value()[0])[0];
}

TEST(Size, ALongChain) {
  constexpr size_t kSteps = 30000;
  uint32_t expected = 1;
  for (size_t i = 0; i < kSteps; ++i) expected = expected % 1000003 + expected * 3;
  EXPECT_EQ(ResultOfAllSteps(absl::StrCat(kOneBuffer, "kernel k\n%v0 = load @x, 0\n",
                                          Repeated(kSteps,
                                                   "%a$0 = rem %v$0, 1000003\n%b$0 = mul %v$0, 3\n"
                                                   "%v$1 = add %a$0, %b$0\n"),
                                          "store @x, 0, %v", kSteps, "\nend")),
            expected);
}

// As a tree, the index would have 2^2000 leaves.
TEST(Size, AnIndexThatSharesItsTerms) {
  const std::string body =
      absl::StrCat("%v0 = load @x, 0\n", Repeated(2000, "%v$1 = add %v$0, %v$0\n"),
                   "%rest = rem %v2000, 4\n%at = add %rest, %v2000\natomic_add @x, %at, 1\nend\n");
  EXPECT_EQ(ResultOfAllSteps(absl::StrCat(kOneBuffer, "kernel a\n", body, "kernel b\n", body)), 3);
}

TEST(Size, TheDeepestNesting) {
  const std::string nest =
      absl::StrCat("%n = load @x, 0\n%trips = min %n, 1\n", Repeated(kMaxNesting, "loop %trips\n"),
                   "atomic_add @x, 0, 1\nreturn\n", Repeated(kMaxNesting + 1, "end\n"));
  EXPECT_EQ(ResultOfAllSteps(absl::StrCat(kOneBuffer, "kernel a\n", nest, "kernel b\n", nest)), 3);
}

// Fusion gives each one a flag for its return, and its own copy of the private buffer.
TEST(Size, TheMostKernels) {
  const std::string text =
      absl::StrCat(kOneBuffer, "private @own u32 size 1\n",
                   Repeated(kMaxDeclarations,
                            "kernel k$0\n%n = load @own, 0\natomic_add @x, %n, 1\nreturn\nend\n"));
  EXPECT_EQ(ResultOfAllSteps(text), 1 + kMaxDeclarations);
  EXPECT_THAT(CompileGraph(text + "kernel more\nend", {}).status().ToString(),
              testing::HasSubstr("at most 10000 kernels; split it"));
}

TEST(Size, TheMostBuffersAndScalars) {
  const std::string text = absl::StrCat(
      "foldry-graph 1\n",
      Repeated(kMaxDeclarations, "buffer @b$0 i32 slot $0 rank 1\nscalar @s$0 i32\n"), "kernel k\n",
      Repeated(kMaxDeclarations, "store @b$0, @b$0.min.0, @s$0\n"), "end");
  v1::Options options;
  EXPECT_THAT(CompileGraph(text, options).status().ToString(),
              testing::HasSubstr("16383 push constants; split it"));
  for (size_t i = 0; i < kMaxDeclarations; ++i) {
    (*options.mutable_bind())[absl::StrCat("b", i, ".min.0")] = "0";
  }
  EXPECT_EQ(CompileGraph(text, options).value().signature.push_constants_size(), kMaxDeclarations);
}

}  // namespace
}  // namespace foldry::graph
