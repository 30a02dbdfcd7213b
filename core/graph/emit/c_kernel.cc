#include "core/graph/emit/c_kernel.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"
#include "core/graph/emit/c_function.h"
#include "core/graph/emit/c_syntax.h"

namespace foldry::graph {
namespace {

// Chooses a kernel's forms, and writes them and `fy_run<index>`, which gives a box of workgroups to
// the right one. Each call of that has its own state, so threads share none.
class CKernelWriter {
 public:
  CKernelWriter(const Program& program, const Unpacked& unpacked, size_t index, Atomics atomics)
      : unpacked_(unpacked),
        index_(index),
        atomics_(atomics),
        facts_(program, program.kernels[index]),
        packs_(PlanPacks(facts_)),
        lanes_(atomics.any ? std::nullopt : PlanLanes(facts_, packs_.cost)) {
    if (lanes_ && lanes_->goes_outermost) {
      auto* const axis = order_.begin() + lanes_->along.axis;
      std::rotate(axis, axis + 1, order_.end());
    }
  }

  CKernel Write() && {
    CKernelFunction plain = WritePackFunction(facts_, order_, packs_);
    result_.has_packs = !packs_.packs.empty();
    result_.has_lanes = lanes_.has_value();
    result_.inputs = plain.inputs;
    Text("/* ", CWord(facts_.kernel.name), " */\n");
    std::string run = RunWhole("fy_kernel", plain);
    if (!lanes_) {
      WriteFunction("fy_kernel", plain);
    } else {
      CKernelFunction lanes = WriteLaneFunction(facts_, order_, *lanes_);
      result_.inputs.insert(lanes.inputs.begin(), lanes.inputs.end());
      run = absl::StrCat("#ifdef FY_LANES\n", RunLanes(lanes, plain), "#else\n", run, "#endif\n");
      const bool needs_both = lanes_->remainder == LanePlan::kScalars;
      Text("#ifdef FY_LANES\n");
      WriteFunction("fy_lanes", lanes);
      Text(needs_both ? "#endif\n" : "#else\n");
      WriteFunction("fy_kernel", plain);
      Text(needs_both ? "" : "#endif\n");
    }

    // C has no empty structs.
    Text("struct fy_inputs", index_, " {\n  char unused;\n");
    for (const CInput& input : result_.inputs) {
      Text("  ", input.type(facts_.program, unpacked_), " ", input.name(), ";\n");
    }
    Text("};\n\nstatic int fy_run", index_, "(const void* inputs, struct fy_box box) {\n",
         "  const struct fy_inputs", index_, "* in = inputs;\n  (void)in;\n", run, "}\n\n");
    WriteCall(plain);
    return std::move(result_);
  }

 private:
  template <typename... Pieces>
  void Text(const Pieces&... pieces) {
    result_.text.push_back(absl::StrCat(pieces...));
  }

  void WriteFunction(absl::string_view name, CKernelFunction& function) {
    std::string parameters;
    if (!function.state.empty()) {
      Text("struct fy_state", index_, " {\n", function.state, "};\n\n");
      parameters = absl::StrCat("struct fy_state", index_, "* restrict state, ");
    }
    for (const CInput& input : function.inputs) {
      absl::StrAppend(&parameters, input.type(facts_.program, unpacked_),
                      input.kind == CInput::kData ? " restrict " : " ", input.name(), ", ");
    }
    Text("static int ", name, index_, "(", parameters, "struct fy_box box) {\n");
    std::move(function.body.begin(), function.body.end(), std::back_inserter(result_.text));
    Text("}\n\n");
  }

  std::string Call(absl::string_view name, const CKernelFunction& function,
                   absl::string_view box) const {
    std::string call = absl::StrCat(name, index_, function.state.empty() ? "(" : "(state, ");
    for (const CInput& input : function.inputs) absl::StrAppend(&call, "in->", input.name(), ", ");
    return absl::StrCat(call, box, ")");
  }

