#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/graph/emit/c_function.h"
#include "core/graph/emit/c_vector_syntax.h"

namespace foldry::graph {
namespace {

// Follows a pack's last scalar with its vector, "w" and the pack's index.
class PackWriter final : public CFunctionWriter {
 public:
  PackWriter(const CKernelFacts& facts, AxisOrder order, const PackPlan& plan)
      : CFunctionWriter(facts, order), plan_(plan), is_packed_store_(nodes_.size()) {
    for (const Pack& pack : plan.packs) {
      for (const NodeId id : pack.lanes) is_packed_store_[id] = nodes_[id].op == Op::kStore;
    }
  }

 private:
  void WriteNode(NodeId id) override {
    if (is_packed_store_[id] == 0) CFunctionWriter::WriteNode(id);
    for (; next_ < plan_.sites.size() && plan_.sites[next_].first == id; ++next_) {
      const uint32_t index = plan_.sites[next_].second;
      const Pack& pack = plan_.packs[index];
      if (is_packed_store_[id] != 0) {
        WriteStore(pack);
      } else {
        Line("FY_PACKED(", CVectorType(nodes_[id].type, Lanes(pack)), " w", index, " = ",
             nodes_[id].is_pure() ? Operation(pack) : Load(pack), ";)");
      }
    }
  }

  static int Lanes(const Pack& pack) { return static_cast<int>(pack.lanes.size()); }

  std::string Operand(const PackOperand& operand) {
    if (operand.pack) return absl::StrCat("w", *operand.pack);
    const Type type = nodes_[operand.lanes[0]].type;
    std::vector<std::string> lanes;
    for (const NodeId id : operand.lanes) lanes.push_back(CLane(type, Value(id)));
    return absl::StrCat("((", CVectorType(type, static_cast<int>(lanes.size())), "){",
                        absl::StrJoin(lanes, ", "), "})");
  }

  std::string Operation(const Pack& pack) {
    std::array<std::string, 3> operands;
    for (size_t i = 0; i < pack.operands.size(); ++i) operands[i] = Operand(pack.operands[i]);
    return CVectorExpression(nodes_, facts_.ranges, pack.lanes[0], Lanes(pack), operands);
  }

  // The scalars have checked the indices.
  std::string Load(const Pack& pack) {
    const Node& first = nodes_[pack.lanes[0]];
    std::string load =
        CVectorLoad(first.type, Lanes(pack), Element(first, Value(first.operand[0])));
    if (first.gate() == kNoNode) return load;
    return absl::StrCat(Spelled(first.gate()), " ? ", load, " : ",
                        pack.operands.empty()
                            ? absl::StrCat("(", CVectorType(first.type, Lanes(pack)), "){0}")
                            : Operand(pack.operands[0]));
  }

  void WriteStore(const Pack& pack) {
    const Node& first = nodes_[pack.lanes[0]];
    Line("#ifdef FY_LANES");
    if (first.gate() != kNoNode) Open("if (", Value(first.gate()), ") ");
    for (const NodeId id : pack.lanes) {
      WriteChecks(id);
      Line("(void)", Value(nodes_[id].operand[1]), ";");
    }
    Line(CVectorStore(nodes_[first.operand[1]].type, Lanes(pack),
                      Element(first, Value(first.operand[0])), Operand(pack.operands[0])));
    if (first.gate() != kNoNode) Close();
    Line("#else");
    for (const NodeId id : pack.lanes) CFunctionWriter::WriteNode(id);
    Line("#endif");
  }

  const PackPlan& plan_;
  Marks is_packed_store_;
  size_t next_ = 0;  // of the sites
};

}  // namespace

CKernelFunction WritePackFunction(const CKernelFacts& facts, AxisOrder order,
                                  const PackPlan& plan) {
  if (plan.packs.empty()) return CFunctionWriter(facts, order).Write();
  return PackWriter(facts, order, plan).Write();
}

}  // namespace foldry::graph
