// The loads, stores and temporaries that fusion takes away, and those that it must leave.
#include <gmock/gmock.h>

#include <numeric>
#include <random>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/substitute.h"
#include "tests/graph/agreement.h"

namespace foldry::graph {
namespace {

// Kernels of three workgroups of 4, with ";" between lines. %in holds for the first @n invocations.
std::string Chain(const std::vector<std::string>& bodies) {
  std::string text =
      "foldry-graph 2; buffer @x i32 slot 0 rank 1; buffer @y i32 slot 1 rank 1;"
      "scalar @m i32 range 0 12; scalar @n i32 range 0 12;"
      "temporary @t i32 size 64; temporary @u i32 size 64;";
  for (size_t i = 0; i < bodies.size(); ++i) {
    absl::StrAppend(&text, "kernel k", i, " size 4; launch 3; %i = global_id x;",
                    "%lane = local_id x; %group = workgroup_id x; %in = lt %i, @n;", bodies[i],
                    "; end;");
  }
  return absl::StrReplaceAll(text, {{";", "\n"}});
}

Arguments ChainArguments(uint32_t m, uint32_t n) {
  std::vector<int32_t> x(64);
  std::iota(x.begin(), x.end(), 100);
  return {{Ints(x), Ints(std::vector<int32_t>(64, -1))}, {m, n}};
}

// What the fused graph does with memory that is not private, such as "load x, store y".
std::string Traffic(absl::string_view text) {
  const Program fused = MustParse(
      CompileGraph(text, EmitOptions(v1::EMIT_GRAPH_TEXT, /*fuse=*/true)).value().artifact);
  std::string traffic;
  for (const Kernel& kernel : fused.kernels) {
    for (const Node& node : kernel.nodes) {
      if (!Isa(node.op, OpClass::kMemory) || fused.buffers[node.immediate].is_local()) continue;
      absl::StrAppend(&traffic, traffic.empty() ? "" : ", ", Info(node.op).mnemonic, " ",
                      fused.buffers[node.immediate].name);
    }
  }
  return traffic;
}

std::string CheckedTraffic(const std::vector<std::string>& bodies, bool on_back_ends = false) {
  const std::string text = Chain(bodies);
  SCOPED_TRACE(text);
  ExpectAgreement(MustParse(text), ChainArguments(6, 10), {on_back_ends, on_back_ends});
  return Traffic(text);
}

// The three ways in which kernels keep to their bounds.
constexpr std::array kGuards = {
    "%a = load @$0, %i, %in; %b = mul %a, 3; store @$1, %i, %b, %in",
    "if %in; %a = load @$0, %i; %b = mul %a, 3; store @$1, %i, %b; end",
    "%out = ge %i, @n; if %out; return; end; %a = load @$0, %i; %b = mul %a, 3; store @$1, %i, %b"};

std::string Step(absl::string_view guard, const char* from, const char* to) {
  return absl::StrReplaceAll(guard, {{"$0", from}, {"$1", to}});
}

TEST(Forwarding, LeavesAChainOneLoadAndOneStore) {
  for (const char* guard : kGuards) {
    const std::vector through = {Step(guard, "x", "t"), Step(guard, "t", "u"),
                                 Step(guard, "u", "y")};
    EXPECT_EQ(CheckedTraffic(through, /*on_back_ends=*/true), "load x, store y");
    const Compiled fused =
        CompileGraph(Chain(through), EmitOptions(v1::EMIT_GRAPH_TEXT, true)).value();
    EXPECT_EQ(fused.signature.temporaries_size(), 0);
    EXPECT_THAT(fused.artifact, testing::Not(testing::ContainsRegex("select|private")));

    const std::string in_place = Step(guard, "x", "x");
    EXPECT_EQ(CheckedTraffic({in_place, in_place, in_place}), "load x, store x");
    EXPECT_EQ(CheckedTraffic({Step(guard, "x", "y"), Step(guard, "y", "x")}),
              "load x, store y, store x");
  }
}

TEST(Forwarding, GivesWhatALoadWouldWhereItsGateIsShut) {
  EXPECT_EQ(CheckedTraffic({"store @x, %i, %i", "%a = load @x, %i, %in, 7; store @y, %i, %a"}),
            "store x, store y");
  EXPECT_EQ(CheckedTraffic({"store @x, %i, %i, %in", "%a = load @x, %i; store @y, %i, %a"}),
            "store x, load x, store y");
}

TEST(Forwarding, StopsAtWhatMayChangeOrReadTheElement) {
  const auto around = [](const char* between) {
    return CheckedTraffic({absl::StrCat("%j = mul %i, 4; %k = add %j, 1; store @x, %j, 1;", between,
                                        "; %a = load @x, %j; store @x, %j, 2; store @y, %j, %a")});
  };
  EXPECT_EQ(around("store @x, %k, 5"), "store x, store x, store y");
  EXPECT_EQ(around("barrier"), "store x, store y");
  EXPECT_EQ(around("%b = and @m, 1; %c = add %j, %b; store @x, %c, 5"),
            "store x, store x, load x, store x, store y");
  EXPECT_EQ(around("atomic_add @x, %j, 5"), "store x, atomic_add x, load x, store x, store y");
  EXPECT_EQ(around("if %in; store @x, %j, 5; end"), "store x, store x, load x, store x, store y");
  EXPECT_EQ(around("if %in; return; end"), "store x, store x, store y");
  EXPECT_EQ(around("loop @m; %b = load @x, %j; %c = add %b, 1; store @x, %j, %c; end"),
            "store x, load x, store x, load x, store x, store y");
  EXPECT_EQ(around("barrier; %b = xor %j, 4; store @x, %b, 5; barrier"),
            "store x, store x, load x, store x, store y");
}

TEST(Forwarding, MakesATemporaryPrivateWhereBoundsDiffer) {
  EXPECT_EQ(CheckedTraffic({"%few = lt %i, @m; %a = load @x, %i; store @t, %i, %a, %few",
                            Step(kGuards[2], "t", "y")},
                           /*on_back_ends=*/true),
            "load x, store y");
  const std::string row = "%k = loop 3; %start = mul %i, 3; %j = add %start, %k;";
  EXPECT_EQ(CheckedTraffic({row + "%a = load @x, %j; store @t, %j, %a; end",
                            row + "%a = load @t, %j; store @y, %j, %a; end"},
                           /*on_back_ends=*/true),
            "load x, store y");
  EXPECT_EQ(
      CheckedTraffic({"store @t, %i, %i", "%j = xor %i, 1; %a = load @t, %j; store @y, %i, %a"},
                     /*on_back_ends=*/true),
      "store t, load t, store y");
}

TEST(Forwarding, TrustsADenseIndexOnlyIfItCannotWrap) {
  const auto traffic = [](const char* size) {
    const char* const kernel =
        "size 64; launch @across, @h; %x = global_id x; %y = global_id y; %start = mul %y, @w;"
        "%at = add %start, %x; %in = lt %x, @w;";
    return Traffic(absl::StrReplaceAll(
        absl::Substitute("foldry-graph 2; buffer @y i32 slot 0 rank 1; scalar @across i32;"
                         "scalar @h i32; scalar @w i32; temporary @t i32 size $0;"
                         "kernel a $1 store @t, %at, %x, %in; end;"
                         "kernel b $1 %v = load @t, %at, %in; store @y, %at, %v, %in; end",
                         size, kernel),
        {{";", "\n"}}));
  };
  EXPECT_EQ(traffic("@h, @w"), "store y");
  EXPECT_EQ(traffic("@across"), "store t, load t, store y");
}

TEST(Forwarding, KnowsAPlaceOfSeveralElements) {
  const auto traffic = [](int trips) {
    const std::string kernel = absl::StrCat(
        "size 64; launch @across; %i = global_id x; %in = lt %i, @n; %start = mul %i, 4;"
        "%k = loop ",
        trips, "; %at = add %start, %k;");
    return Traffic(absl::StrReplaceAll(
        absl::Substitute("foldry-graph 2; buffer @y i32 slot 0 rank 1; scalar @across i32;"
                         "scalar @n i32; temporary @t i32 size @n, 4;"
                         "kernel a $0 store @t, %at, %i, %in; end; end;"
                         "kernel b $0 %v = load @t, %at, %in; store @y, %at, %v, %in; end; end",
                         kernel),
        {{";", "\n"}}));
  };
  EXPECT_EQ(traffic(4), "store y");
  EXPECT_EQ(traffic(5), "store t, load t, store y");
}

// These may race. The interpreter has one order, which fusion must keep.
class RandomChain {
 public:
  explicit RandomChain(uint32_t seed) : random_(seed) {}

