// A module in flat form: its words in one array, instructions as offsets into that, and facts about
// ids in dense tables. Entry 0 of each table stands for "none". The reader and the folder's
// analysis fill it in. After that it is constant, and all that depends on the options is in a
// Variant.
//
// The reader guarantees that every id operand indexes `defs`, that every instruction has the
// operands its grammar requires, and that every block ends in a terminator. It does not check
// operands' types or dominance, so a pass checks what it relies on and otherwise leaves code alone.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "core/base/plain_vector.h"
#include "core/spirv/grammar.h"
#include "core/spirv/types.h"

namespace foldry::spirv {

using InstIndex = Index<struct InstIndexTag>;
using BlockIndex = Index<struct BlockIndexTag>;
using EdgeIndex = Index<struct EdgeIndexTag>;
using FunctionIndex = Index<struct FunctionIndexTag>;

inline constexpr uint32_t kIdLimit = 4'194'304;
inline constexpr uint32_t kNestingLimit = 1023;

// The indices from `first` up to `limit`, for a range-based for.
struct Indices {
  struct Iterator {
    uint32_t index;
    uint32_t operator*() const { return index; }
    void operator++() { ++index; }
    bool operator!=(Iterator other) const { return index != other.index; }
  };
  uint32_t first = 0;
  uint32_t limit = 0;

  Iterator begin() const { return {first}; }
  Iterator end() const { return {limit}; }
  uint32_t size() const { return limit - first; }
  bool Has(uint32_t index) const { return index - first < limit - first; }
};

enum class WordKind : uint8_t { kLiteral, kId, kMaybeId };

// A byte for tables of marks. A store through a uint8_t may alias anything, and so makes the
// compiler load every table's address again.
using Mark = char8_t;

struct Inst {
  enum Flag : uint8_t {
    kMixed = 1,    // Module::word_kinds describes the operands after the leading ids
    kUnknown = 2,  // some operands are kMaybeId, and must be neither read nor rewritten
    kEffect = kHasEffect,
    kDebug = 8,           // non-semantic debug information
    kGlsl = 16,           // GLSL.std.450
    kTakesFunction = 32,  // it refers to a function other than by calling it
    kOrdered = 64,        // a volatile access, or one that makes memory visible or available
  };

  Op op = Op::OpNop;
  uint32_t at = 0;    // in Module::words: the first operand after the type and the result
  uint16_t size = 0;  // operand words
  uint16_t ids = 0;   // how many of the first operands are ids
  Id type = 0;
  Id result = 0;
  BlockIndex block = 0;
  uint32_t line = 0;  // in Module::words: the operands of the OpLine in effect
  Mark flags = 0;
  Access access = Access::kNone;
  Family family = Family::kOther;
  Place place = Place::kAnywhere;

  bool Is(uint8_t any_of) const { return (flags & any_of) != 0; }
  // Debug information whose operands are all understood.
  bool is_plain_debug() const { return (flags & (kDebug | kUnknown)) == kDebug; }
  // Whether the analyses of memory must look at it: it may take a pointer or a handle, has an
  // effect beyond control flow, or is not understood.
  bool is_notable() const {
    return access != Access::kNone || (flags & (family == Family::kFlow ? kUnknown : kEffect)) != 0;
  }
};

// What is known of an id.
struct Def {
  enum Flag : uint32_t {
    kLabel = 1 << 0,
    kType = 1 << 1,
    kFunction = 1 << 2,
    kLocal = 1 << 3,  // a value in a function
    kUndef = 1 << 4,
    kVariable = 1 << 5,
    kSpecial = 1 << 6,  // a type or a constant that depends on a specialisation constant
    kPinned = 1 << 7,   // no other id may take its place
    kOpaque = 1 << 8,   // a decoration may change its value in a way that we do not model
    kDecorated = 1 << 9,
    kIdDecorated = 1 << 10,
    kRelaxed = 1 << 11,
    kPrecise = 1 << 12,
    kAliased = 1 << 13,
    kVolatile = 1 << 14,
    kLinked = 1 << 15,  // code outside the module may use it
    kBlock = 1 << 16,
    kBufferBlock = 1 << 17,
    kNonWritable = 1 << 18,
    kPatch = 1 << 19,
    kLeaf = 1 << 20,  // a global that needs nothing but its type, such as a plain scalar constant
  };

  uint32_t index = 0;  // a BlockIndex for a label, and otherwise the defining InstIndex
  TypeIndex type = 0;  // of the value; for a type, itself; for a function, what it returns
  uint32_t flags = 0;
  uint32_t annotation = 0;

