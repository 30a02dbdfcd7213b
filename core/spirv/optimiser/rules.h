// The table of integer rewrites, and its parsed form. The optimiser applies the rows, and a test
// proves each of them from this same form.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/strings/string_view.h"
#include "core/spirv/grammar.h"

namespace foldry::spirv::opt {

// A rewrite as three expressions in prefix form. All its integers are scalars of one width.
//   x, y, z    any integer            p, q          any boolean
//   A, B       an integer constant    0, -1, true   that constant
//   width      the number of bits
struct RuleText {
  absl::string_view from;
  absl::string_view to;
  absl::string_view when = "true";  // of constants only
};

struct Term {
  enum class Kind : uint8_t { kOperation, kValue, kConstant, kLiteral, kWidth };
  static constexpr size_t kVariables = 7;

  Kind kind = Kind::kOperation;
  Op op = Op::OpNop;
  bool is_boolean = false;
  bool is_known = false;  // it has no kValue in it, and so folds to a constant
  uint8_t variable = 0;   // for kValue and kConstant
  int8_t literal = 0;
  std::vector<Term> operands;
};

struct Rule {
  RuleText text;
  Term from;
  Term to;
  Term when;
  // It writes more than one instruction, and so pays only if those that it matched die.
  bool needs_single_uses = false;
};

Rule ParseRule(const RuleText& text);
std::span<const Rule> IntegerRules();

}  // namespace foldry::spirv::opt
