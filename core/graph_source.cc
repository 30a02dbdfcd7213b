#include "core/graph_source.h"

#include <utility>

#include "core/base/status.h"
#include "core/graph/emit/bfloats.h"
#include "core/graph/emit/c.h"
#include "core/graph/emit/spirv.h"
#include "core/graph/emit/temporaries.h"
#include "core/graph/passes/bind.h"
#include "core/graph/passes/fold.h"
#include "core/graph/passes/forward.h"
#include "core/graph/passes/fuse.h"
#include "core/graph/passes/merge_branches.h"
#include "core/graph/passes/privatize.h"
#include "core/graph/passes/split_vectors.h"
#include "core/graph/ranges.h"
#include "core/graph/signature.h"
#include "core/graph/text.h"
#include "core/graph/verifier.h"
#include "core/graph/wire.h"

namespace foldry {
namespace {

// What every Vulkan device grants.
constexpr uint32_t kPortablePushConstantBytes = 128;

bool EmitsSpirv(const v1::Options& options) {
  return options.emit() == v1::EMIT_UNSPECIFIED || options.emit() == v1::EMIT_SPIRV;
}

absl::Status CheckGraphOptions(const v1::Options& options) {
  if (!options.spec().empty() || !options.spec_bits().empty() || !options.keep_spec().empty()) {
    return Invalid("a kernel graph has no specialisation constants; give its values with --bind");
  }
  for (const auto& [is_set, flag] :
       {std::pair(options.strip_debug(), "--strip-debug"),
        std::pair(!options.entry().empty(), "--entry"),
        std::pair(options.keep_bindings(), "--keep-bindings"),
        std::pair(options.optimize() != v1::OPTIMIZE_UNSPECIFIED, "-O"),
        std::pair(!options.dump_after().empty(), "--dump-after")}) {
    if (is_set) return Invalid(flag, " applies only to SPIR-V sources; leave it out for a graph");
  }
  if (!v1::Emit_IsValid(options.emit()) || !v1::Abi_IsValid(options.abi())) {
    return Invalid("the output format or ABI is unknown to this Foldry; upgrade it");
  }
  if (options.emit() == v1::EMIT_SHARED_LIBRARY) {
    return Invalid("only a worker can build a shared library; emit C here");
  }
  if (options.abi() != v1::ABI_UNSPECIFIED && options.emit() != v1::EMIT_C) {
    return Invalid("--abi applies only to C and shared libraries; see --emit, or leave it out");
  }
  return absl::OkStatus();
}

absl::Status BindGraphOptions(const v1::Options& options, graph::Program& program) {
  // In order, so that a job with two faults always gets the same message.
  FOLDRY_RETURN_IF_ERROR(Bind(program, {options.bind().begin(), options.bind().end()}));
  uint32_t& most = program.max_workgroups;
  if (options.max_workgroups() != 0 && (most == 0 || options.max_workgroups() < most)) {
    most = options.max_workgroups();
  }
  return absl::OkStatus();
}

// Folding has trusted these limits. A launch that is not constant is the caller's to keep in them.
absl::Status CheckLaunches(const graph::Program& program) {
  for (const graph::Kernel& kernel : program.kernels) {
    const graph::Node& launch = kernel.nodes[kernel.launch()];
    for (int axis = 0; axis < 3; ++axis) {
      const std::optional<uint64_t> count = program.Known(kernel.nodes[launch.operand[axis]]);
      const int32_t limit = program.WorkgroupLimit(kernel, axis);
      if (!count || ValueOf(graph::kI32, *count) <= limit) continue;
      return Invalid("kernel ", graph::Quoted(kernel.name), " launches ", *count,
                     " workgroups along one axis, but --max-workgroups and the range of its ids ",
                     "allow ", limit, "; launch fewer");
    }
  }
  return absl::OkStatus();
}

void FuseKernels(graph::Program& program, const graph::Plan& plan) {
  Fuse(program, plan.boundaries);
  // The merged launches and their guards fold, and equal conditions become one node.
  Fold(program);
  for (graph::Kernel& kernel : program.kernels) {
    MergeBranches(kernel);
    ForwardStores(program, kernel);
  }
  // This drops the stores that nothing loads any more.
  Fold(program);
  if (PrivatizeTemporaries(program)) Fold(program);
}

absl::StatusOr<std::string> EmitGraph(graph::Program program, const v1::Options& options) {
  if (options.emit() == v1::EMIT_GRAPH) return WriteWire(program);
  if (options.emit() == v1::EMIT_GRAPH_TEXT) return PrintText(program);
  LowerBfloats(program);
  if (EmitsSpirv(options)) {
    LowerTemporaries(program, graph::Target::kSpirv);
    return EmitSpirv(std::move(program));
  }
  return EmitC(std::move(program),
               options.abi() == v1::ABI_DLPACK ? graph::Abi::kDlpack : graph::Abi::kHalide);
}

class GraphSource final : public Source {
 public:
  explicit GraphSource(graph::Program program) : program_(std::move(program)) {}

