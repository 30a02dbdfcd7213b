// The op table, and what is derived from it.
#include <gmock/gmock.h>

#include <cstdlib>
#include <fstream>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/graph/ops.h"
#include "foldry/v1/graph.pb.h"
#include "tests/support/process.h"

namespace foldry::graph {
namespace {

// Stored graphs hold these numbers. A new operation adds one, and none ever changes.
TEST(OpTable, WireNumbersArePinned) {
  // clang-format off
  const std::map<int, std::string> pinned = {
      {1, "const"}, {2, "scalar"}, {3, "field"},
      {10, "global_id"}, {11, "local_id"}, {12, "workgroup_id"}, {13, "workgroup_count"},
      {14, "subgroup_lane"}, {15, "subgroup_size"},
      {20, "neg"}, {21, "abs"}, {22, "not"}, {23, "popcount"}, {24, "floor"}, {25, "ceil"},
      {26, "trunc"}, {27, "round"}, {28, "sqrt"}, {29, "exp"}, {30, "exp2"}, {31, "log"},
      {32, "log2"}, {33, "sin"}, {34, "cos"}, {35, "tan"}, {36, "tanh"},
      {50, "add"}, {51, "sub"}, {52, "mul"}, {53, "div"}, {54, "min"}, {55, "max"}, {56, "rem"},
      {57, "pow"}, {58, "and"}, {59, "or"}, {60, "xor"}, {61, "shl"}, {62, "shr"},
      {70, "eq"}, {71, "ne"}, {72, "lt"}, {73, "le"},
      {80, "select"}, {81, "fma"}, {82, "cast"}, {83, "bitcast"},
      {90, "splat"}, {91, "extract"}, {92, "insert"},
      {100, "load"}, {101, "store"},
      {110, "atomic_add"}, {111, "atomic_min"}, {112, "atomic_max"}, {113, "atomic_and"},
      {114, "atomic_or"}, {115, "atomic_xor"}, {116, "atomic_exchange"},
      {117, "atomic_compare_exchange"},
      {130, "launch"}, {131, "if"}, {132, "else"}, {133, "loop"}, {134, "end"}, {135, "break"},
      {136, "return"}, {137, "assert"},
      {150, "barrier"}, {151, "subgroup_ballot"}, {152, "subgroup_shuffle"}, {153, "subgroup_add"}};
  // clang-format on
  EXPECT_EQ(pinned.size(), kOpCount);
  for (int number = -1; number < 300; ++number) {
    const std::optional<Op> op = OpFromWire(number);
    const auto found = pinned.find(number);
    ASSERT_EQ(op.has_value(), found != pinned.end()) << number;
    EXPECT_EQ(v1::Opcode_IsValid(number), op || number == 0) << number;
    if (!op) continue;
    EXPECT_EQ(OpFromMnemonic(found->second), op) << number;
    EXPECT_EQ(v1::Opcode_Name(number), "OPCODE_" + absl::AsciiStrToUpper(found->second));
  }
}

TEST(OpTable, ClassesNestAndPassOnTheirFlags) {
  EXPECT_TRUE(Isa(Op::kShl, OpClass::kShift) && Isa(Op::kShl, OpClass::kBinary) &&
              Isa(Op::kShl, OpClass::kArithmetic) && Isa(Op::kShl, OpClass::kPure));
  EXPECT_FALSE(Isa(Op::kEq, OpClass::kBinary) || Isa(Op::kStore, OpClass::kAtomic));
  EXPECT_EQ(Info(Op::kShl).flags, kHoistable | kHasValue | kIntegers);
  EXPECT_EQ(Info(Op::kShl).max_operands, 2);
  EXPECT_EQ(Info(Op::kAtomicOr).flags, kIntegers | kReads | kWrites | kHasValue | kVarying);
  EXPECT_EQ(Info(Op::kLoad).min_operands, 1);
  EXPECT_EQ(Info(Op::kLoad).max_operands, 3);
}

// Passes rely on these when they ask the table.
TEST(OpTable, EffectsFollowFromClasses) {
  for (size_t i = 0; i < kOpCount; ++i) {
    const auto op = static_cast<Op>(i);
    SCOPED_TRACE(Info(op).mnemonic);
    EXPECT_NE(Has(op, kHoistable), Isa(op, OpClass::kStatement));
    EXPECT_EQ(Has(op, kReads | kWrites), Isa(op, OpClass::kMemory));
    EXPECT_FALSE(Has(op, kHoistable) && Has(op, kEssential | kParent | kCloses));
    EXPECT_FALSE(Has(op, kCommutative) && Info(op).max_operands != 2);
    EXPECT_LE(Info(op).max_operands, Has(op, kHoistable) ? 3 : 4);
  }
}

constexpr const char* kPageIntroduction = R"(# Graph operations

<!-- Generated from core/graph/op_table.inc. To rewrite it, run graph_test with REWRITE_DOCS=1. -->

The operations of [kernel graphs](graphs.md). The number is the `Opcode` in
[graph.proto](../proto/foldry/v1/graph.proto). Operands in brackets are optional. Operands have one
type, but for indices, conditions, gates and lanes, and arithmetic works lane by lane.

| property | meaning |
| --- | --- |
)";

struct Property {
  OpFlag flag;
  const char* name;
  const char* meaning;
};

constexpr Property kProperties[] = {
    {kHoistable, "pure", "It has no effect and never fails, so equal nodes are one."},
    {kGlobal, "global", "It has one value for the whole run, so a launch may use it."},
    {kVarying, "varying", "It may differ within a workgroup, even if its operands do not."},
    {kCommutative, "commutative", "The order of its operands does not change the cache key."},
    {kApproximate, "approximate", "It is as exact as the target's library, and is never folded."},
    {kReads, "reads", "It reads its buffer. An atomic gives the old value."},
    {kWrites, "writes", "It writes its buffer."},
    {kParent, "opens", "It opens a scope."},
    {kCloses, "closes", "It closes a scope."},
    {kSubgroup, "subgroup", "It needs subgroups, which C lacks."},
};

std::string PageRow(const OpInfo& info) {
  std::vector<const char*> types, properties;
  if ((info.flags & kBools) != 0) types.push_back("bool");
  if ((info.flags & kIntegers) != 0) types.push_back("integers");
  if ((info.flags & kFloats) != 0) types.push_back("floats");
  for (const Property& property : kProperties) {
    if ((info.flags & property.flag) != 0) properties.push_back(property.name);
  }
  return absl::StrCat("| `", info.mnemonic, "` | ", info.wire, " | ", info.operands, " | ",
                      absl::StrJoin(types, ", "), " | ", absl::StrJoin(properties, ", "), " | ",
                      info.meaning, " |\n");
}

// A section for each class of the table's second level.
std::string OperationsPage() {
  std::string page = kPageIntroduction;
  for (const Property& property : kProperties) {
    absl::StrAppend(&page, "| ", property.name, " | ", property.meaning, " |\n");
  }
  int depth = 0;
  for (const op_table::Row& row : op_table::kRows) {
    if (row.kind == op_table::Row::kOp) page += PageRow(Info(*OpFromWire(row.wire)));
    if (row.kind == op_table::Row::kEndClass) --depth;
    if (row.kind == op_table::Row::kClass && ++depth == 2) {
      absl::StrAppend(&page, "\n## ", row.name, "\n\n",
                      "| operation | number | operands | types | properties | meaning |\n",
                      "| --- | --: | --- | --- | --- | --- |\n");
    }
  }
  return page;
}

TEST(OpTable, TheReferencePageIsCurrent) {
  constexpr const char* kPath = "docs/graph-operations.md";
  if (std::getenv("REWRITE_DOCS") != nullptr) std::ofstream(kPath) << OperationsPage();
  EXPECT_EQ(test::ReadFile(kPath).value(), OperationsPage()) << "run this with REWRITE_DOCS=1";
}

}  // namespace
}  // namespace foldry::graph
