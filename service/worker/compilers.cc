#include "service/worker/compilers.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "core/base/status.h"
#include "service/base/paths.h"
#include "service/sandbox/supervised_run.h"
#include "service/tools/process.h"
#include "service/worker/shaderc.h"

namespace foldry::worker {
namespace {

std::vector<std::string> WordsOf(const v1::ToolTask& task) {
  return {task.arguments().begin(), task.arguments().end()};
}

tools::CommandLine Parsed(const tools::Snapshot& tool, const v1::ToolTask& task) {
  return tool.info->adapter->parse(WordsOf(task));
}

// LD_PRELOAD cannot name a path with a space or a colon.
bool CanPreloadLibrary(const tools::Snapshot& tool) {
  const auto libraries = absl::MakeSpan(tool.files).subspan(1);
  return std::any_of(libraries.begin(), libraries.end(),
                     [](const auto& path) {
                       return absl::StartsWith(FileName(path), shaderc::kLibrary);
                     }) &&
         std::all_of(libraries.begin(), libraries.end(),
                     [](const auto& path) { return path.find_first_of(" :") == path.npos; });
}

// Optimises each module that the compiler has made. Returns false if one is beyond our optimiser.
bool OptimiseModules(sandbox::ToolResult& result, const tools::Unoptimised& wanted,
                     absl::FunctionRef<std::string(absl::string_view)> format, PassDone done) {
  v1::Options options;
  options.set_optimize(wanted.for_size ? v1::OPTIMIZE_SIZE : v1::OPTIMIZE_SPEED);
  options.add_keep_spec("all");
  options.set_keep_bindings(wanted.keeps_bindings);
  options.set_strip_debug(!wanted.keeps_debug_information);
  const auto optimised = [&](absl::string_view bytes) -> absl::StatusOr<std::string> {
    if (!IsSpirv(bytes)) return std::string(bytes);
    FOLDRY_ASSIGN_OR_RETURN(const std::unique_ptr<Source> source, Source::Read(bytes, done));
    FOLDRY_ASSIGN_OR_RETURN(const Output output, source->Compile(options, done));
    return format(output.artifact);
  };

  const std::string artifact = std::exchange(result.artifact, "");
  absl::string_view rest = artifact;
  for (v1::WrittenFile& file : *result.tool.mutable_outputs()) {
    const absl::StatusOr<std::string> bytes = optimised(rest.substr(0, file.size()));
    if (!bytes.ok()) return false;
    rest.remove_prefix(file.size());
    file.set_size(bytes->size());
    result.artifact += *bytes;
  }
  const absl::StatusOr<std::string> printed = optimised(result.tool.standard_output());
  if (!printed.ok() || printed->size() > sandbox::kMostStreamBytes) return false;
  // The turns counted the bytes of the module as it was.
  if (*printed != result.tool.standard_output()) result.tool.clear_turns();
  result.tool.set_standard_output(*printed);
  return true;
}

}  // namespace

// A library is the program's twin if the program itself loads it, and both answer the probe alike.
void Compilers::Examine(const tools::Snapshot& tool) {
  resident_ = nullptr;
  has_usual_order_ = false;
  examined_ = tool.digest;
  const shaderc::Probe probe;
  const sandbox::ToolJob job{probe.task, "", {probe.contents.begin(), probe.contents.end()}};
  const absl::StatusOr<sandbox::ToolResult> run = sandbox::RunSupervised(tool, job);
  if (!run.ok() || run->tool.exit_code() != 0 || run->tool.reads().empty()) return;
  has_usual_order_ = absl::StartsWith(
      run->artifact, tool.info->adapter->dependency_text(Parsed(tool, probe.task).dependency_target,
                                                         sandbox::ReadPaths(run->tool)));
  if (!CanPreloadLibrary(tool)) return;
  auto resident = std::make_unique<Resident>();
  const std::optional<sandbox::ToolResult> twin = resident->Compile(tool, job);
  if (twin && twin->artifact == run->artifact && run->tool.standard_output().empty() &&
      twin->tool.standard_error() == run->tool.standard_error()) {
    resident_ = std::move(resident);
  }
}

absl::StatusOr<sandbox::ToolResult> Compilers::RunAsGiven(const tools::Snapshot& tool,
                                                          const sandbox::ToolJob& job,
                                                          PassDone done) {
  const bool has_library = tool.info->name == shaderc::kTool;
  if (has_library && examined_ != tool.digest) {
    Examine(tool);
    done("probe");
  }
  std::optional<sandbox::ToolResult> quick;
  if (has_library && resident_ != nullptr && shaderc::CanCompile(Parsed(tool, job.task))) {
    quick = resident_->Compile(tool, job);
    done(shaderc::kLibrary.data());
  }
  absl::StatusOr<sandbox::ToolResult> result;
  if (quick) {
    result = *std::move(quick);
  } else {
    result = sandbox::RunSupervised(tool, job);
    done(tool.info->name);
  }
  if (absl::Status unchanged = tool.CheckUnchanged(); !unchanged.ok()) {
    // The resident may have loaded the new files.
    examined_ = {};
    return unchanged;
  }
  FOLDRY_RETURN_IF_ERROR(result.status());
  v1::ToolOutput& output = result->tool;
  output.set_usual_dependency_order(!has_library || has_usual_order_);
  output.set_transient(
      !tools::IsVerdict(output.exit_code(), output.standard_output(), output.standard_error()));
  return result;
}

absl::StatusOr<sandbox::ToolResult> Compilers::Run(const tools::Snapshot& tool,
                                                   const sandbox::ToolJob& job, PassDone done) {
  const tools::Adapter& adapter = *tool.info->adapter;
  std::optional<tools::Unoptimised> plain;
  if (job.task.foldry_optimizer() && adapter.without_optimiser != nullptr) {
    plain = adapter.without_optimiser(WordsOf(job.task));
  }
  if (plain) {
    v1::ToolTask task = job.task;
    task.mutable_arguments()->Assign(plain->words.begin(), plain->words.end());
    FOLDRY_ASSIGN_OR_RETURN(sandbox::ToolResult result,
                            RunAsGiven(tool, {task, job.standard_input, job.contents}, done));
    const tools::CommandLine line = Parsed(tool, job.task);
    const auto format = [&](absl::string_view module) { return adapter.formatted(module, line); };
    if (OptimiseModules(result, *plain, format, done)) return result;
  }
  return RunAsGiven(tool, job, done);
}

}  // namespace foldry::worker
