#include "core/graph/emit/c_function.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/graph/emit/c_loops.h"
#include "core/graph/emit/c_syntax.h"
#include "core/graph/emit/c_vector_syntax.h"
#include "core/graph/passes/scopes.h"
#include "core/graph/spread.h"

namespace foldry::graph {

CFunctionWriter::CFunctionWriter(const CKernelFacts& facts, AxisOrder order,
                                 std::optional<LaneAxis> lanes)
    : facts_(facts),
      program_(facts.program),
      nodes_(facts.nodes),
      kernel_(facts.kernel),
      order_(order),
      lanes_(lanes),
      launch_(kernel_.launch()),
      scalar_loops_(lanes ? std::vector<NodeId>() : LoopsToKeepScalar(program_, nodes_)),
      places_(nodes_.size()) {
  constexpr size_t kUsualLineBytes = 64;
  for (const uint32_t index : facts.buffers) arrays_.emplace_back(DescribeArray(index));
  if (!facts.has_barrier) region_.text.Reserve(nodes_.size() * kUsualLineBytes);
  FindRegions();
}

CKernelFunction CFunctionWriter::Write() && {
  for (const NodeId id : Ids(nodes_)) {
    const bool is_shared = places_[id].region == kShared;
    if (is_shared && !nodes_[id].is_pure()) CloseRegion();
    if (!is_shared && region_.text.empty()) OpenRegion();
    out_ = is_shared ? &shared_ : &region_;
    WriteNode(id);
  }
  CloseRegion();
  for (out_ = &shared_; shared_.depth > 1;) Close();
  Line("return 0;");
  result_.body.push_back(shared_.text.Take());
  result_.body.insert(result_.body.begin(), first_lines_.begin(), first_lines_.end());
  return std::move(result_);
}

CFunctionWriter::Array CFunctionWriter::DescribeArray(uint32_t index) {
  const Buffer& buffer = program_.buffers[index];
  if (buffer.space == Space::kArgument) {
    const std::string passed = CInput{CInput::kSpan, index}.name();
    return {Use({CInput::kData, index}), absl::StrCat(" - ", passed, ".first"), passed + ".count"};
  }
  const bool is_own = buffer.space == Space::kPrivate && facts_.has_barrier;
  return {absl::StrCat(IsInState(buffer) ? "state->m" : "m", index, is_own ? invocation_ : ""), "",
          absl::StrCat(buffer.size)};
}

CFunctionWriter::Array& CFunctionWriter::ArrayOf(const Node& access) {
  const std::vector<uint32_t>& buffers = facts_.buffers;
  return arrays_[std::lower_bound(buffers.begin(), buffers.end(), access.immediate) -
                 buffers.begin()];
}

void CFunctionWriter::FindRegions() {
  const auto scopes = facts_.has_barrier ? std::make_optional<Scopes>(nodes_) : std::nullopt;
  const std::vector<Spread> spreads = Spreads(nodes_);
  uint32_t region = 1;
  int private_depth = 0;  // of scopes without a barrier
  for (const NodeId id : Ids(nodes_)) {
    const Node& node = nodes_[id];
    bool is_shared = node.op == Op::kLaunch || node.op == Op::kBarrier;
    if (node.is_pure()) is_shared = private_depth == 0 && spreads[id] != Spread::kInvocation;
    if (Has(node.op, kParent | kCloses)) {
      is_shared = scopes && scopes->has_collective(Has(node.op, kCloses) ? scopes->header(id) : id);
      if (!is_shared && Has(node.op, kParent)) ++private_depth;
      if (!is_shared && Has(node.op, kCloses)) --private_depth;
    }
    if (is_shared && !node.is_pure()) ++region;
    places_[id].region = is_shared ? kShared : region;
    for (const NodeId operand : node.operands()) {
      Place& place = places_[operand];
      place.used = true;
      place.outlives_region |= place.region != kShared && place.region != region;
    }
  }
}

void CFunctionWriter::Close() {
  --out_->depth;
  Line("}");
}

bool CFunctionWriter::HasLanes(int axis, bool is_local) const {
  return lanes_ && lanes_->axis == axis && lanes_->is_local == is_local;
}

void CFunctionWriter::OpenIdLoop(int axis, bool is_local, absl::string_view first,
                                 absl::string_view end) {
  const std::string id = absl::StrCat(is_local ? "local" : "group", axis);
  if (is_local && HasLanes(axis, is_local) && IsShortRun(nodes_, launch_)) Line("FY_UNROLL");
  Open(absl::StrCat("for (int32_t ", id, " = ", first, "; ", id, " < ", end, "; ",
                    HasLanes(axis, is_local) ? id + " += FY_LANES" : "++" + id, ") "));
}

void CFunctionWriter::OpenRegion() {
  out_ = &region_;
  region_.depth = shared_.depth;
  for (int axis = 2; axis >= 0; --axis) {
    const uint32_t size = kernel_.workgroup_size[axis];
    if (size > 1) OpenIdLoop(axis, /*is_local=*/true, "0", absl::StrCat(size));
  }
  if (region_.depth == shared_.depth) Open();
  if (facts_.has_barrier) return;
  for (const uint32_t index : facts_.buffers) {
    const Buffer& buffer = program_.buffers[index];
    if (buffer.space != Space::kPrivate) continue;
    Line(ArrayType(buffer), " m", index, "[", buffer.size * buffer.type.lanes,
         absl::string_view(lanes_ ? "] = {{0}};" : "] = {0};"));
    Line("(void)m", index, ";");
  }
}

void CFunctionWriter::CloseRegion() {
  if (region_.text.empty()) return;
  out_ = &region_;
  if (returns_) Line("next_invocation:;");
  while (region_.depth > shared_.depth) Close();
  result_.body.push_back(shared_.text.Take());
  result_.body.push_back(region_.text.Take());
}

// The subscript of this invocation, or of this vector of them, in the state's arrays.
std::string CFunctionWriter::Invocation() const {
  std::string place;
  for (int axis = 2; axis >= 0; --axis) {
    if (kernel_.workgroup_size[axis] == 1) continue;
    const char* per_vector = HasLanes(axis, /*is_local=*/true) ? " / FY_LANES" : "";
    if (!place.empty()) {
      place = absl::StrCat("(", place, ") * (", kernel_.workgroup_size[axis], per_vector, ") + ");
    }
    absl::StrAppend(&place, "local", axis, per_vector);
  }
  return absl::StrCat("[", place.empty() ? "0" : place, "]");
}

// The bound of that subscript.
std::string CFunctionWriter::Invocations() const {
  return absl::StrCat("[", kernel_.invocations(), lanes_ ? " / FY_LANES]" : "]");
}

std::string CFunctionWriter::ArrayType(const Buffer& buffer) const {
  return lanes_ && buffer.space == Space::kPrivate ? CVectorType(buffer.type.lane(), kNativeLanes)
                                                   : std::string(CStorageType(buffer.type));
}

bool CFunctionWriter::IsInState(const Buffer& buffer) const {
  return buffer.space == Space::kWorkgroup ||
         (buffer.space == Space::kPrivate && facts_.has_barrier);
}

std::string CFunctionWriter::Use(CInput input) {
  result_.inputs.insert(input);
  return input.name();
}

// Whether the node is an id that follows from the loop variables of any region.
bool CFunctionWriter::IsLoopId(const Node& node) const {
  return (node.op == Op::kLocalId || node.op == Op::kGlobalId) &&
         kernel_.workgroup_size[node.part] > 1;
}

// Those that are spelled out where they are used.
bool CFunctionWriter::NeedsNoDefinition(const Node& node) const {
  return node.op == Op::kScalar || node.op == Op::kField || IsLoopId(node);
}

std::string CFunctionWriter::WorkgroupId(int axis) const {
  return loops_over_[axis] ? absl::StrCat("group", axis) : "0";
}

std::string CFunctionWriter::Spelling(NodeId id) {
  const Node& node = nodes_[id];
  const auto index = static_cast<uint32_t>(node.immediate);
  if (node.op == Op::kScalar) return Use({CInput::kScalar, index});
  if (node.op == Op::kField) return Use({CInput::kField, index, node.field});
  if (!IsLoopId(node)) return absl::StrCat("state->v", id, invocation_);
  if (node.op == Op::kLocalId) return absl::StrCat("local", node.part);
  return absl::StrCat("(", WorkgroupId(node.part), " * ", kernel_.workgroup_size[node.part],
                      " + local", node.part, ")");
}

COperand CFunctionWriter::Value(NodeId id) {
  Place& place = places_[id];
  if (!place.outlives_region && !NeedsNoDefinition(nodes_[id])) return {id};
  if (place.spelling == nullptr) place.spelling = &spellings_.emplace_back(Spelling(id));
  return {id, *place.spelling};
}

std::string CFunctionWriter::Spelled(NodeId id) {
  const COperand value = Value(id);
  return value.text.empty() ? absl::StrCat("v", id) : std::string(value.text);
}

// The value goes between these two.
void CFunctionWriter::StartDefinition(NodeId id) {
  std::string vector_type;
  absl::string_view type = CType(nodes_[id].type);
  if (lanes_ && IsVector(id)) type = vector_type = CVectorType(nodes_[id].type, kNativeLanes);
  if (!places_[id].outlives_region) return StartLine(type, " ", COperand{id}, " = ");
  absl::StrAppend(&result_.state, "  ", type, " v", id, Invocations(), ";\n");
  StartLine(Value(id), " = ");
}
void CFunctionWriter::EndDefinition(NodeId id) {
  out_->text.Append(";\n");
  // What precedes the launch is also written where only the counts are wanted.
  if (!places_[id].used || id < launch_) Line("(void)", COperand{id}, ";");
}

void CFunctionWriter::Define(NodeId id, const COperand& value) {
  StartDefinition(id);
  out_->text.Append(value);
  EndDefinition(id);
}

void CFunctionWriter::WriteNode(NodeId id) {
  const Node& node = nodes_[id];
  if (node.is_pure()) return WritePure(id);
  const COperand first = node.operand_count > 0 ? Value(node.operand[0]) : COperand{};
  switch (node.op) {
    case Op::kLoad:
    case Op::kStore:
      return WriteAccess(id);
    case Op::kLaunch:
      return WriteLaunch(node);
    case Op::kIf:
      return Open("if (", first, ") ");
    case Op::kElse:
      return Reopen("} else ");
    case Op::kLoop:
      if (std::binary_search(scalar_loops_.begin(), scalar_loops_.end(), id)) Line("FY_NO_GATHER");
      return Open("for (", CType(node.type), " ", Value(id), " = 0; ", Value(id), " < ", first,
                  "; ++", Value(id), ") ");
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
void CFunctionWriter::WritePure(NodeId id) {
  const Node& node = nodes_[id];
  if (NeedsNoDefinition(node)) return;
  if (node.op == Op::kConst) return Define(id, {.text = CConstant(node.type, node.immediate)});
  if (node.op == Op::kLocalId) return Define(id, {.text = "0"});
  if (node.op == Op::kWorkgroupCount) return Define(id, Value(nodes_[launch_].operand[node.part]));
  if (Isa(node.op, OpClass::kId)) return Define(id, {.text = WorkgroupId(node.part)});
  std::array<COperand, 3> operands;
  for (int i = 0; i < node.operand_count; ++i) operands[i] = Value(node.operand[i]);
  StartDefinition(id);
  WriteCExpression(nodes_, facts_.ranges, id, operands, out_->text);
  EndDefinition(id);
}

void CFunctionWriter::WriteLaunch(const Node& launch) {
  result_.count_lines = result_.body.emplace_back(shared_.text.Take());
  Line("(void)box;");
  for (int place = 2; place >= 0; --place) {
    const int axis = order_[place];
    const Interval count = facts_.ranges[launch.operand[axis]];
    loops_over_[axis] = count.min != 1 || count.max != 1;
    result_.counts[axis] = Spelled(launch.operand[axis]);
    if (NeedsNoDefinition(nodes_[launch.operand[axis]])) Line("(void)", result_.counts[axis], ";");
    if (!loops_over_[axis]) continue;
    OpenIdLoop(axis, /*is_local=*/false, absl::StrCat("box.first[", place, "]"),
               absl::StrCat("box.end[", place, "]"));
  }
  for (const uint32_t index : facts_.buffers) {
    const Buffer& buffer = program_.buffers[index];
    if (!IsInState(buffer)) continue;
    absl::StrAppend(&result_.state, "  ", ArrayType(buffer), " m", index,
                    buffer.space == Space::kPrivate ? Invocations() : "", "[",
                    buffer.size * buffer.type.lanes, "];\n");
    Line("memset(state->m", index, ", 0, sizeof state->m", index, ");");
  }
}

void CFunctionWriter::WriteAccess(NodeId id) {
  const Node& node = nodes_[id];
  const bool is_load = node.op == Op::kLoad, is_gated = node.gate() != kNoNode;
  if (is_load && is_gated) {
    Define(id, node.operand_count > 2 ? Value(node.operand[2]) : COperand{.text = "0"});
  }
  if (is_gated) Open("if (", Value(node.gate()), ") ");
  WriteChecks(id);
  if (!is_load) {
    out_->text.Indent(out_->depth);
  } else if (is_gated) {
    StartLine(Value(id), " = ");
  } else {
    StartDefinition(id);
  }
  WriteElement(node, Value(node.operand[0]), out_->text);
  if (!is_load) out_->text.Append(" = ", Value(node.operand[1]));
  if (is_load && node.type.is_bool()) out_->text.Append(" != 0");
  is_load && !is_gated ? EndDefinition(id) : out_->text.Append(";\n");
  if (is_gated) Close();
}

void CFunctionWriter::WriteChecks(NodeId id) {
  const IndexCheck check = facts_.checks[id];
  // With lanes, the access before may have been written in another way.
  if (!check.is_needed || (check.is_covered && !lanes_)) return;
  Node access = nodes_[id];
  WriteCheck(access, Value(access.operand[0]));
  if (lanes_ || check.last_part == access.part ||
      program_.buffers[access.immediate].type.is_vector())
    return;
  access.part = check.last_part;
  WriteCheck(access, Value(access.operand[0]));
}

void CFunctionWriter::WriteCheck(const Node& access, const COperand& index) {
  StartLine("if (FOLDRY_CHECK_BOUNDS && ");
  WriteFromFirst(access, index, out_->text);
  out_->text.Append(" >= ", ArrayOf(access).count, ") return ", int{kOutOfBounds}, ";\n");
}

void CFunctionWriter::WriteFromFirst(const Node& access, const COperand& index, CText& text) {
  const Buffer& buffer = program_.buffers[access.immediate];
  Array& array = ArrayOf(access);
  if (!std::exchange(array.is_checked, true) && buffer.space == Space::kArgument) {
    Use({CInput::kSpan, static_cast<uint32_t>(access.immediate)});
  }
  text.Append("(uint64_t)", index);
  if (!buffer.type.is_vector() && access.part != 0) text.Append(" + ", access.part);
  text.Append(array.from_first);
}

std::string CFunctionWriter::AreInside(const Node& access, const COperand& index, int64_t step) {
  const std::string starts = absl::StrCat("starts", access.immediate, "_", step);
  first_lines_.insert(absl::StrCat("  const uint64_t ", starts, " = fy_starts(",
                                   ArrayOf(access).count, ", ", step, ");\n"));
  CText text;
  WriteFromFirst(access, index, text);
  text.Append(" < ", starts);
  return text.Take();
}

void CFunctionWriter::WriteElement(const Node& access, const COperand& index, CText& text) {
  const Type type = program_.buffers[access.immediate].type;
  const std::string& array = ArrayOf(access).name;
  if (access.part == 0 && !type.is_vector() && nodes_[access.operand[0]].type == kI32) {
    return text.Append(array, "[", index, "]");
  }
  // A u64 index is read as signed, as the bounds check reads it.
  text.Append(array, "[(int64_t)", index);
  if (type.is_vector()) text.Append(" * ", type.lanes);
  if (access.part != 0) text.Append(" + ", access.part);
  text.Append("]");
}

std::string CFunctionWriter::Element(const Node& access, const COperand& index) {
  CText text;
  WriteElement(access, index, text);
  return text.Take();
}

}  // namespace foldry::graph
