#include "core/spirv/optimiser/rewrite.h"

#include <array>
#include <bit>
#include <cstdlib>
#include <memory>
#include <optional>
#include <vector>

#include "core/spirv/optimiser/integers.h"
#include "core/spirv/optimiser/rules.h"

namespace foldry::spirv::opt {
namespace {

using Kind = Term::Kind;

// A row, with its operands in one of the orders in which it may match.
struct Candidate {
  const Rule* rule;
  bool is_swapped;
};

// Many rows are for the constants 0 and 1, so those count as opcodes of their own.
constexpr Op kZero = Op::OpConstantFalse;
constexpr Op kOne = Op::OpConstantTrue;

Op OpOfConstant(uint64_t bits) { return bits == 0 ? kZero : bits == 1 ? kOne : Op::OpConstant; }

// The rows for one opcode. Sets of them have a bit for each, so that the opcodes of an
// instruction's operands rule most rows out at once.
struct Candidates {
  std::vector<Candidate> list;
  // By operand, and by its opcode, which for a constant is that of OpOfConstant.
  std::array<std::array<uint32_t, 256>, 2> allowed{};
  uint32_t need_single_uses = 0;

  void Add(const Rule& rule, bool is_swapped) {
    if (list.size() == 32) std::abort();
    const uint32_t bit = uint32_t{1} << list.size();
    list.push_back({&rule, is_swapped});
    const std::vector<Term>& operands = rule.from.operands;
    for (size_t i = 0; i < allowed.size(); ++i) {
      const Term* const term = i < operands.size() ? &operands[is_swapped ? 1 - i : i] : nullptr;
      if (term == nullptr || term->kind == Kind::kValue) {
        for (uint32_t& set : allowed[i]) set |= bit;
      } else if (term->kind == Kind::kLiteral) {
        allowed[i].at(static_cast<size_t>(OpOfConstant(int64_t{term->literal}))) |= bit;
      } else if (term->is_known) {
        for (const Op op : {kZero, kOne, Op::OpConstant})
          allowed[i].at(static_cast<size_t>(op)) |= bit;
      } else {
        allowed[i].at(static_cast<size_t>(term->op)) |= bit;
      }
    }
    if (rule.needs_single_uses) need_single_uses |= bit;
  }
};

using CandidatesByOpcode = std::array<std::unique_ptr<Candidates>, 256>;

CandidatesByOpcode SortRules() {
  CandidatesByOpcode table;
  for (const Rule& rule : IntegerRules()) {
    std::unique_ptr<Candidates>& candidates = table.at(static_cast<size_t>(rule.from.op));
    if (candidates == nullptr) candidates = std::make_unique<Candidates>();
    candidates->Add(rule, false);
    if (DescribeIntegerOp(rule.from.op).commutes) candidates->Add(rule, true);
  }
  return table;
}

// NOLINTBEGIN(misc-no-recursion): rows are shallow.
class Matcher {
 public:
  Matcher(Draft& draft, const Instruction& root, const Rule& rule)
      : draft_(draft), root_(root), rule_(rule) {}

  bool Matches(bool is_swapped) {
    return Fits(rule_.from, root_) && MatchOperands(rule_.from, root_, is_swapped) &&
           Evaluate(rule_.when).value_or(0) != 0;
  }

  Id Build(Emit emit) { return Cast(Build(rule_.to, emit), root_.type, emit); }

 private:
  // Checks a value's type. The first integer sets the row's width.
  bool Fits(const Term& term, const Instruction& value) {
    const Type& type = *value.shape;
    if (type.shape != Shape::kScalar || type.storage_only) return false;
    if (term.is_boolean) {
      boolean_type_ = value.type;
      return type.scalar == scalar::kBool;
    }
    if (!type.scalar.is_integer()) return false;
    if (integer_ == nullptr) integer_ = &type;
    return type.scalar.width == integer_->scalar.width;
  }

  bool MatchOperands(const Term& term, const Instruction& inst, bool is_swapped) {
    if (inst.size != term.operands.size()) return false;
    for (size_t i = 0; i < inst.size; ++i) {
      if (!Match(term.operands[i], inst.words[is_swapped ? 1 - i : i])) return false;
    }
    return true;
  }

