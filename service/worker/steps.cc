#include "service/worker/steps.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "core/base/status.h"
#include "service/base/clock.h"
#include "service/base/fields.h"
#include "service/base/wire.h"
#include "service/cache/digest.h"
#include "service/sandbox/library_build.h"
#include "service/tools/spirv_tools.h"

namespace foldry::worker {
namespace {

// These keep all of a result but its artifact and signature well within one gRPC message.
constexpr size_t kMaxDiagnostics = 100;
constexpr size_t kMaxDiagnosticBytes = 4096;
constexpr size_t kMaxToolOutputBytes = size_t{1} << 20;

// One step of one job, and the result that it gathers.
class StepRun {
 public:
  explicit StepRun(const Request& request) : request_(request), options_(request.task.options()) {}

  absl::StatusOr<Reply> Canonicalize(HeldSource& source) {
    FOLDRY_RETURN_IF_ERROR(Read(source));
    const std::optional<std::string> form = source.read->CanonicalForm();
    return Reply{.head = std::string(AsBytes(Sha256(form ? *form : source.bytes)))};
  }

  absl::StatusOr<Reply> Inspect(const HeldSource& source) {
    FOLDRY_ASSIGN_OR_RETURN(const std::string signature, SignatureOf(source.bytes));
    return Finish("", signature);
  }

  absl::StatusOr<Reply> Compile(HeldSource& source) {
    FOLDRY_RETURN_IF_ERROR(Read(source));
    if (options_.validate()) {
      const std::string judge = request_.tools + absl::StrJoin(tools::TargetFlags(options_), " ");
      if (source.validated_by != judge)
        FOLDRY_RETURN_IF_ERROR(Validate(source.bytes, "the source"));
      source.validated_by = judge;
    }
    FOLDRY_ASSIGN_OR_RETURN(
        Output output, options_.emit() == v1::EMIT_SHARED_LIBRARY
                           ? CompileLibrary(*source.read)
                           : source.read->Compile(options_, [&](const char* pass) { Lap(pass); }));
    FOLDRY_RETURN_IF_ERROR(Validate(output.artifact, "the folded module"));
    output.diagnostics.resize(std::min(output.diagnostics.size(), kMaxDiagnostics));
    for (v1::Diagnostic& diagnostic : output.diagnostics) {
      diagnostic.set_message(wire::ValidText(diagnostic.message(), kMaxDiagnosticBytes));
      *result_.add_diagnostics() = std::move(diagnostic);
    }
    return Finish(std::move(output.artifact), output.signature);
  }

  absl::StatusOr<Reply> SpirvOpt(const HeldSource& source) {
    FOLDRY_ASSIGN_OR_RETURN(tools::ToolRun run,
                            RunTool(request_.task.spirv_opt().arguments(), source));
    v1::ToolOutput& tool = *result_.mutable_tool();
    tool.set_exit_code(run.exit_status);
    tool.set_standard_output(run.standard_output.substr(0, kMaxToolOutputBytes));
    tool.set_standard_error(run.standard_error.substr(0, kMaxToolOutputBytes));
    tool.set_wrote_output(run.module.has_value());
    tool.set_transient(!tools::IsVerdict(run.exit_status, run.standard_output, run.standard_error));
    return Finish(std::move(run.module).value_or(""), "");
  }

  absl::StatusOr<Reply> RunCompiler(const HeldSource& source, Compilers& compilers) {
    const v1::ToolTask& task = request_.task.tool();
    FOLDRY_ASSIGN_OR_RETURN(const tools::Snapshot tool, SnapshotOf(task.tool()));
    FieldReader parts(source.bytes);
    sandbox::ToolJob job{task, parts.View()};
    for (int i = 0; i < task.files_size(); ++i) job.contents.push_back(parts.View());
    FOLDRY_ASSIGN_OR_RETURN(sandbox::ToolResult run,
                            compilers.Run(tool, job, [&](const char* pass) { Lap(pass); }));
    *result_.mutable_tool() = std::move(run.tool);
    return Finish(std::move(run.artifact), "");
  }

  // spirv-opt may drop what the folded module had, so the signature is collected anew.
  absl::StatusOr<Reply> Then(const HeldSource& folded) {
    FOLDRY_ASSIGN_OR_RETURN(tools::ToolRun run, RunTool(options_.then(), folded));
    if (run.exit_status == 0 && !run.standard_error.empty()) {
      v1::Diagnostic& warning = *result_.add_diagnostics();
      warning.set_severity(v1::SEVERITY_WARNING);
      warning.set_message(
          wire::ValidText(absl::StrCat("spirv-opt: ", run.standard_error), kMaxDiagnosticBytes));
    }
    FOLDRY_ASSIGN_OR_RETURN(std::string optimised, tools::ModuleOf(std::move(run)));
    FOLDRY_RETURN_IF_ERROR(Validate(optimised, "spirv-opt's output"));
    FOLDRY_ASSIGN_OR_RETURN(const std::string signature, SignatureOf(optimised));
    return Finish(std::move(optimised), signature);
  }

