// What folding does and leaves. Each case is also interpreted before and after, on many inputs.
#include "core/graph/passes/fold.h"

#include <gmock/gmock.h>

#include "absl/strings/str_cat.h"
#include "core/graph/ranges.h"
#include "core/graph/text.h"
#include "tests/graph/agreement.h"

namespace foldry::graph {
namespace {

constexpr absl::string_view kFoldPrelude = R"(foldry-graph 1
  buffer @x i32 slot 0 rank 1
  private @own i32 size 4
  scalar @any i32
  scalar @byte i32 range 0 200
  scalar @signed i32 range -9 9
  scalar @small i32 range 0 3
  kernel k size 4
    launch 2
)";

void ExpectSameResults(const Program& before, const Program& after) {
  for (const int any : {INT32_MIN, -7, 0, 5, INT32_MAX}) {
    for (const int byte : {0, 1, 127, 128, 200}) {
      for (int number = -9; number <= 9; number += 3) {
        Arguments arguments{{Ints({3, 1, 4, 1, 5, 9, 2, 6})}};
        for (const int value : {any, byte, number, (number + byte) & 3}) {
          arguments.scalars.push_back(BitsOf(kI32, value));
        }
        ASSERT_EQ(RunInterpreter(after, arguments).value(),
                  RunInterpreter(before, arguments).value());
      }
    }
  }
}

// Both are kernels' bodies, with ";" between lines.
void ExpectFolds(std::string body, std::string expected) {
  SCOPED_TRACE(body);
  const auto parse = [](std::string& lines) {
    std::replace(lines.begin(), lines.end(), ';', '\n');
    return MustParse(absl::StrCat(kFoldPrelude, lines, "\nend"));
  };
  const Program program = parse(body);
  Program folded = program;
  Fold(folded);
  EXPECT_EQ(PrintText(folded), PrintText(parse(expected)));
  ExpectSameResults(program, folded);
}

void ExpectStays(const std::string& body) { ExpectFolds(body, body); }

// The lines make %r.
std::string Stored(const char* lines) { return absl::StrCat(lines, "; store @x, 0, %r"); }

TEST(Fold, EvaluatesConstants) {
  ExpectFolds(Stored("%a = mul 6, 7; %f = cast f32 %a; %h = div %f, 4.0; %r = cast i32 %h"),
              "store @x, 0, 10");
  ExpectFolds("store @x, 0, @x.type_bits", "store @x, 0, 32");
  ExpectFolds(Stored("%a = add @any, 3; %b = sub %a, 3; %c = mul %b, 1; %r = xor %c, 0"),
              "store @x, 0, @any");
  ExpectFolds(Stored("%v = splat i32x2 @any; %w = insert 1, %v, 8; %r = extract 0, %w"),
              "store @x, 0, @any");
}

TEST(Fold, LeavesFloatsThatMayBeNanOrNegativeZero) {
  for (const char* line : {"mul %f, 0.0", "add %f, 0.0", "div %f, %f", "sub %f, %f", "sin 1.0"}) {
    ExpectStays(
        absl::StrCat("%f = bitcast f32 @any; %g = ", line, ";", Stored("%r = cast i32 %g")));
  }
}

TEST(Fold, WrapsRanges) {
  constexpr const char* kIsNegative = "%low = lt %n, 0; store @x, 0, 1, %low";
  ExpectStays(absl::StrCat("%n = cast i8 @byte;", kIsNegative));
  ExpectFolds(absl::StrCat("%n = cast i16 @byte;", kIsNegative), "");
  ExpectStays(absl::StrCat("%n = add @byte, 2147483448;", kIsNegative));
  ExpectFolds(absl::StrCat("%n = add @byte, 2147483447;", kIsNegative), "");
  ExpectStays(absl::StrCat("%n = abs @any;", kIsNegative));
}

TEST(Fold, SimplifiesIndicesThatAreNeverNegative) {
  const std::string index = "%row = mul @byte, 4; %i = add %row, @small;";
  ExpectFolds(index + Stored("%r = div %i, 4"), "store @x, 0, @byte");
  ExpectFolds(index + Stored("%r = rem %i, 4"), "store @x, 0, @small");
  ExpectFolds(index + Stored("%r = rem %i, 2"), Stored("%r = rem @small, 2"));
  ExpectFolds(Stored("%i = global_id x; %r = div %i, 4"), Stored("%r = workgroup_id x"));
  ExpectFolds(Stored("%i = global_id x; %r = rem %i, 4"), Stored("%r = local_id x"));
}

TEST(Fold, LeavesIndicesThatMayBeNegativeOrWrap) {
  for (const char* row :
       {"%row = mul @signed, 4;", "%row = mul @any, 4;", "%row = mul @byte, 1073741824;"}) {
    for (const char* last : {"%r = div %i, 4", "%r = rem %i, 4"}) {
      ExpectStays(absl::StrCat(row, "%i = add %row, @small;", Stored(last)));
    }
  }
}

TEST(Fold, AppliesTheRulesThatHoldForEitherSign) {
  ExpectFolds(Stored("%q = div @any, 7; %m = rem @any, 7; %p = mul %q, 7; %r = add %p, %m"),
              "store @x, 0, @any");
  ExpectStays(Stored("%q = div @any, 7; %m = rem @any, 7; %p = mul %q, 8; %r = add %p, %m"));
  ExpectFolds(Stored("%q = div @any, 2; %r = div %q, 3"), Stored("%r = div @any, 6"));
  ExpectFolds(Stored("%m = rem @any, 6; %r = rem %m, 3"), Stored("%r = rem @any, 3"));
  ExpectStays(Stored("%m = rem @any, 6; %r = rem %m, 4"));
}

TEST(Fold, DropsTheGatesAndBranchesThatRangesDecide) {
  ExpectFolds("%i = global_id x; %in = lt %i, 8; store @x, %i, 1, %in; assert %in",
              "%i = global_id x; store @x, %i, 1");
  ExpectStays("%i = global_id x; %in = lt %i, 7; store @x, %i, 1, %in");
  ExpectFolds(Stored("%no = gt @small, 3; %r = load @x, 99, %no, @any"), "store @x, 0, @any");
  ExpectFolds("%yes = le @small, 3; if %yes; store @x, 0, 1; else; store @x, 0, 2; end",
              "store @x, 0, 1");
  ExpectFolds("%no = lt @byte, 0; if %no; store @x, 0, 1; else; store @x, 0, 2; end",
              "store @x, 0, 2");
}

TEST(Fold, RemovesLoopsOfNoOrOneTrip) {
  ExpectFolds("%n = sub @small, 3; %i = loop %n; store @x, %i, 1; end", "");
  ExpectFolds("%i = loop 1; store @x, %i, 1; end", "store @x, 0, 1");
  ExpectStays("%stop = eq @small, 0; loop 1; if %stop; break; end; store @x, 0, 1; end");
}

TEST(Fold, HoistsInvariantsButNoLoad) {
  Program program = MustParse(absl::StrCat(kFoldPrelude, R"(
    %i = loop @small
      %old = load @x, 0
      %factor = div 100, @any
      %new = mul %old, %factor
      store @x, %i, %new
    end
  end)"));
  Fold(program);
  std::vector<std::string> order;
  for (const Node& node : program.kernels[0].nodes) {
    if (!Isa(node.op, OpClass::kInput)) order.emplace_back(Info(node.op).mnemonic);
  }
  EXPECT_THAT(order, testing::ElementsAre("launch", "div", "loop", "load", "mul", "store", "end"));
}

TEST(Fold, DoesNotMergeLoadsAroundAStore) {
  ExpectStays(Stored("%a = load @x, 1; store @x, @small, 7; %b = load @x, 1; %r = sub %a, %b"));
}

TEST(Fold, RemovesDeadCode) {
  ExpectFolds("%i = loop 4; %a = load @x, %i; store @own, %i, %a; end", "");
  ExpectStays(Stored("store @own, 1, @any; %r = load @own, @small"));
  ExpectStays("atomic_add @x, 0, 1");
}

}  // namespace
}  // namespace foldry::graph