  bool Match(const Term& term, Id id) {
    const Instruction& inst = draft_[id];
    if ((term.kind == Kind::kOperation && inst.op != term.op) || !Fits(term, inst)) return false;
    if (term.kind == Kind::kOperation) {
      if (inst.traits != 0 || inst.flags != 0) return false;
      if (rule_.needs_single_uses && !ServesOnly(inst, root_)) return false;
      const auto before = variables_;
      if (MatchOperands(term, inst, false)) return true;
      variables_ = before;
      return DescribeIntegerOp(term.op).commutes && MatchOperands(term, inst, true);
    }
    if (term.kind == Kind::kValue) {
      Id& bound = variables_[term.variable];
      if (bound == 0) bound = id;
      return bound == id;
    }
    const std::optional<uint64_t> bits = draft_.BitsOf(id);
    if (bits && term.kind == Kind::kConstant && variables_[term.variable] == 0) {
      variables_[term.variable] = id;
    }
    return bits && bits == Evaluate(term);
  }

  scalar::Type ScalarOf(const Term& term) const {
    return term.is_boolean ? scalar::kBool : integer_->scalar;
  }

  // Empty where the value is undefined. Such a condition does not hold.
  std::optional<uint64_t> Evaluate(const Term& term) const {
    if (term.kind == Kind::kConstant) return draft_.BitsOf(variables_[term.variable]);
    if (term.kind == Kind::kWidth) return integer_->scalar.width;
    if (term.kind == Kind::kLiteral)
      return static_cast<uint64_t>(int64_t{term.literal}) & ScalarOf(term).mask();
    std::array<uint64_t, 3> operands{};
    for (size_t i = 0; i < term.operands.size(); ++i) {
      const std::optional<uint64_t> operand = Evaluate(term.operands[i]);
      if (!operand) return std::nullopt;
      operands[i] = *operand;
    }
    return EvaluateInteger(term.op, ScalarOf(term), ScalarOf(term.operands[0]),
                           {operands.data(), term.operands.size()});
  }

  Id Cast(Id value, Id type, Emit emit) const {
    return draft_[value].type == type ? value : emit(Op::OpBitcast, type, {value});
  }

  Id Build(const Term& term, Emit emit) {
    if (term.kind == Kind::kValue) return variables_[term.variable];
    const Id type = term.is_boolean ? boolean_type_ : integer_->id;
    // The row's proof shows that the constant is defined.
    if (term.is_known) return draft_.Constant(type, Evaluate(term).value());
    std::array<uint32_t, 3> operands{};
    for (size_t i = 0; i < term.operands.size(); ++i) {
      operands[i] = Build(term.operands[i], emit);
      // Most operations take either signedness, but not these.
      if (term.op == Op::OpSelect && i != 0) operands[i] = Cast(operands[i], type, emit);
    }
    if (term.op != Op::OpUMod) return emit(term.op, type, {operands.data(), term.operands.size()});
    const Id unsigned_type = UnsignedType(variables_[0]);
    return emit(term.op, unsigned_type,
                {Cast(operands[0], unsigned_type, emit), Cast(operands[1], unsigned_type, emit)});
  }

  // `x` of a row with a remainder was matched as a dividend, and so is unsigned.
  Id UnsignedType(Id dividend) const { return draft_[dividend].type; }

  Draft& draft_;
  const Instruction& root_;
  const Rule& rule_;
  std::array<Id, Term::kVariables> variables_{};
  const Type* integer_ = nullptr;
  Id boolean_type_ = 0;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

Id RewriteInteger(Draft& draft, const Instruction& inst, Emit emit) {
  static const CandidatesByOpcode table = SortRules();
  const auto opcode = static_cast<size_t>(inst.op);
  if (opcode >= table.size() || table[opcode] == nullptr || inst.traits != 0 || inst.flags != 0 ||
      inst.shape->shape != Shape::kScalar) {
    return 0;
  }
  const Candidates& candidates = *table[opcode];
  uint32_t left = ~uint32_t{0};
  bool has_single_use = false;
  for (size_t i = 0; i < candidates.allowed.size() && i < inst.size; ++i) {
    const Instruction& operand = draft[inst.words[i]];
    const std::optional<uint64_t> bits = draft.BitsOf(inst.words[i]);
    const auto op = static_cast<size_t>(bits ? OpOfConstant(*bits) : operand.op);
    left &= candidates.allowed[i][op < table.size() ? op : 0];
    has_single_use |= operand.uses == 1;
  }
  if (!has_single_use) left &= ~candidates.need_single_uses;
  for (; left != 0; left &= left - 1) {
    const Candidate& candidate = candidates.list[std::countr_zero(left)];
    Matcher matcher(draft, inst, *candidate.rule);
    if (matcher.Matches(candidate.is_swapped)) return matcher.Build(emit);
  }
  return 0;
}

}  // namespace foldry::spirv::opt