  bool Is(uint32_t any_of) const { return (flags & any_of) != 0; }
};

struct Annotation {
  InstIndex name = 0;
  uint32_t set = kAbsent;
  uint32_t binding = kAbsent;
  uint32_t location = kAbsent;
  uint32_t built_in = kAbsent;
  uint32_t spec_id = kAbsent;
  uint32_t array_stride = 0;
  uint32_t component = 0;
  uint32_t index = 0;
};

// Labels and merge instructions are kept here, and not among the instructions.
struct Block {
  Id label = 0;
  FunctionIndex function = 0;
  Indices insts;          // the last is the terminator
  uint32_t merge_at = 0;  // in Module::words: the first word of the merge instruction
  BlockIndex merge = 0;   // these two only where control flow is structured
  BlockIndex continue_target = 0;

  // The rest is set by AnalyseControlFlow.
  Indices successors;     // in Module::out_edges, each target once
  Indices predecessors;   // in Module::edges, from reachable blocks only, by rank
  BlockIndex parent = 0;  // the header of the innermost construct that holds the block
  BlockIndex dominator = 0;
  uint32_t rank = 0;  // in Module::layout
  Indices dominated;  // in Module::preorder: itself, then all that it dominates
  bool reachable = false;
  bool reentered = false;  // it is the target of a back edge
  bool rigid = false;      // no edge may be removed from its terminator
  bool steers = false;     // its terminator is live even if its construct holds nothing that is

  InstIndex terminator() const { return insts.limit - 1; }
};

struct Edge {
  BlockIndex from = 0;
  BlockIndex to = 0;
};

struct Function {
  InstIndex header = 0;  // the OpFunction, which the parameters follow
  InstIndex limit = 0;   // its instructions are in one piece, whichever order its blocks are in
  uint32_t parameter_count = 0;
  Indices blocks;     // empty for a declaration
  Indices layout;     // in Module::layout
  Indices preorder;   // in Module::preorder
  bool open = false;  // not every call of it can be seen, or it is recursive

  Indices parameters() const { return {header + 1, header + 1 + parameter_count}; }
};

struct EntryPoint {
  InstIndex inst = 0;
  FunctionIndex function = 0;
  spv::ExecutionModel model{};
  std::string name;
  uint32_t first_interface = 0;  // an operand's position
  InstIndex local_size = 0;      // its LocalSize or LocalSizeId mode
};

// Each is a set of float widths, ORed together.
struct FloatControls {
  uint32_t unknown_rounding = 0;  // some caller may not round to nearest
  uint32_t flushes_denormals = 0;
  uint32_t keeps_denormals = 0;  // all callers do
};

struct Module {
  Arena arena{16 << 10};  // for the tables below, and those of the analyses
  PlainVector<uint32_t> words;
  PlainVector<WordKind> word_kinds;  // covers at least the operands of kMixed instructions
  IndexedVector<InstIndex, Inst> insts;
  IndexedVector<Id, Def> defs;
  // By id: its uses in the input, not counting names, decorations and interfaces.
  IndexedVector<Id, uint32_t> uses;
  PlainVector<Annotation> annotations;
  // An array whose length is specialised has none here. Facts::types has a variant's lengths.
  Types types{arena};
  IndexedVector<BlockIndex, Block> blocks;
  IndexedVector<FunctionIndex, Function> functions;
  std::vector<EntryPoint> entry_points;

  Indices globals;                      // all instructions before the first function
  Indices annotating;                   // the part of them that holds all names and decorations
  PlainVector<InstIndex> special;       // the types and constants that Def::kSpecial marks
  PlainVector<InstIndex> statements;    // globals other than plain annotations, types and constants
  PlainVector<InstIndex> added_undefs;  // they follow the globals
  PlainVector<InstIndex> trailer;       // what stands between and after functions, graphs too
  PlainVector<InstIndex> variables;     // of module scope
  PlainVector<InstIndex> calls;         // as they were read
  PlainVector<InstIndex> id_decorations;
  PlainVector<Id> workgroup_sizes;       // the constants decorated WorkgroupSize
  PlainVector<InstIndex> graph_entries;  // each OpGraphEntryPointARM

  IndexedVector<EdgeIndex, Edge> edges;
  PlainVector<EdgeIndex> out_edges;
  PlainVector<BlockIndex> layout;    // headers before their constructs, merge blocks after them
  PlainVector<BlockIndex> preorder;  // of the dominator trees, children by rank

