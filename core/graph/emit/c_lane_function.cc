#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/graph/emit/c_function.h"
#include "core/graph/emit/c_loops.h"
#include "core/graph/emit/c_syntax.h"
#include "core/graph/emit/c_vector_syntax.h"

namespace foldry::graph {
namespace {

// Writes what differs between lanes, and leaves the rest to the plain form. Where lanes part at an
// if, both sides run, and `mask<depth>` holds the lanes whose accesses count.
class LaneWriter final : public CFunctionWriter {
 public:
  LaneWriter(const CKernelFacts& facts, AxisOrder order, const LanePlan& plan)
      : CFunctionWriter(facts, order, plan.along), plan_(plan) {}

 private:
  static std::string TypeOf(Type type) { return CVectorType(type, kNativeLanes); }
  static std::string MaskName(int depth) { return absl::StrCat("mask", depth); }

  bool IsVector(NodeId id) const override { return !plan_.steps[id]; }

  void OpenRegion() override {
    CFunctionWriter::OpenRegion();
    Line("fy_i32v mask0 = ~(fy_i32v){0};");
    Line("(void)mask0;");
  }

  // Any value, with all of its lanes.
  std::string Vector(NodeId id) {
    const Type type = nodes_[id].type;
    if (IsVector(id)) return Spelled(id);
    if (plan_.IsUniform(id)) {
      return absl::StrCat("(FY_SPLAT(", TypeOf(type), ", ", CLane(type, Value(id)), "))");
    }
    const Type bits = type.as_unsigned();
    return absl::StrCat("FY_RAMP(", TypeOf(type), ", ", TypeOf(bits), ", ", Spelled(id), ", ",
                        CConstant(bits, BitsOf(bits, *plan_.steps[id])), ")");
  }

  void WriteNode(NodeId id) override {
    const Node& node = nodes_[id];
    if (node.op == Op::kStore || (node.op == Op::kLoad && IsVector(id))) return WriteAccess(id);
    if (node.is_pure() && IsVector(id)) {
      std::array<std::string, 3> operands;
      for (int i = 0; i < node.operand_count; ++i) operands[i] = Vector(node.operand[i]);
      return Define(id,
                    {.text = CVectorExpression(nodes_, facts_.ranges, id, kNativeLanes, operands)});
    }
    if (node.op == Op::kIf || node.op == Op::kLoop) diverges_.push_back(IsVector(id));
    const bool diverges = !diverges_.empty() && diverges_.back();
    if (node.op == Op::kEnd) diverges_.pop_back();
    if (node.op == Op::kAssert && IsVector(id)) {
      return Line("if (FY_ANY(", MaskName(depth_), " & ~", Vector(node.operand[0]), ")) return ",
                  int{kRequirementFailed}, ";");
    }
    if (diverges && (Has(node.op, kParent | kCloses) || node.op == Op::kReturn)) {
      return WriteDivergent(node);
    }
    if (node.op == Op::kLoop && IsSmall(id)) Line("FY_UNROLL");
    CFunctionWriter::WriteNode(id);
  }

  bool IsSmall(NodeId loop) const {
    const Node& count = nodes_[nodes_[loop].operand[0]];
    return count.op == Op::kConst && count.immediate <= 8 && IsShortRun(nodes_, loop);
  }

  void WriteDivergent(const Node& node) {
    if (node.op == Op::kIf) ++depth_;
    const std::string mask = MaskName(depth_), outer = MaskName(depth_ - 1);
    if (node.op == Op::kReturn) {
      returns_ = true;
      return Line("if (!FY_ANY(", outer, " &= ~", mask, ")) goto next_invocation;");
    }
    if (node.op == Op::kIf) {
      Open();
      Line("fy_i32v ", mask, " = ", outer, " & ", Vector(node.operand[0]), ";");
    } else {
      Close();
    }
    if (node.op == Op::kEnd) {
      --depth_;
      return Close();
    }
    if (node.op == Op::kElse) Line(mask, " = ", outer, " & ~", mask, ";");
    Open("if (FY_ANY(", mask, ")) ");
  }

