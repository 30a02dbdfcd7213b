// Temporary buffers: their forms, their sizes, and what the signature says of those that remain.
#include <gmock/gmock.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "core/graph/text.h"
#include "core/graph/wire.h"
#include "tests/graph/agreement.h"
#include "tests/support/vulkan.h"

namespace foldry::graph {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

// Reverses the first n elements, and adds the last sum of a pair. As PrintText spells it.
constexpr absl::string_view kThreeSizes = R"(foldry-graph 2
name main
buffer @x i32 slot 3 rank 1
scalar @n i32
temporary @copy i32
  size @n, 1:i32, 1:i32
temporary @count i32 size 1
temporary @pairs i32
  %0 = add @x.extent.0, 1:i32
  %1 = div %0, 2:i32
  size %1, 1:i32, 1:i32

kernel spread size 1 1 1
  launch @n, 1:i32, 1:i32
  %0 = global_id x
  %1 = load i32 @x, %0
  store @copy, %0, %1
  %2 = div %0, 2:i32
  %3 = atomic_add @pairs, %2, %1
  %4 = atomic_add @count, 0:i32, 1:i32
end

kernel gather size 1 1 1
  launch @n, 1:i32, 1:i32
  %0 = load i32 @count, 0:i32
  %1 = sub %0, 1:i32
  %2 = global_id x
  %3 = sub %1, %2
  %4 = load i32 @copy, %3
  %5 = div %1, 2:i32
  %6 = load i32 @pairs, %5
  %7 = sub %4, %6
  store @x, %2, %7
  %8 = lt 0:i32, %0
  assert %8
end
)";

std::vector<std::string> Temporaries(absl::string_view text, const v1::Options& options) {
  const Compiled compiled = CompileGraph(text, options).value();
  std::vector<std::string> lines;
  for (const v1::BufferSignature& use : compiled.signature.temporaries()) {
    const v1::GraphBuffer& buffer = use.buffer();
    lines.push_back(absl::StrCat(buffer.name(), " at ", buffer.slot(), ": ",
                                 buffer.size_nodes().empty() ? absl::StrCat(buffer.size()) : "?"));
  }
  return lines;
}

TEST(Temporaries, SurviveBothForms) {
  const Program program = MustParse(kThreeSizes);
  EXPECT_EQ(PrintText(program), kThreeSizes);
  EXPECT_TRUE(ReadWire(WriteWire(program)).value() == program);
  const std::string on_one_line =
      absl::StrReplaceAll(kThreeSizes, {{"\n  size @n, 1:i32, 1:i32", " size @n"}});
  EXPECT_TRUE(MustParse(on_one_line) == program);
}

TEST(Temporaries, CarryValuesBetweenDispatchesAndStartAsZero) {
  const Program program = MustParse(kThreeSizes);
  const auto run = [&](int32_t n) {
    const Arguments arguments{{Ints({10, 20, 30, 40, 50})}, {static_cast<uint32_t>(n)}};
    return test::FromBytes<int32_t>(ExpectAgreement(program, arguments).at(0));
  };
  EXPECT_THAT(run(4), ElementsAre(-30, -40, -50, -60, 50));
  EXPECT_THAT(run(-1), ElementsAre(10, 20, 30, 40, 50));
}

TEST(Temporaries, HaveSlotsAndSizesInTheSignature) {
  v1::Options options = EmitOptions(v1::EMIT_SPIRV);
  EXPECT_THAT(Temporaries(kThreeSizes, options),
              ElementsAre("copy at 4: ?", "count at 5: 1", "pairs at 6: ?"));
  EXPECT_EQ(CompileGraph(kThreeSizes, options).value().signature.status_binding(), 7);
  (*options.mutable_bind())["x.extent.0"] = "9";
  (*options.mutable_bind())["n"] = "-3";
  EXPECT_THAT(Temporaries(kThreeSizes, options),
              ElementsAre("copy at 4: 0", "count at 5: 1", "pairs at 6: 5"));
}