  PlainVector<spv::Capability> capabilities;
  PlainVector<InstIndex> extensions;
  FloatControls float_controls;
  bool structured = false;           // it is a shader, and not an OpenCL kernel
  bool has_outside_callers = false;  // its entry points are not the only way into it
  bool has_volatile = false;
  bool has_groups = false;
  uint32_t instruction_count = 0;
  Id undefined = 0;  // one that code uses: such a module can be described, but not compiled
  std::vector<std::string> unknowns;  // the first few things newer than the grammar

  uint32_t version() const { return words[1]; }
  bool Has(spv::Capability capability) const;

  // Valid until words are added.
  const uint32_t* OperandsOf(const Inst& inst) const { return words.data() + inst.at; }
  // The defining instruction of anything but a label, which gives OpNop.
  const Inst& InstOf(Id id) const { return insts[defs[id].Is(Def::kLabel) ? 0 : defs[id].index]; }
  const Type& TypeOf(Id id) const { return types[defs[id].type]; }
  const Annotation& AnnotationOf(Id id) const { return annotations[defs[id].annotation]; }
  // 0 unless `id` is a function.
  FunctionIndex FunctionOf(Id id) const {
    return defs[id].Is(Def::kFunction) ? blocks[InstOf(id).block].function : FunctionIndex{};
  }

  // What a variable holds, or 0 for an untyped one that does not say.
  TypeIndex ContentOf(const Inst& variable) const {
    if (variable.op == Op::OpVariable) return TypeOf(variable.result).element;
    return variable.size > 1 ? defs[words[variable.at + 1]].type : TypeIndex{};
  }

  // The string that starts at an operand. It ends with the instruction at the latest.
  absl::string_view StringAt(const Inst& inst, uint32_t operand) const;
  absl::string_view NameOf(Id id) const;
  // The bits of a scalar OpConstant or OpSpecConstant.
  uint64_t LiteralOf(const Inst& inst) const;

  // Both must be reachable.
  bool Dominates(BlockIndex a, BlockIndex b) const {
    return blocks[a].dominated.Has(blocks[b].dominated.first);
  }
  absl::Span<const BlockIndex> LayoutOf(const Function& function) const {
    return {layout.data() + function.layout.first, function.layout.size()};
  }
  absl::Span<const BlockIndex> PreorderOf(const Function& function) const {
    return {preorder.data() + function.preorder.first, function.preorder.size()};
  }
  absl::Span<const EdgeIndex> EdgesFrom(const Block& block) const {
    return {out_edges.data() + block.successors.first, block.successors.size()};
  }

  // Calls visit(operand position) for each operand that is an id. It must add no words.
  template <typename Visit>
  void ForEachIdPosition(const Inst& inst, Visit visit) const {
    for (size_t i = 0, ids = inst.ids; i < ids; ++i) visit(i);
    if (!inst.Is(Inst::kMixed)) [[likely]] {
      return;
    }
    for (uint32_t i = inst.ids; i < inst.size; ++i) {
      if (word_kinds[inst.at + i] == WordKind::kId) visit(i);
    }
  }
  template <typename Visit>
  void ForEachId(const Inst& inst, Visit visit) const {
    const uint32_t* const operands = OperandsOf(inst);
    ForEachIdPosition(inst, [&](size_t i) { visit(operands[i]); });
  }
  // Calls visit(id) for each word that the grammar cannot explain and that equals a defined id.
  template <typename Visit>
  void ForEachMaybeId(const Inst& inst, Visit visit) const {
    if (!inst.Is(Inst::kUnknown)) return;
    for (uint32_t at = inst.at + inst.ids; at < inst.at + inst.size; ++at) {
      if (word_kinds[at] == WordKind::kMaybeId) visit(words[at]);
    }
  }
  // Calls visit(literal, label) for each case of an OpSwitch but the default.
  template <typename Visit>
  void ForEachCase(const Inst& inst, Visit visit) const {
    const uint32_t width = CaseLiteralWords(inst);
    for (uint32_t at = inst.at + 2; at + width < inst.at + inst.size; at += width + 1) {
      visit(words[at] | (width == 2 ? uint64_t{words[at + 1]} << 32 : 0), words[at + width]);
    }
  }
  uint32_t CaseLiteralWords(const Inst& inst) const {
    return TypeOf(words[inst.at]).size > 4 ? 2 : 1;
  }
};

}  // namespace foldry::spirv
