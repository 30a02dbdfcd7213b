#include "core/spirv/optimiser/rules.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"

namespace foldry::spirv::opt {
namespace {

// The first row that matches is taken. Operands of commutative operations match in either order.
// clang-format off
constexpr RuleText kRows[] = {
    // Sums. Constants move outwards, so that the addresses of unrolled trips share the rest.
    {"(add x 0)", "x"},
    {"(add (add x A) B)", "(add x (add A B))"},
    {"(add (sub x A) B)", "(add x (sub B A))"},
    {"(add (sub A x) B)", "(sub (add A B) x)"},
    {"(add (sub x y) y)", "x"},
    {"(add x (neg y))", "(sub x y)"},
    {"(add (add x A) y)", "(add (add x y) A)"},
    {"(add (mul x y) (mul x z))", "(mul x (add y z))"},
    {"(sub x 0)", "x"},
    {"(sub x x)", "0"},
    {"(sub (add x A) B)", "(add x (sub A B))"},
    {"(sub (sub x A) B)", "(sub x (add A B))"},
    {"(sub A (add x B))", "(sub (sub A B) x)"},
    {"(sub (add x A) (add x B))", "(sub A B)"},
    {"(sub x (add x A))", "(neg A)"},
    {"(sub (add x y) y)", "x"},
    {"(sub x (sub x y))", "y"},
    {"(sub x (neg y))", "(add x y)"},
    {"(sub x (mul (udiv x A) A))", "(urem x A)", "(ne A 0)"},
    {"(neg (neg x))", "x"},
    {"(neg (sub x y))", "(sub y x)"},

    // Products and quotients.
    {"(mul x 0)", "0"},
    {"(mul x 1)", "x"},
    {"(mul (mul x A) B)", "(mul x (mul A B))"},
    {"(mul (add x A) B)", "(add (mul x B) (mul A B))"},
    {"(mul (shl x A) B)", "(mul x (shl B A))", "(ult A width)"},
    {"(mul (lshr x A) B)", "(and x (neg B))", "(land (ult A width) (eq B (shl 1 A)))"},
    {"(udiv x 1)", "x"},
    {"(urem (urem x A) A)", "(urem x A)", "(ne A 0)"},

    // Shifts.
    {"(shl x 0)", "x"},
    {"(lshr x 0)", "x"},
    {"(ashr x 0)", "x"},
    {"(shl (shl x A) B)", "(shl x (add A B))", "(land (ult A width) (ult B (sub width A)))"},
    {"(lshr (lshr x A) B)", "(lshr x (add A B))", "(land (ult A width) (ult B (sub width A)))"},
    {"(ashr (ashr x A) B)", "(ashr x (add A B))", "(land (ult A width) (ult B (sub width A)))"},
    {"(shl (lshr x A) A)", "(and x (shl -1 A))", "(ult A width)"},
    {"(lshr (shl x A) A)", "(and x (lshr -1 A))", "(ult A width)"},
    {"(shl (mul x A) B)", "(mul x (shl A B))", "(ult B width)"},
    {"(shl (add x A) B)", "(add (shl x B) (shl A B))", "(ult B width)"},

    // Bits.
    {"(and x 0)", "0"},
    {"(and x -1)", "x"},
    {"(and x x)", "x"},
    {"(and (and x A) B)", "(and x (and A B))"},
    {"(and (or x A) B)", "(and x B)", "(eq (and A B) 0)"},
    {"(and (add x A) B)", "(and x B)", "(land (eq (and B (add B 1)) 0) (eq (and A B) 0))"},
    {"(and (lshr x A) B)", "(lshr x A)", "(land (ult A width) (eq (and (lshr -1 A) (not B)) 0))"},
    {"(or x 0)", "x"},
    {"(or x x)", "x"},
    {"(or (or x A) B)", "(or x (or A B))"},
    {"(or (and x A) (and x B))", "(and x (or A B))"},
    {"(xor x 0)", "x"},
    {"(xor x x)", "0"},
    {"(xor (xor x A) B)", "(xor x (xor A B))"},
    {"(xor (xor x y) y)", "x"},
    {"(not (not x))", "x"},

    // Comparisons.
    {"(eq (add x A) B)", "(eq x (sub B A))"},
    {"(ne (add x A) B)", "(ne x (sub B A))"},
    {"(eq (add x A) (add x B))", "(eq A B)"},
    {"(ne (add x A) (add x B))", "(ne A B)"},
    {"(eq (sub x y) 0)", "(eq x y)"},
    {"(ne (sub x y) 0)", "(ne x y)"},
    {"(eq (select p A B) A)", "p", "(ne A B)"},
    {"(ne (select p A B) B)", "p", "(ne A B)"},
    {"(eq (select p A B) B)", "(lnot p)", "(ne A B)"},
    {"(ne (select p A B) A)", "(lnot p)", "(ne A B)"},
    {"(lnot (eq x y))", "(ne x y)"},
    {"(lnot (ne x y))", "(eq x y)"},
    {"(lnot (ult x y))", "(ule y x)"},
    {"(lnot (ule x y))", "(ult y x)"},
    {"(lnot (slt x y))", "(sle y x)"},
    {"(lnot (sle x y))", "(slt y x)"},

    // Booleans, and the selects that if-conversion makes of `&&` and `||`.
    {"(lnot (lnot p))", "p"},
    {"(land p p)", "p"},
    {"(lor p p)", "p"},
    {"(select p true false)", "p"},
    {"(select p false true)", "(lnot p)"},
    {"(select p q false)", "(land p q)"},
    {"(select p q p)", "(land p q)"},
    {"(select p true q)", "(lor p q)"},
    {"(select p p q)", "(lor p q)"},
    {"(select (lnot p) q p)", "(lor p q)"},
    {"(select (lnot p) x y)", "(select p y x)"},
    {"(select p (select p x y) z)", "(select p x z)"},
    {"(select p x (select p y z))", "(select p x z)"},
};

constexpr std::pair<absl::string_view, Op> kOperations[] = {
    {"add", Op::OpIAdd}, {"sub", Op::OpISub}, {"mul", Op::OpIMul}, {"udiv", Op::OpUDiv},
    {"urem", Op::OpUMod}, {"neg", Op::OpSNegate}, {"not", Op::OpNot}, {"and", Op::OpBitwiseAnd},
    {"or", Op::OpBitwiseOr}, {"xor", Op::OpBitwiseXor}, {"shl", Op::OpShiftLeftLogical},
    {"lshr", Op::OpShiftRightLogical}, {"ashr", Op::OpShiftRightArithmetic}, {"eq", Op::OpIEqual},
    {"ne", Op::OpINotEqual}, {"ult", Op::OpULessThan}, {"ule", Op::OpULessThanEqual},
    {"slt", Op::OpSLessThan}, {"sle", Op::OpSLessThanEqual}, {"lnot", Op::OpLogicalNot},
    {"land", Op::OpLogicalAnd}, {"lor", Op::OpLogicalOr}, {"select", Op::OpSelect}};
// clang-format on

constexpr absl::string_view kVariableNames = "xyzpqAB";
static_assert(kVariableNames.size() == Term::kVariables);

absl::string_view TakeWord(absl::string_view& text) {
  const absl::string_view word = text.substr(0, text.find_first_of(" )"));
  text.remove_prefix(word.size());
  return word;
}

// The table is part of the program, and a test parses all of it, so a bad word is a bug.
Term ParseLeaf(absl::string_view word) {
  using Kind = Term::Kind;
  if (word == "width") return {.kind = Kind::kWidth, .is_known = true};
  if (word == "true" || word == "false") {
    return {.kind = Kind::kLiteral,
            .is_boolean = true,
            .is_known = true,
            .literal = static_cast<int8_t>(word == "true" ? 1 : 0)};
  }
  if (int number = 0; absl::SimpleAtoi(word, &number)) {
    return {.kind = Kind::kLiteral, .is_known = true, .literal = static_cast<int8_t>(number)};
  }
  const size_t variable = word.size() == 1 ? kVariableNames.find(word) : absl::string_view::npos;
  if (variable == absl::string_view::npos) std::abort();
  const bool is_constant = word == "A" || word == "B";
  return {.kind = is_constant ? Kind::kConstant : Kind::kValue,
          .is_boolean = word == "p" || word == "q",
          .is_known = is_constant,
          .variable = static_cast<uint8_t>(variable)};
}

// NOLINTBEGIN(misc-no-recursion): rows are shallow.

Term ParseTerm(absl::string_view& text) {
  if (!absl::ConsumePrefix(&text, "(")) return ParseLeaf(TakeWord(text));
  const absl::string_view name = TakeWord(text);
  const auto* const found =
      std::find_if(std::begin(kOperations), std::end(kOperations),
                   [&](const auto& operation) { return operation.first == name; });
  if (found == std::end(kOperations)) std::abort();
  Term term{.op = found->second, .is_known = true};
  while (absl::ConsumePrefix(&text, " ")) {
    term.operands.push_back(ParseTerm(text));
    term.is_known &= term.operands.back().is_known;
  }
  if (!absl::ConsumePrefix(&text, ")")) std::abort();
  term.is_boolean = term.op == Op::OpSelect
                        ? term.operands.back().is_boolean
                        : term.op >= Op::OpLogicalEqual && term.op <= Op::OpSLessThanEqual;
  return term;
}

int CountInstructions(const Term& term) {
  int count = term.kind == Term::Kind::kOperation && !term.is_known ? 1 : 0;
  for (const Term& operand : term.operands) count += CountInstructions(operand);
  return count;
}

// NOLINTEND(misc-no-recursion)

}  // namespace

Rule ParseRule(const RuleText& text) {
  RuleText rest = text;
  Rule rule{text, ParseTerm(rest.from), ParseTerm(rest.to), ParseTerm(rest.when)};
  rule.needs_single_uses = CountInstructions(rule.to) > 1;
  return rule;
}

std::span<const Rule> IntegerRules() {
  static const std::vector<Rule> rules = [] {
    std::vector<Rule> parsed;
    for (const RuleText& row : kRows) parsed.push_back(ParseRule(row));
    return parsed;
  }();
  return rules;
}

}  // namespace foldry::spirv::opt