 private:
  void Lap(const char* pass) {
    const Clock::time_point now = Clock::now();
    v1::PassTime& time = *result_.add_pass_times();
    time.set_pass(pass);
    time.set_nanoseconds(std::chrono::nanoseconds{now - lap_start_}.count());
    lap_start_ = now;
  }

  absl::Status Read(HeldSource& source) {
    if (source.read == nullptr) {
      FOLDRY_ASSIGN_OR_RETURN(source.read,
                              Source::Read(source.bytes, [&](const char* pass) { Lap(pass); }));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Output> CompileLibrary(Source& source) {
    v1::Options as_c = options_;
    as_c.set_emit(v1::EMIT_C);
    FOLDRY_ASSIGN_OR_RETURN(Output output,
                            source.Compile(as_c, [&](const char* pass) { Lap(pass); }));
    FOLDRY_ASSIGN_OR_RETURN(const tools::Snapshot toolchain, SnapshotOf(tools::kCCompiler.name));
    FOLDRY_ASSIGN_OR_RETURN(
        output.artifact, sandbox::BuildLibrary(toolchain, options_.target(), options_.cpu_level(),
                                               std::move(output.artifact)));
    Lap(tools::kCCompiler.name);
    v1::Platform platform;
    platform.set_target(options_.target());
    platform.set_cpu_level(options_.cpu_level());
    wire::AppendBytes(output.signature, v1::Signature::kPlatformFieldNumber,
                      platform.SerializeAsString());
    return output;
  }

  absl::StatusOr<std::string> SignatureOf(absl::string_view source) {
    absl::StatusOr<std::string> signature =
        foldry::Inspect(source, [&](const char* pass) { Lap(pass); });
    Lap("signature");
    return signature;
  }

  absl::StatusOr<tools::Snapshot> SnapshotOf(absl::string_view name) const {
    for (FieldReader reader(request_.tools); !reader.empty();) {
      FOLDRY_ASSIGN_OR_RETURN(tools::Snapshot tool, tools::Snapshot::Parse(reader.View()));
      if (tool.info->name == name) return tool;
    }
    return absl::InternalError(absl::StrCat("the worker was not told where ", name, " is"));
  }

  absl::Status Validate(absl::string_view module, absl::string_view what) {
    if (!options_.validate() || !IsSpirv(module)) return absl::OkStatus();
    FOLDRY_ASSIGN_OR_RETURN(const tools::Snapshot tool, SnapshotOf(tools::kSpirvVal.name));
    const absl::Status status = tools::RunSpirvVal(tool, options_, module);
    Lap(tools::kSpirvVal.name);
    return {status.code(), absl::StrCat(what, ": ", status.message())};
  }

  absl::StatusOr<tools::ToolRun> RunTool(
      const google::protobuf::RepeatedPtrField<std::string>& arguments, const HeldSource& source) {
    FOLDRY_ASSIGN_OR_RETURN(const tools::Snapshot tool, SnapshotOf(tools::kSpirvOpt.name));
    const std::vector<std::string> list(arguments.begin(), arguments.end());
    absl::StatusOr<tools::ToolRun> run = tools::RunSpirvOpt(tool, list, source.bytes);
    Lap(tools::kSpirvOpt.name);
    return run;
  }

  Reply Finish(std::string artifact, absl::string_view signature) const {
    Reply reply{.head = result_.SerializeAsString(), .artifact = std::move(artifact)};
    wire::AppendPrefix(reply.head, v1::Result::kArtifactFieldNumber, reply.artifact.size());
    if (!result_.has_tool()) {
      wire::AppendBytes(reply.tail, v1::Result::kSignatureFieldNumber, signature);
    }
    return reply;
  }

  const Request& request_;
  const v1::Options& options_;
  v1::Result result_;
  Clock::time_point lap_start_ = Clock::now();
};

}  // namespace

absl::StatusOr<Reply> RunStep(const Request& request, HeldSource& source, Compilers& compilers) {
  StepRun run(request);
  if (request.step == Step::kCanonicalize) return run.Canonicalize(source);
  if (request.step == Step::kThen) return run.Then(source);
  if (request.task.has_inspect()) return run.Inspect(source);
  if (request.task.has_spirv_opt()) return run.SpirvOpt(source);
  if (request.task.has_tool()) return run.RunCompiler(source, compilers);
  return run.Compile(source);
}

}  // namespace foldry::worker
