// The operations of kernel graphs. All that is here is derived from op_table.inc.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>

#include "absl/strings/string_view.h"

namespace foldry::graph {

enum OpFlag : uint16_t {
  kHoistable = 1 << 0,    // pure and total: hash-consed, and placed wherever its operands allow
  kParent = 1 << 1,       // opens a scope
  kCloses = 1 << 2,       // closes a scope
  kGlobal = 1 << 3,       // one value for the whole run, known to the caller
  kVarying = 1 << 4,      // may differ within a workgroup even if its operands do not
  kCommutative = 1 << 5,  // its two operands may be swapped
  kReads = 1 << 6,        // its buffer
  kWrites = 1 << 7,       // its buffer
  kEssential = 1 << 8,    // has an effect other than on a buffer, so it is never dead
  kHasValue = 1 << 9,
  kApproximate = 1 << 10,  // as exact as the target's library, so it is never folded
  kSubgroup = 1 << 11,     // needs a device with subgroups
  // The kinds of type that it works on.
  kBools = 1 << 12,
  kIntegers = 1 << 13,
  kFloats = 1 << 14,
};

enum class Op : uint8_t {
#define CLASS(name, operands, flags)
#define END_CLASS(name)
#define OP(name, wire, mnemonic, operands, flags, meaning) k##name,
#include "core/graph/op_table.inc"
};

enum class OpClass : uint8_t {
#define CLASS(name, operands, flags) k##name,
#define END_CLASS(name)
#define OP(name, wire, mnemonic, operands, flags, meaning)
#include "core/graph/op_table.inc"
};

struct OpInfo {
  uint16_t flags = 0;
  uint8_t wire = 0;
  uint8_t min_operands = 0;
  uint8_t max_operands = 0;
  const char* mnemonic = "";
  const char* operands = "";
  const char* meaning = "";
};

struct OpClassInfo {
  Op first{};
  Op last{};
  const char* name = "";
};

namespace op_table {

inline constexpr const char* kInherit = nullptr;

struct Row {
  enum Kind : uint8_t { kClass, kEndClass, kOp } kind;
  const char* name;
  const char* operands = kInherit;
  int flags = 0;
  uint8_t wire = 0;
  const char* meaning = "";
};

inline constexpr Row kRows[] = {
#define CLASS(name, operands, flags) {Row::kClass, #name, operands, flags},
#define END_CLASS(name) {Row::kEndClass, #name},
#define OP(name, wire, mnemonic, operands, flags, meaning) \
  {Row::kOp, mnemonic, operands, flags, wire, meaning},
#include "core/graph/op_table.inc"
};

constexpr size_t CountRows(Row::Kind kind) {
  size_t count = 0;
  for (const Row& row : kRows) count += row.kind == kind ? 1 : 0;
  return count;
}

struct Tables {
  std::array<OpInfo, CountRows(Row::kOp)> ops;
  std::array<OpClassInfo, CountRows(Row::kClass)> classes;
};

constexpr OpInfo Describe(const Row& row, const char* operands, int flags) {
  OpInfo info{static_cast<uint16_t>(flags), row.wire, 0, 0, row.name, operands, row.meaning};
  int optional = 0;
  for (const char* c = operands; *c != '\0'; ++c) {
    if (c == operands || *c == ',') ++info.max_operands;
    if (*c == '[') ++optional;
  }
  info.min_operands = info.max_operands - optional;
  return info;
}

constexpr Tables Derive() {
  struct Level {
    size_t index = 0;
    const char* operands = "";
    int flags = 0;
  };
  Tables tables;
  std::array<Level, std::size(kRows)> open;
  size_t depth = 0, ops = 0, classes = 0;
  for (const Row& row : kRows) {
    const char* operands = row.operands == kInherit ? open[depth].operands : row.operands;
    const int flags = open[depth].flags | row.flags;
    if (row.kind == Row::kOp) {
      tables.ops[ops++] = Describe(row, operands, flags);
    } else if (row.kind == Row::kClass) {
      tables.classes[classes] = {static_cast<Op>(ops), {}, row.name};
      open[++depth] = {classes++, operands, flags};
    } else {
      tables.classes[open[depth--].index].last = static_cast<Op>(ops - 1);
    }
  }
  return tables;
}

inline constexpr Tables kTables = Derive();

}  // namespace op_table

inline constexpr size_t kOpCount = op_table::kTables.ops.size();

constexpr const OpInfo& Info(Op op) { return op_table::kTables.ops[static_cast<size_t>(op)]; }
constexpr const OpClassInfo& Info(OpClass c) {
  return op_table::kTables.classes[static_cast<size_t>(c)];
}

// Whether `op` has any of the flags.
constexpr bool Has(Op op, int flags) { return (Info(op).flags & flags) != 0; }
constexpr bool Isa(Op op, OpClass c) { return Info(c).first <= op && op <= Info(c).last; }

// Where a memory operation's optional gate stands among its operands.
constexpr int GateOperand(Op op) { return Info(op).min_operands; }

std::optional<Op> OpFromWire(int number);
std::optional<Op> OpFromMnemonic(absl::string_view mnemonic);

}  // namespace foldry::graph