  std::vector<std::string> Bodies() {
    usual_index_ = AnyIndex();
    usual_condition_ = AnyCondition();
    std::vector<std::string> bodies(2 + random_() % 2);
    for (std::string& body : bodies) {
      body =
          "%few = lt %i, @m; %out = ge %i, @n; %first = eq %lane, 0; %three = lt %lane, 3;"
          "%both = and %in, %three; %pair = mul %i, 2; %odd = add %pair, 1; %next = add %i, 1;"
          "%start = mul %group, 3; %row = add %start, %lane;";
      body += Block("%i", 0);
    }
    return bodies;
  }

 private:
  const char* Any(std::initializer_list<const char*> choices) {
    return choices.begin()[random_() % choices.size()];
  }
  bool OneIn(uint32_t odds) { return random_() % odds == 0; }
  const char* AnyIndex() {
    return Any({"%i", "%i", "%pair", "%odd", "%next", "%row", "%group", "0"});
  }
  const char* AnyCondition() { return Any({"%in", "%few", "%out", "%first", "%three", "%both"}); }
  const char* Condition() { return OneIn(4) ? AnyCondition() : usual_condition_; }

  std::string Block(std::string value, int depth) {
    std::string text;
    for (uint32_t left = 1 + random_() % 3; left > 0; --left) {
      const char* const from = Any({"x", "y", "t", "t", "u"});
      const char* const to = Any({"x", "y", "t", "t", "u"});
      const std::string gate = OneIn(2) ? absl::StrCat(", ", Condition()) : "";
      const auto index = [&] { return OneIn(8) ? AnyIndex() : usual_index_; };
      const char* const read = index();
      const char* const written = index();
      const std::string name = absl::StrCat("%v", values_++);
      if (depth < 2 && OneIn(3)) {
        text += OneIn(4) ? "loop 2;" : absl::StrCat("if ", Condition(), ";");
        const bool may_have_else = !text.ends_with("loop 2;");
        text += OneIn(5) ? "return;" : Block(value, depth + 1);
        if (may_have_else && OneIn(4)) text += "else;" + Block(value, depth + 1);
        text += "end;";
      } else if (depth == 0 && OneIn(10)) {
        text += "barrier;";
      } else {
        absl::SubstituteAndAppend(&text,
                                  "$0a = load @$1, $2$3; $0b = mul $0a, 3; $0 = add $0b, $4;", name,
                                  from, read, gate, value);
        absl::StrAppend(&text, OneIn(12) ? "atomic_add @" : "store @", to, ", ", written, ", ",
                        name);
        absl::StrAppend(&text, OneIn(6) ? "" : gate, ";");
        if (OneIn(2)) value = name;
      }
    }
    return text;
  }