  // A load's variable is set to what it is where the gate is shut, and then overwritten.
  void WriteAccess(NodeId id) {
    const Node& node = nodes_[id];
    const bool is_private = program_.buffers[node.immediate].space == Space::kPrivate;
    const bool is_whole = is_private && plan_.IsUniform(node.operand[0]);
    const bool has_scalar_gate = node.gate() != kNoNode && plan_.IsUniform(node.gate());
    const auto column = plan_.column_of.find(id);
    if (node.op == Op::kLoad) {
      if (column != plan_.column_of.end()) LoadColumns(id, column->second.columns);
      Define(id, {.text = node.operand_count > 2 ? Vector(node.operand[2])
                                                 : absl::StrCat("(", TypeOf(node.type), "){0}")});
    } else if (column != plan_.column_of.end() &&
               plan_.columns[column->second.columns].site != id) {
      return Line("(void)", Value(node.operand[0]), ";");
    }

    // A whole vector of a private buffer can be read for lanes that do not want it.
    std::vector<std::string> gates;
    const bool is_harmless = is_whole && node.op == Op::kLoad && plan_.IsUniform(node.gate());
    if (plan_.masked[id] != 0 && !is_harmless) gates.push_back(MaskName(depth_));
    if (!plan_.IsUniform(node.gate())) gates.push_back(Vector(node.gate()));
    const bool is_gated = !gates.empty();
    has_scalar_gate ? Open("if (", Value(node.gate()), ") ") : Open();
    if (is_gated) Line("const fy_i32v gate = ", absl::StrJoin(gates, " & "), ";");
    if (column != plan_.column_of.end()) {
      WriteColumn(id, column->second);
    } else if (is_whole) {
      WriteWhole(id, is_gated);
    } else if (!is_private && !IsVector(node.operand[0])) {
      WriteStrided(id, is_gated);
    } else {
      WriteEachLane(id, is_gated);
    }
    Close();
  }

  bool NeedsCheck(NodeId id) const { return facts_.checks[id].is_needed; }

  // In scalars.
  int64_t Stride(const Node& access) const {
    return int64_t{*plan_.steps[access.operand[0]]} * program_.buffers[access.immediate].type.lanes;
  }

  // The arguments that say where the rows are.
  std::string Rows(const Columns& columns) {
    const Node& site = nodes_[columns.site];
    return absl::StrCat("&", Element(site, Value(site.operand[0])), " + ", columns.offset, ", ",
                        Stride(site));
  }

  void LoadColumns(NodeId id, uint32_t index) {
    if (plan_.columns[index].site != id) return Line("(void)", Value(nodes_[id].operand[0]), ";");
    const NodeId gate = nodes_[id].gate();
    Line("fy_f32v columns", index, "[4] = {{0}};");
    Line(gate == kNoNode ? "" : absl::StrCat("if (", Spelled(gate), ") "),
         "fy_load_columns(columns", index, ", ", Rows(plan_.columns[index]), ");");
  }

  void WriteColumn(NodeId id, LanePlan::Column column) {
    if (nodes_[id].op == Op::kLoad) {
      return Line(Value(id), " = (", TypeOf(nodes_[id].type), ")columns", column.columns, "[",
                  column.place, "];");
    }
    const Columns& columns = plan_.columns[column.columns];
    std::vector<std::string> values;
    for (const NodeId store : columns.stores) {
      values.push_back("(fy_f32v)" + Vector(nodes_[store].operand[1]));
    }
    Line("fy_f32v columns[4] = {", absl::StrJoin(values, ", "), "};");
    Line("fy_store_columns(columns, ", Rows(columns), ");");
  }

  // Each element of a private buffer is a vector.
  void WriteWhole(NodeId id, bool is_gated) {
    const Node& node = nodes_[id];
    const COperand index = Value(node.operand[0]);
    const bool is_load = node.op == Op::kLoad;
    // The proof that the index is in bounds may rest on an open gate.
    const bool is_guarded = !plan_.IsUniform(node.gate());
    if (is_guarded) Open("if (FY_ANY(gate)) ");
    if (NeedsCheck(id)) WriteCheck(node, index);
    const std::string to = is_load ? Spelled(id) : Element(node, index);
    const std::string from = is_load ? Element(node, index) : Vector(node.operand[1]);
    const Type type = program_.buffers[node.immediate].type.lane();
    Line(to, " = ", is_gated ? CVectorSelect(type, kNativeLanes, "gate", from, to) : from, ";");
    if (is_guarded) Close();
  }