  absl::StatusOr<Output> Compile(const v1::Options& options, PassDone done) override {
    FOLDRY_RETURN_IF_ERROR(CheckGraphOptions(options));
    graph::Program program = program_;
    FOLDRY_RETURN_IF_ERROR(BindGraphOptions(options, program));
    done("bind");

    // Both back ends need single lanes. Made now, the lanes are folded too.
    if (EmitsSpirv(options) || options.emit() == v1::EMIT_C) SplitVectors(program);
    // Before the plan, since bound strides and dropped accesses are what let kernels fuse.
    Fold(program);
    FOLDRY_RETURN_IF_ERROR(CheckLaunches(program));
    done("fold");

    const graph::Plan plan = MakePlan(program, options.fuse());
    if (options.fuse()) {
      FuseKernels(program, plan);
      done("fuse");
    }

    for (graph::Buffer& buffer : program.buffers) FOLDRY_RETURN_IF_ERROR(SettleSize(buffer));

    // Last, so that only the fields which are still referred to are unpacked.
    Output output;
    v1::Signature signature;
    Describe(program, plan, *signature.mutable_graph());
    output.signature = signature.SerializeAsString();
    const uint32_t pushed = signature.graph().push_constant_size();
    if (EmitsSpirv(options) && pushed > kPortablePushConstantBytes) {
      v1::Diagnostic& warning = output.diagnostics.emplace_back();
      warning.set_severity(v1::SEVERITY_WARNING);
      warning.set_message(absl::StrCat("the push constants take ", pushed, " bytes, and some ",
                                       "devices allow only ", kPortablePushConstantBytes,
                                       "; bind more scalars and fields"));
    }
    done("signature");

    FOLDRY_ASSIGN_OR_RETURN(output.artifact, EmitGraph(std::move(program), options));
    done("emit");
    return output;
  }

  std::optional<std::string> CanonicalForm() const override { return WriteWire(program_); }

 private:
  const graph::Program program_;
};

absl::StatusOr<graph::Program> ReadProgram(absl::string_view bytes) {
  return graph::IsWireGraph(bytes) ? graph::ReadWire(bytes) : graph::ParseText(bytes);
}

}  // namespace

bool IsGraph(absl::string_view bytes) {
  return graph::IsWireGraph(bytes) || graph::IsTextGraph(bytes);
}

absl::StatusOr<std::string> InspectGraph(absl::string_view bytes, PassDone done) {
  FOLDRY_ASSIGN_OR_RETURN(const graph::Program program, ReadProgram(bytes));
  done("read");
  v1::Signature signature;
  Describe(program, MakePlan(program, /*fuse=*/false), *signature.mutable_graph());
  return signature.SerializeAsString();
}

absl::StatusOr<std::unique_ptr<Source>> ReadGraphSource(absl::string_view bytes, PassDone done) {
  FOLDRY_ASSIGN_OR_RETURN(graph::Program program, ReadProgram(bytes));
  done("read");
  return std::make_unique<GraphSource>(std::move(program));
}

}  // namespace foldry