  std::mt19937 random_;
  const char* usual_index_ = nullptr;
  const char* usual_condition_ = nullptr;
  int values_ = 0;
};

TEST(Forwarding, KeepsTheResultsOfRandomChains) {
  uint32_t first = 0, count = 3000, fewer_loads = 0;
  if (const char* seeds = std::getenv("GRAPH_SEEDS")) {
    ASSERT_EQ(std::sscanf(seeds, "%u:%u", &first, &count), 2);
  }
  const auto loads = [](const std::string& text, bool fuse) {
    std::string graph = CompileGraph(text, EmitOptions(v1::EMIT_GRAPH_TEXT, fuse)).value().artifact;
    return absl::StrReplaceAll({{"= load ", ""}}, &graph);
  };
  for (uint32_t seed = first; seed < first + count && !HasFailure(); ++seed) {
    const std::string text = Chain(RandomChain(seed).Bodies());
    SCOPED_TRACE(absl::StrCat("seed ", seed, "\n", text));
    ExpectAgreement(MustParse(text), ChainArguments(seed % 13, seed / 13 % 13), {false, false});
    fewer_loads += loads(text, /*fuse=*/true) < loads(text, /*fuse=*/false) ? 1 : 0;
  }
  EXPECT_GT(fewer_loads, count / 5);
}

}  // namespace
}  // namespace foldry::graph
