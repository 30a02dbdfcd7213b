// Proves each row of the optimiser's table of integer rewrites with Z3. What the opcodes mean is
// written here from the SPIR-V specification, and owes nothing to the compiler's evaluator.
#include "core/spirv/optimiser/rules.h"

#include <z3++.h>

#include <algorithm>
#include <stdexcept>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"

namespace foldry::spirv::opt {
namespace {

// NOLINTBEGIN(misc-no-recursion): rows are shallow.

class Translator {
 public:
  Translator(z3::context& context, unsigned width)
      : is_defined(context.bool_val(true)), context_(context), width_(width) {}

  z3::expr Of(const Term& term) {
    switch (term.kind) {
      case Term::Kind::kWidth:
        return context_.bv_val(width_, width_);
      case Term::Kind::kLiteral:
        return term.is_boolean ? context_.bool_val(term.literal != 0)
                               : context_.bv_val(int64_t{term.literal}, width_);
      case Term::Kind::kValue:
      case Term::Kind::kConstant: {
        const std::string name = absl::StrCat("v", term.variable);
        return term.is_boolean ? context_.bool_const(name.c_str())
                               : context_.bv_const(name.c_str(), width_);
      }
      case Term::Kind::kOperation:
        break;
    }
    std::vector<z3::expr> operands;
    for (const Term& operand : term.operands) operands.push_back(Of(operand));
    return Apply(term.op, operands);
  }

  // No operation that has been translated divides by zero, or shifts by the width or more.
  z3::expr is_defined;

 private:
  z3::expr Count(const z3::expr& count) {
    is_defined = is_defined && z3::ult(count, context_.bv_val(width_, width_));
    return count;
  }

  z3::expr Divisor(const z3::expr& divisor) {
    is_defined = is_defined && divisor != 0;
    return divisor;
  }

  z3::expr Apply(Op op, const std::vector<z3::expr>& operands) {
    const z3::expr& a = operands.front();
    const z3::expr& b = operands.back();
    // clang-format off
    switch (op) {
      case Op::OpIAdd: return a + b;
      case Op::OpISub: return a - b;
      case Op::OpIMul: return a * b;
      case Op::OpUDiv: return z3::udiv(a, Divisor(b));
      case Op::OpUMod: return z3::urem(a, Divisor(b));
      case Op::OpSNegate: return -a;
      case Op::OpNot: return ~a;
      case Op::OpBitwiseAnd: return a & b;
      case Op::OpBitwiseOr: return a | b;
      case Op::OpBitwiseXor: return a ^ b;
      case Op::OpShiftLeftLogical: return z3::shl(a, Count(b));
      case Op::OpShiftRightLogical: return z3::lshr(a, Count(b));
      case Op::OpShiftRightArithmetic: return z3::ashr(a, Count(b));
      case Op::OpIEqual: return a == b;
      case Op::OpINotEqual: return a != b;
      case Op::OpULessThan: return z3::ult(a, b);
      case Op::OpULessThanEqual: return z3::ule(a, b);
      case Op::OpSLessThan: return a < b;
      case Op::OpSLessThanEqual: return a <= b;
      case Op::OpLogicalNot: return !a;
      case Op::OpLogicalAnd: return a && b;
      case Op::OpLogicalOr: return a || b;
      case Op::OpSelect: return z3::ite(a, operands[1], b);
      default: throw std::invalid_argument("the proof lacks an opcode");
    }
    // clang-format on
  }

  z3::context& context_;
  const unsigned width_;
};

template <typename Predicate>
bool Mentions(const Term& term, Predicate matches) {
  return matches(term) || std::any_of(term.operands.begin(), term.operands.end(),
                                      [&](const Term& inner) { return Mentions(inner, matches); });
}

// NOLINTEND(misc-no-recursion)

// The solver is too slow for wide quotients, and for wide products with a shift in them.
bool IsHard(const Rule& rule) {
  const auto has = [&](std::initializer_list<Op> ops) {
    return Mentions(rule.from, [&](const Term& term) {
      return std::count(ops.begin(), ops.end(), term.op) != 0;
    });
  };
  return has({Op::OpUDiv, Op::OpUMod}) ||
         (has({Op::OpIMul}) && has({Op::OpShiftLeftLogical, Op::OpShiftRightLogical}));
}

// Returns what is wrong with the row at this width, or nothing.
std::string Refute(const Rule& rule, unsigned width) {
  z3::context context;
  Translator condition(context, width);
  const z3::expr holds = condition.Of(rule.when);
  Translator sides(context, width);
  const z3::expr agree = sides.Of(rule.from) == sides.Of(rule.to);

  // Multiplying sums out spares the solver the circuits of most products.
  z3::params as_sums(context);
  as_sums.set("som", true);
  z3::solver solver =
      (z3::with(z3::tactic(context, "simplify"), as_sums) & z3::tactic(context, "qfbv"))
          .mk_solver();
  solver.add(condition.is_defined && holds);
  if (solver.check() != z3::sat) return "its condition never holds";
  solver.add(!(sides.is_defined && agree));
  const z3::check_result result = solver.check();
  if (result == z3::unsat) return "";
  return result == z3::sat ? "it fails for " + solver.get_model().to_string()
                           : "the solver gave up";
}

TEST(IntegerRules, EveryRowIsProved) {
  ASSERT_FALSE(IntegerRules().empty());
  for (const Rule& rule : IntegerRules()) {
    for (const unsigned width : {8, 16, 32}) {
      if (width > 8 && IsHard(rule)) break;
      EXPECT_EQ(Refute(rule, width), "")
          << rule.text.from << " => " << rule.text.to << " at " << width << " bits";
    }
  }
}

TEST(IntegerRules, UseOnlyWhatTheyMatch) {
  for (const Rule& rule : IntegerRules()) {
    const auto is_unmatched = [&](const Term& term) {
      const auto is_same = [&](const Term& other) {
        return other.kind == term.kind && other.variable == term.variable;
      };
      return (term.kind == Term::Kind::kValue || term.kind == Term::Kind::kConstant) &&
             !Mentions(rule.from, is_same);
    };
    EXPECT_FALSE(Mentions(rule.to, is_unmatched) || Mentions(rule.when, is_unmatched))
        << rule.text.from;
    EXPECT_TRUE(rule.when.is_known) << rule.text.from;
  }
}

TEST(IntegerRules, WrongRowsAreRefuted) {
  for (const RuleText& wrong : std::vector<RuleText>{
           {"(ult (add x A) B)", "(ult x (sub B A))"},
           {"(lnot (ult x y))", "(sle y x)"},
           // Z3 gives both sides 0, where SPIR-V leaves the second undefined.
           {"(shl (shl x A) B)", "(shl x (add A B))", "(land (ult A width) (ult B width))"},
           {"(add x A)", "x", "(ult A 0)"}}) {
    EXPECT_NE(Refute(ParseRule(wrong), 32), "") << wrong.from;
  }
}

}  // namespace
}  // namespace foldry::spirv::opt