  // Moves all lanes at once if they are all wanted and in bounds.
  void WriteStrided(NodeId id, bool is_gated) {
    const Node& node = nodes_[id];
    const NodeId index = node.operand[0];
    const Type type = nodes_[index].type;
    const int32_t step = *plan_.steps[index];
    const std::string last =
        absl::StrCat("((uint64_t)", Spelled(index), " + (uint64_t)", step, " * (FY_LANES - 1))");
    std::vector<std::string> conditions;
    if (is_gated) conditions.emplace_back("FY_ALL(gate)");
    if (type.width() < 64 && !StepsExactly(facts_, index, step)) {
      conditions.push_back(absl::StrCat(last, " == (uint64_t)(", CType(type), ")", last));
    }
    if (NeedsCheck(id)) {
      const COperand lowest = step < 0 ? COperand{.text = last} : Value(index);
      conditions.push_back(absl::StrCat("(!FOLDRY_CHECK_BOUNDS || ",
                                        AreInside(node, lowest, std::abs(int64_t{step})), ")"));
    }
    if (conditions.empty()) return WriteAllLanes(id);
    Open("if (FY_LIKELY(", absl::StrJoin(conditions, " && "), ")) ");
    WriteAllLanes(id);
    Reopen("} else ");
    WriteEachLane(id, is_gated);
    Close();
  }

  void WriteAllLanes(NodeId id) {
    const Node& node = nodes_[id];
    const Type type = program_.buffers[node.immediate].type.lane();
    const bool is_load = node.op == Op::kLoad;
    const std::string first = Element(node, Value(node.operand[0]));
    if (Stride(node) == 1 && !type.is_bool()) {
      if (waits_for_memory_) Line("FY_PREFETCH(", first, ", ", is_load ? 0 : 1, ");");
      if (is_load) return Line(Value(id), " = ", CVectorLoad(type, kNativeLanes, first), ";");
      return Line(CVectorStore(type, kNativeLanes, first, Vector(node.operand[1])));
    }
    const std::string element = absl::StrCat("(&", first, ")[(int64_t)l * ", Stride(node), "]");
    if (is_load) {
      return Line(Value(id), " = (", TypeOf(type), "){FY_EACH(", Loaded(node, element), ")};");
    }
    Line("const ", TypeOf(type), " value = ", Vector(node.operand[1]), ";");
    Line("FY_EACH(", element, " = ", Stored(node), ");");
  }

  void WriteEachLane(NodeId id, bool is_gated) {
    const Node& node = nodes_[id];
    const Buffer& buffer = program_.buffers[node.immediate];
    const bool is_load = node.op == Op::kLoad;
    const COperand index = {.text = "index[l]"};
    const std::string element =
        Element(node, index) + (buffer.space == Space::kPrivate ? "[l]" : "");
    Line("const ", TypeOf(nodes_[node.operand[0]].type), " index = ", Vector(node.operand[0]), ";");
    if (is_load && !is_gated && !NeedsCheck(id)) {
      return Line(Value(id), " = (", TypeOf(node.type), "){FY_EACH(", Loaded(node, element), ")};");
    }
    // A vector with a variable subscript lives in memory, so this works on a copy.
    Line(TypeOf(buffer.type.lane()), " value = ", Vector(is_load ? id : node.operand[1]), ";");
    Open("for (int l = 0; l < FY_LANES; ++l) ");
    if (is_gated) Line("if (!gate[l]) continue;");
    if (NeedsCheck(id)) WriteCheck(node, index);
    is_load ? Line("value[l] = ", Loaded(node, element), ";")
            : Line(element, " = ", Stored(node), ";");
    Close();
    if (is_load) Line(Value(id), " = value;");
  }

  // A bool is a byte in memory, but a mask in a private buffer.
  static std::string Loaded(const Node& load, const std::string& element) {
    return load.type.is_bool() ? absl::StrCat("-(", element, " != 0)") : element;
  }
  std::string Stored(const Node& store) const {
    const Buffer& buffer = program_.buffers[store.immediate];
    return buffer.type.is_bool() && buffer.space != Space::kPrivate ? "value[l] != 0" : "value[l]";
  }

  const LanePlan& plan_;
  const bool waits_for_memory_ = plan_.along.is_local && IsShortRun(nodes_, facts_.kernel.launch());
  std::vector<bool> diverges_;  // for each open scope
  int depth_ = 0;               // of those that do
};

}  // namespace

CKernelFunction WriteLaneFunction(const CKernelFacts& facts, AxisOrder order,
                                  const LanePlan& plan) {
  return LaneWriter(facts, order, plan).Write();
}

}  // namespace foldry::graph