TEST(Temporaries, GoWhenNothingReadsThemAfterwards) {
  constexpr absl::string_view kText = R"(foldry-graph 2
    buffer @x i32 slot 0 rank 1
    scalar @debug bool
    temporary @a i32 size 1
    temporary @b i32 size 1
    temporary @kept i32 size 1
    kernel first
      store @a, 0, 1
      store @kept, 0, 2
    end
    kernel second
      %a = load @a, 0
      atomic_add @b, 0, %a
    end
    kernel third
      %b = load @b, 0, @debug
      %kept = load @kept, 0
      %sum = add %b, %kept
      store @x, 0, %sum
    end)";
  v1::Options options = EmitOptions(v1::EMIT_GRAPH_TEXT);
  EXPECT_THAT(Temporaries(kText, options), ElementsAre("a at 1: 1", "b at 2: 1", "kept at 3: 1"));
  (*options.mutable_bind())["debug"] = "false";
  EXPECT_THAT(Temporaries(kText, options), ElementsAre("kept at 1: 1"));
  const Compiled compiled = CompileGraph(kText, options).value();
  EXPECT_EQ(compiled.signature.hazards(0).buffer(), "kept");
  EXPECT_EQ(RunInterpreter(MustParse(compiled.artifact), {{Ints({0})}, {0}}).value()[0],
            Ints({2}).bytes);
}

TEST(Temporaries, RefuseABadSize) {
  const auto refusal = [](const char* declaration, const char* version = "2") {
    v1::Options options;
    (*options.mutable_bind())["n"] = "65536";
    const std::string text =
        absl::StrCat("foldry-graph ", version, ";scalar @n i32;buffer @x i32 slot 0 rank 0;",
                     declaration, ";kernel k;%v = load @t, 0;store @x, 0, %v;end");
    return CompileGraph(absl::StrReplaceAll(text, {{";", "\n"}}), options).status().ToString();
  };
  EXPECT_EQ(refusal("temporary @t i32 size @n 32767"), "OK");
  EXPECT_THAT(refusal("temporary @t i32 size 1", "1"), HasSubstr("temporary is not in version 1"));
  EXPECT_THAT(refusal("temporary @t i32 size @n @n"), HasSubstr("at most 2147483647 elements"));
  EXPECT_THAT(refusal("temporary @t i32 size 65536 32768"), HasSubstr("line 4, column 18: temp"));
  EXPECT_THAT(refusal("temporary @t i32"), HasSubstr("expected \"size\""));
  EXPECT_THAT(refusal("temporary @t i32 size 1 2 3 4"), HasSubstr("one to three counts"));
  EXPECT_THAT(refusal("temporary @t i32 size 1.5"), HasSubstr("must be i32"));
  EXPECT_THAT(refusal("temporary @t i32 size @t.extent.0"), HasSubstr("only argument buffers"));
  EXPECT_THAT(refusal("temporary @t i32;%i = global_id x;size %i"), HasSubstr("made of constants"));
  EXPECT_THAT(refusal("temporary @t i32;%v = load @x, 0;size %v"), HasSubstr("made of constants"));
  EXPECT_THAT(refusal("temporary @t i32;%v = splat i32x2 1;size 1"), HasSubstr("no vectors"));
}

TEST(Temporaries, AreCheckedOnTheWire) {
  v1::Graph graph;
  ASSERT_TRUE(graph.ParseFromString(WriteWire(MustParse(kThreeSizes))));
  const auto refusal = [&] { return ReadWire(graph.SerializeAsString()).status().ToString(); };
  EXPECT_EQ(graph.version(), 2);
  graph.set_version(1);
  EXPECT_THAT(refusal(), HasSubstr("not in version 1; set the graph's version to 2"));
  graph.set_version(2);
  graph.mutable_buffers(1)->mutable_size_nodes()->RemoveLast();
  EXPECT_THAT(refusal(), HasSubstr("the size of \"copy\" may have only pure nodes"));
  graph.mutable_buffers(1)->mutable_size_nodes(0)->set_scalar(7);
  EXPECT_THAT(refusal(), HasSubstr("the size of \"copy\", node 0 (scalar): there is no scalar 7"));
}

}  // namespace
}  // namespace foldry::graph
