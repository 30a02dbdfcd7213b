// The range of a gated index, which decides whether generated C checks it.
#include "core/graph/passes/gated_range.h"

#include <gmock/gmock.h>

#include <random>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "tests/graph/agreement.h"

namespace foldry::graph {
namespace {

// Marks the elements of 256 that it reaches, for an i8 index and a gate made of %i and %j.
Program Marker(absl::string_view lines) {
  return MustParse(absl::StrCat("foldry-graph 1\nbuffer @seen bool slot 0 rank 1\nkernel k\n",
                                "%i = loop 9:i8\n%j = loop 5:i8\n", lines,
                                "\nstore @seen, %index, true, %gate\nend\nend\nend"));
}

Interval ClaimedRange(const Program& program) {
  const Kernel& kernel = program.kernels[0];
  return GatedIndexRange(kernel.nodes, Ranges(program, kernel), *(kernel.nodes.end() - 3));
}

TEST(GatedRange, IsExactForPadding) {
  const Interval range = ClaimedRange(Marker(R"(
    %at = add %i, %j
    %before = lt %at, 2
    %after = gt %at, 9
    %outside = or %before, %after
    %gate = not %outside
    %rows = mul %i, 3
    %taps = mul %j, 3
    %padded = add %rows, %taps
    %index = sub %padded, 6)"));
  EXPECT_TRUE(range.min == 0 && range.max == 21);
}

TEST(GatedRange, HoldsAllThatTheInterpreterReaches) {
  std::mt19937 random;
  const auto any = [&]<typename T>(std::initializer_list<T> choices) {
    return choices.begin()[random() % choices.size()];
  };
  const auto sum = [&](const char* name) {
    const auto factor = [&] { return any({0, 0, 1, 1, 1, -1, 2, 3, 40}); };
    const int i = factor(), j = factor();
    return absl::Substitute(
        "%$0i = mul %i, $1\n%$0j = mul %j, $2\n%$0s = add %$0i, %$0j\n"
        "%$0 = add %$0s, $3\n",
        name, i, j, any({0, 1, -3, 6, 120}));
  };
  const auto test = [&](const char* name) {
    const std::string lines = sum(name);
    const char* comparison = any({"lt", "le", "gt", "ge", "ne"});
    const char* limit = any({"2", "5", "-1", "123", "%j"});
    return absl::Substitute("$1%$0c = $2 %$0, $3\n%$0t = ne %$0c, $4\n", name, lines, comparison,
                            limit, any({"true", "false"}));
  };
  int narrowed = 0;
  for (int round = 0; round < 2000; ++round) {
    std::string lines = sum("index");
    lines += test("a");
    lines += test("b");
    absl::StrAppend(&lines, "%both = ", any({"and", "or"}), " %at, %bt\n%gate = ");
    lines += any({"not %both", "ne %both, false"});
    const Program program = Marker(lines);
    const Interval claimed = ClaimedRange(program);
    const std::string seen = RunInterpreter(program, {{{std::string(256, '\0'), 128}}}).value()[0];
    for (int index = -128; index < 128; ++index) {
      ASSERT_TRUE(seen[index + 128] == 0 || claimed.Contains(index)) << index << "\n" << lines;
    }
    const Kernel& kernel = program.kernels[0];
    if (!claimed.Contains(Ranges(program, kernel)[(kernel.nodes.end() - 3)->operand[0]]))
      ++narrowed;
  }
  EXPECT_GT(narrowed, 100);
}

}  // namespace
}  // namespace foldry::graph