  std::string RunWhole(absl::string_view name, const CKernelFunction& function) const {
    if (function.state.empty())
      return absl::StrCat("  return ", Call(name, function, "box"), ";\n");
    return absl::Substitute(R"(  char* memory = calloc(1, sizeof(struct fy_state$0) + 63);
  if (!memory) return $1;
  struct fy_state$0* state = (void*)(memory + (0 - (uintptr_t)memory) % 64);
  int status = $2;
  free(memory);
  return status;
)",
                            index_, int{kOutOfMemory}, Call(name, function, "box"));
  }

  // Only lanes that are whole workgroups leave a remainder, and those have no state.
  std::string RunLanes(const CKernelFunction& lanes, const CKernelFunction& plain) const {
    if (lanes_->remainder == LanePlan::kNone) return RunWhole("fy_lanes", lanes);
    const bool overlaps = lanes_->remainder == LanePlan::kOverlap;
    return absl::Substitute(
        R"(  struct fy_box rest = box;
  box.end[$0] -= (box.end[$0] - box.first[$0]) % FY_LANES;
  int status = $1;
  if (status != 0 || box.end[$0] == rest.end[$0]) return status;
  rest.first[$0] = $2;
  return $3;
)",
        LanePlace(), Call("fy_lanes", lanes, "box"),
        absl::Substitute(overlaps ? "rest.end[$0] - FY_LANES" : "box.end[$0]", LanePlace()),
        overlaps ? Call("fy_lanes", lanes, "rest") : Call("fy_kernel", plain, "rest"));
  }

  int LanePlace() const {
    return std::find(order_.begin(), order_.end(), lanes_->along.axis) - order_.begin();
  }

  void WriteCall(const CKernelFunction& function) {
    std::string& call = result_.call = function.count_lines;
    absl::StrAppend(&call, "  const struct fy_inputs", index_, " inputs = {0");
    for (const CInput& input : result_.inputs) absl::StrAppend(&call, ", ", input.name());

    std::vector<std::string> counts;
    for (const int axis : order_) counts.push_back(function.counts[axis]);
    std::array<int, 3> grains = {1, 1, 1};
    if (lanes_ && !lanes_->along.is_local) grains[LanePlace()] = kMostNativeLanes;
    const Wide work = (lanes_ ? lanes_->cost : packs_.cost) * facts_.kernel.invocations();
    constexpr Wide kMostWork = 1 << 30;
    absl::StrAppend(&call, "};\n  const struct fy_launch launch = {fy_run", index_, ", &inputs, ",
                    static_cast<int>(std::clamp<Wide>(work / kInstructionCost, 1, kMostWork)),
                    ", {", absl::StrJoin(counts, ", "), "}, {", absl::StrJoin(grains, ", "),
                    "}, {0}};\n  status = ");

    const Node& launch = facts_.nodes[facts_.kernel.launch()];
    for (int axis = 0; axis < 3; ++axis) {
      const int32_t limit = facts_.program.WorkgroupLimit(facts_.kernel, axis);
      if (facts_.ranges[launch.operand[axis]].max <= limit) continue;
      absl::StrAppend(&call, function.counts[axis], " > ", limit, " ? ", int{kParameterTooLarge},
                      " : ");
    }
    // On one thread, atomics need no instructions of their own, and their order never changes.
    absl::StrAppend(&call, "fy_run_launch(", atomics_.on_arguments ? "NULL" : "parallel_for",
                    ", context, launch);\n");
  }

  const Unpacked& unpacked_;
  const size_t index_;
  const Atomics atomics_;
  const CKernelFacts facts_;
  const PackPlan packs_;
  const std::optional<LanePlan> lanes_;
  AxisOrder order_ = {0, 1, 2};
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

CKernel EmitCKernel(const Program& program, const Unpacked& unpacked, size_t index,
                    Atomics atomics) {
  return CKernelWriter(program, unpacked, index, atomics).Write();
}

}  // namespace foldry::graph
