#include "core/graph/emit/c_kernel.h"

#include <algorithm>
#include <deque>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/graph/emit/c_loops.h"
#include "core/graph/emit/c_syntax.h"
#include "core/graph/passes/gated_range.h"
#include "core/graph/passes/scopes.h"
#include "core/graph/spread.h"

namespace foldry::graph {
namespace {

// The elements that a buffer certainly has, if its shape is known.
std::optional<Interval> KnownSpan(const Buffer& buffer) {
  if (buffer.space != Space::kArgument) return Interval{0, buffer.size - 1};
  Interval span;
  for (uint32_t d = 0; d < buffer.rank; ++d) {
    const auto dimension = static_cast<uint8_t>(d);
    const std::optional<uint64_t> extent = buffer.Known({Field::kExtent, dimension});
    const std::optional<uint64_t> stride = buffer.Known({Field::kStride, dimension});
    if (!extent || *extent == 0) return std::nullopt;
    if (stride) span = span + Interval{0, *extent - 1} * ValueOf(kI32, *stride);
  }
  return span;
}

// A workgroup runs as a series of regions, each a loop over its invocations, that end at barriers.
// The ifs and loops around barriers, and values that the workgroup shares, stay outside regions.
class CKernelWriter {
 public:
  CKernelWriter(const Program& program, const Unpacked& unpacked, size_t index)
      : program_(program),
        unpacked_(unpacked),
        index_(index),
        kernel_(program.kernels[index]),
        nodes_(kernel_.nodes),
        buffers_(kernel_.TouchedBuffers()),
        ranges_(program, kernel_),
        is_split_(kernel_.Contains(Op::kBarrier)),
        facts_(nodes_.size()) {
    for (const uint32_t index : buffers_) arrays_.emplace_back(DescribeArray(index));
    if (!is_split_) region_.text.Reserve(nodes_.size() * kUsualLineBytes);
    FindRegions();
  }

  CKernel Write() && {
    for (const NodeId id : Ids(nodes_)) {
      const bool is_shared = facts_[id].region == kShared;
      if (is_shared && !nodes_[id].is_pure()) CloseRegion();
      if (!is_shared && region_.text.empty()) OpenRegion();
      out_ = is_shared ? &shared_ : &region_;
      WriteNode(id);
    }
    CloseRegion();
    for (out_ = &shared_; shared_.depth > 1;) Close();
    Line("return 0;");

    std::vector<std::string> parameters;
    result_.has_state = !state_.empty();
    if (result_.has_state) {
      result_.head = absl::StrCat("struct fy_state", index_, " {\n", state_, "};\n\n");
      parameters.push_back(absl::StrCat("struct fy_state", index_, "* restrict state"));
    }
    for (const CInput& input : result_.inputs) {
      parameters.push_back(absl::StrCat(input.type(program_, unpacked_),
                                        input.kind == CInput::kData ? " restrict " : " ",
                                        input.name()));
    }
    absl::StrAppend(&result_.head, "/* ", CWord(kernel_.name), " */\nstatic int fy_kernel", index_,
                    "(", parameters.empty() ? "void" : absl::StrJoin(parameters, ", "), ") {\n");
    shared_.text.Append("}\n\n");
    result_.body.push_back(shared_.text.Take());
    return std::move(result_);
  }

 private:
  static constexpr uint32_t kShared = 0;
  static constexpr size_t kUsualLineBytes = 64;

  struct Facts {
    uint32_t region = kShared;
    bool used = false;
    bool outlives_region = false;
    const std::string* spelling = nullptr;  // of a value that is no variable, once it is written
  };
  struct Block {
    CText text;
    size_t depth = 1;
  };
  // A buffer as its accesses spell it.
  struct Array {
    std::string name;
    std::string limit;  // what follows an index in the test that it is outside
    std::optional<Interval> span;
    bool is_checked = false;
  };

  Array DescribeArray(uint32_t index) {
    const Buffer& buffer = program_.buffers[index];
    if (buffer.space == Space::kArgument) {
      const std::string passed = CInput{CInput::kSpan, index}.name();
      return {Use({CInput::kData, index}),
              absl::StrCat(" - ", passed, ".first >= ", passed, ".count"), KnownSpan(buffer)};
    }
    const bool is_own = buffer.space == Space::kPrivate && is_split_;
    return {absl::StrCat(IsInState(buffer) ? "state->m" : "m", index, is_own ? invocation_ : ""),
            absl::StrCat(" >= ", buffer.size), KnownSpan(buffer)};
  }

  void FindRegions() {
    const auto scopes = is_split_ ? std::make_optional<Scopes>(nodes_) : std::nullopt;
    const std::vector<Spread> spreads = Spreads(nodes_);
    uint32_t region = 1;
    int private_depth = 0;  // of scopes without a barrier
    for (const NodeId id : Ids(nodes_)) {
      const Node& node = nodes_[id];
      bool is_shared = node.op == Op::kLaunch || node.op == Op::kBarrier;
      if (node.is_pure()) is_shared = private_depth == 0 && spreads[id] != Spread::kInvocation;
      if (Has(node.op, kParent | kCloses)) {
        is_shared =
            scopes && scopes->has_collective(Has(node.op, kCloses) ? scopes->header(id) : id);
        if (!is_shared && Has(node.op, kParent)) ++private_depth;
        if (!is_shared && Has(node.op, kCloses)) --private_depth;
      }
      if (is_shared && !node.is_pure()) ++region;
      facts_[id].region = is_shared ? kShared : region;
      for (const NodeId operand : node.operands()) {
        Facts& facts = facts_[operand];
        facts.used = true;
        facts.outlives_region |= facts.region != kShared && facts.region != region;
      }
    }
  }

  template <typename... Pieces>
  void StartLine(const Pieces&... pieces) {
    out_->text.Indent(out_->depth);
    out_->text.Append(pieces...);
  }
  template <typename... Pieces>
  void Line(const Pieces&... pieces) {
    StartLine(pieces..., "\n");
  }
  template <typename... Pieces>
  void Open(const Pieces&... pieces) {
    StartLine(pieces..., "{\n");
    ++out_->depth;
  }
  void Close() {
    --out_->depth;
    Line("}");
  }
  void OpenLoop(Type type, const COperand& variable, const COperand& count) {
    Open("for (", CType(type), " ", variable, " = 0; ", variable, " < ", count, "; ++", variable,
         ") ");
  }

  void OpenRegion() {
    out_ = &region_;
    region_.depth = shared_.depth;
    for (int axis = 2; axis >= 0; --axis) {
      const uint32_t size = kernel_.workgroup_size[axis];
      if (size > 1)
        OpenLoop(kI32, {.text = absl::StrCat("local", axis)}, {.text = absl::StrCat(size)});
    }
    if (region_.depth == shared_.depth) Open();
    if (is_split_) return;
    for (const uint32_t index : buffers_) {
      const Buffer& buffer = program_.buffers[index];
      if (buffer.space != Space::kPrivate) continue;
      Line(CStorageType(buffer.type), " m", index, "[", buffer.size * buffer.type.lanes,
           "] = {0};");
      Line("(void)m", index, ";");
    }
  }

  void CloseRegion() {
    if (region_.text.empty()) return;
    out_ = &region_;
    if (returns_) Line("next_invocation:;");
    while (region_.depth > shared_.depth) Close();
    result_.body.push_back(shared_.text.Take());
    result_.body.push_back(region_.text.Take());
  }

  // The subscript of this invocation in the state's arrays.
  std::string Invocation() const {
    std::string place;
    uint32_t step = 1;
    for (int axis = 0; axis < 3; ++axis) {
      if (kernel_.workgroup_size[axis] == 1) continue;
      if (step > 1) absl::StrAppend(&place, " + ", step, " * ");
      absl::StrAppend(&place, "local", axis);
      step *= kernel_.workgroup_size[axis];
    }
    return absl::StrCat("[", place.empty() ? "0" : place, "]");
  }

  std::string Use(CInput input) {
    result_.inputs.insert(input);
    return input.name();
  }

  // Whether the node is an id that follows from the loop variables of any region.
  bool IsLoopId(const Node& node) const {
    return (node.op == Op::kLocalId || node.op == Op::kGlobalId) &&
           kernel_.workgroup_size[node.part] > 1;
  }

  std::string WorkgroupId(int axis) const {
    return loops_over_[axis] ? absl::StrCat("group", axis) : "0";
  }

  std::string Spelling(NodeId id) {
    const Node& node = nodes_[id];
    const auto index = static_cast<uint32_t>(node.immediate);
    if (node.op == Op::kScalar) return Use({CInput::kScalar, index});
    if (node.op == Op::kField) return Use({CInput::kField, index, node.field});
    if (!IsLoopId(node)) return absl::StrCat("state->v", id, invocation_);
    if (node.op == Op::kLocalId) return absl::StrCat("local", node.part);
    return absl::StrCat("(", WorkgroupId(node.part), " * ", kernel_.workgroup_size[node.part],
                        " + local", node.part, ")");
  }

  // Those that are spelled out where they are used.
  bool NeedsNoDefinition(const Node& node) const {
    return node.op == Op::kScalar || node.op == Op::kField || IsLoopId(node);
  }

  COperand Value(NodeId id) {
    Facts& facts = facts_[id];
    if (!facts.outlives_region && !NeedsNoDefinition(nodes_[id])) return {id};
    if (facts.spelling == nullptr) facts.spelling = &spellings_.emplace_back(Spelling(id));
    return {id, *facts.spelling};
  }

  // The value goes between these two.
  void StartDefinition(NodeId id) {
    const absl::string_view type = CType(nodes_[id].type);
    if (!facts_[id].outlives_region) return StartLine(type, " ", COperand{id}, " = ");
    absl::StrAppend(&state_, "  ", type, " v", id, "[", kernel_.invocations(), "];\n");
    StartLine(Value(id), " = ");
  }
  void EndDefinition(NodeId id) {
    out_->text.Append(";\n");
    if (!facts_[id].used) Line("(void)", COperand{id}, ";");
  }

  void Define(NodeId id, const COperand& value) {
    StartDefinition(id);
    out_->text.Append(value);
    EndDefinition(id);
  }

  void WriteNode(NodeId id) {
    const Node& node = nodes_[id];
    if (node.is_pure()) return WritePure(id);
    const COperand first = node.operand_count > 0 ? Value(node.operand[0]) : COperand{};
    switch (node.op) {
      case Op::kLoad:
      case Op::kStore:
        return WriteAccess(id, first);
      case Op::kLaunch:
        return WriteLaunch(node);
      case Op::kIf:
        return Open("if (", first, ") ");
      case Op::kElse:
        --out_->depth;
        return Open("} else ");
      case Op::kLoop:
        if (std::binary_search(scalar_loops_.begin(), scalar_loops_.end(), id))
          Line("FY_NO_GATHER");
        return OpenLoop(node.type, Value(id), first);
      case Op::kEnd:
        return Close();
      case Op::kBreak:
        return Line("break;");
      case Op::kReturn:
        returns_ = true;
        return Line("goto next_invocation;");
      case Op::kAssert:
        return Line("if (!", first, ") return ", int{kRequirementFailed}, ";");
      case Op::kBarrier:
        return Line("/* barrier */");
      default:
        // Not C, so that an operation that Legalize should have removed cannot go unnoticed.
        return Line("#error ", Info(node.op).mnemonic);
    }
  }

  // Constants get variables too. Compilers warn of much that is harmless if they see literals.
  void WritePure(NodeId id) {
    const Node& node = nodes_[id];
    if (NeedsNoDefinition(node)) return;
    if (node.op == Op::kConst) return Define(id, {.text = CConstant(node.type, node.immediate)});
    if (node.op == Op::kLocalId) return Define(id, {.text = "0"});
    if (node.op == Op::kWorkgroupCount) return Define(id, Value(launch_.operand[node.part]));
    if (Isa(node.op, OpClass::kId)) return Define(id, {.text = WorkgroupId(node.part)});
    std::array<COperand, 3> operands;
    for (int i = 0; i < node.operand_count; ++i) operands[i] = Value(node.operand[i]);
    if (node.op == Op::kCast) {
      result_.converts_to_half |= node.type == kF16;
      result_.converts_from_half |= nodes_[node.operand[0]].type == kF16;
    }
    StartDefinition(id);
    WriteCExpression(nodes_, ranges_, id, operands, out_->text);
    EndDefinition(id);
  }

  void WriteLaunch(const Node& launch) {
    launch_ = launch;
    for (int axis = 0; axis < 3; ++axis) {
      const int32_t limit = program_.WorkgroupLimit(kernel_, axis);
      if (ranges_[launch.operand[axis]].max > limit) {
        Line("if (", Value(launch.operand[axis]), " > ", limit, ") return ",
             int{kParameterTooLarge}, ";");
      }
    }
    for (int axis = 2; axis >= 0; --axis) {
      const Interval count = ranges_[launch.operand[axis]];
      loops_over_[axis] = count.min != 1 || count.max != 1;
      const COperand value = Value(launch.operand[axis]);
      if (loops_over_[axis]) {
        OpenLoop(kI32, {.text = WorkgroupId(axis)}, value);
      } else {
        Line("(void)", value, ";");
      }
    }
    for (const uint32_t index : buffers_) {
      const Buffer& buffer = program_.buffers[index];
      if (!IsInState(buffer)) continue;
      const std::string copies =
          buffer.space == Space::kPrivate ? absl::StrCat("[", kernel_.invocations(), "]") : "";
      absl::StrAppend(&state_, "  ", CStorageType(buffer.type), " m", index, copies, "[",
                      buffer.size * buffer.type.lanes, "];\n");
      Line("memset(state->m", index, ", 0, sizeof state->m", index, ");");
    }
  }

  bool IsInState(const Buffer& buffer) const {
    return buffer.space == Space::kWorkgroup || (buffer.space == Space::kPrivate && is_split_);
  }

  void WriteAccess(NodeId id, const COperand& index) {
    const Node& node = nodes_[id];
    const bool is_load = node.op == Op::kLoad, is_gated = node.gate() != kNoNode;
    Array& array = arrays_[std::lower_bound(buffers_.begin(), buffers_.end(), node.immediate) -
                           buffers_.begin()];
    if (is_load && is_gated) {
      Define(id, node.operand_count > 2 ? Value(node.operand[2]) : COperand{.text = "0"});
    }
    if (is_gated) Open("if (", Value(node.gate()), ") ");
    WriteBoundsCheck(node, array, index);
    if (!is_load) {
      out_->text.Indent(out_->depth);
    } else if (is_gated) {
      StartLine(Value(id), " = ");
    } else {
      StartDefinition(id);
    }
    WriteElement(node, array, index);
    if (!is_load) out_->text.Append(" = ", Value(node.operand[1]));
    if (is_load && node.type.is_bool()) out_->text.Append(" != 0");
    is_load && !is_gated ? EndDefinition(id) : out_->text.Append(";\n");
    if (is_gated) Close();
  }

  void WriteBoundsCheck(const Node& node, Array& array, const COperand& index) {
    const Buffer& buffer = program_.buffers[node.immediate];
    const int past = buffer.type.is_vector() ? 0 : node.part;
    const auto fits = [&](Interval first) {
      return array.span->Contains(first + Interval{past, past});
    };
    if (array.span &&
        (fits(ranges_[node.operand[0]]) || fits(GatedIndexRange(nodes_, ranges_, node)))) {
      return;
    }
    if (!std::exchange(array.is_checked, true) && buffer.space == Space::kArgument) {
      Use({CInput::kSpan, static_cast<uint32_t>(node.immediate)});
    }
    StartLine("if (FOLDRY_CHECK_BOUNDS && (uint64_t)", index);
    if (past != 0) out_->text.Append(" + ", past);
    out_->text.Append(array.limit, ") return ", int{kOutOfBounds}, ";\n");
  }

  void WriteElement(const Node& node, const Array& array, const COperand& index) {
    const Type type = program_.buffers[node.immediate].type;
    CText& text = out_->text;
    if (node.part == 0 && !type.is_vector() && nodes_[node.operand[0]].type == kI32) {
      return text.Append(array.name, "[", index, "]");
    }
    // A u64 index is read as signed, as the bounds check reads it.
    text.Append(array.name, "[(int64_t)", index);
    if (type.is_vector()) text.Append(" * ", type.lanes);
    if (node.part != 0) text.Append(" + ", node.part);
    text.Append("]");
  }

  const Program& program_;
  const Unpacked& unpacked_;
  const size_t index_;
  const Kernel& kernel_;
  const Nodes& nodes_;
  const std::vector<uint32_t> buffers_;
  const Ranges ranges_;
  const bool is_split_;
  const std::vector<NodeId> scalar_loops_ = LoopsToKeepScalar(program_, nodes_);
  const std::string invocation_ = Invocation();
  std::vector<Facts> facts_;
  std::vector<Array> arrays_;  // as buffers_
  std::deque<std::string> spellings_;
  Node launch_;
  std::array<bool, 3> loops_over_{};  // the workgroups along each axis
  bool returns_ = false;
  Block shared_, region_;
  Block* out_ = &shared_;
  std::string state_;  // the members of the state's struct
  CKernel result_;
};

}  // namespace

std::string CInput::name() const {
  if (kind == kScalar) return absl::StrCat("s", index);
  return absl::StrCat("b", index, kind == kData ? "" : "_",
                      kind == kSpan ? "span" : CWord(field.name()));
}

std::string CInput::type(const Program& program, const Unpacked& unpacked) const {
  if (kind == kSpan) return "struct fy_span";
  if (kind == kField) return std::string{CType(field.type())};
  if (kind == kScalar) return std::string{CType(program.scalars[index].type)};
  return absl::StrCat(unpacked.buffers[index].written() ? "" : "const ",
                      CStorageType(program.buffers[index].type), "*");
}

bool operator<(const CInput& a, const CInput& b) {
  return std::tie(a.kind, a.index, a.field) < std::tie(b.kind, b.index, b.field);
}

CKernel EmitCKernel(const Program& program, const Unpacked& unpacked, size_t index) {
  return CKernelWriter(program, unpacked, index).Write();
}

}  // namespace foldry::graph
