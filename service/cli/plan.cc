#include "service/cli/plan.h"

#include <fcntl.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "core/base/status.h"
#include "service/base/files.h"
#include "service/base/paths.h"
#include "service/base/result.h"
#include "service/cli/job_line.h"
#include "service/cli/variants.h"
#include "service/tools/spirv_tools.h"

namespace foldry::cli {
namespace {

// A module may have a name such as blur.comp too.
bool HoldsModule(const std::string& path) {
  if (!FindRegularFile(path).ok()) return false;
  return StartsAsModule(
      ReadFrom(UniqueFd(open(path.c_str(), O_RDONLY | O_CLOEXEC)), 4).value_or(""));
}

// Sets the job's compiler, if its input is a source.
void ChooseCompiler(PlannedJob& job) {
  const v1::Options& options = job.job->options();
  // A compiler would take either for something else than a file.
  const bool needs_dot = absl::StartsWith(job.input, "-") || absl::StartsWith(job.input, "@");
  tools::SourceRequest request{.input = (needs_dot ? "./" : "") + job.input,
                               .output = std::string(tools::kOutputName),
                               .search_folders = job.search_folders,
                               .target_env = options.target_env(),
                               .entry = options.entry()};
  for (const auto& [name, value] : job.defines) {
    request.defines.push_back(value.empty() ? name : absl::StrCat(name, "=", value));
  }
  for (const tools::ToolInfo* tool : tools::AllTools()) {
    if (tool->adapter == nullptr || tool->adapter->arguments_for == nullptr) continue;
    std::vector<std::string> arguments = tool->adapter->arguments_for(request);
    if (arguments.empty() || HoldsModule(job.input)) continue;
    job.compiler = tool;
    job.compiler_arguments = std::move(arguments);
    job.fault = tools::CheckTarget(options);
    return;
  }
}

// A module keeps its name, and a source gains ".spv". A graph takes the extension of what it
// becomes.
std::string NameInFolder(const PlannedJob& job, absl::string_view suffix) {
  absl::string_view stem = FileName(job.input);
  if (job.compiler != nullptr) return absl::StrCat(stem, suffix, ".spv");
  absl::string_view extension = ExtensionOf(stem);
  stem.remove_suffix(extension.size());
  const v1::Emit emit = job.job->options().emit();
  if (emit == v1::EMIT_C) {
    extension = ".c";
  } else if (emit == v1::EMIT_GRAPH) {
    extension = ".kgb";
  } else if (emit == v1::EMIT_GRAPH_TEXT) {
    extension = ".kg";
  } else if (extension == ".kg" || extension == ".kgb") {
    extension = ".spv";
  }
  return absl::StrCat(stem, suffix, extension);
}

// Lets the output's extension say what --emit leaves open.
void EmitByExtension(PlannedJob& planned) {
  const absl::string_view extension = ExtensionOf(planned.output);
  const v1::Emit given = planned.job->options().emit();
  v1::Emit emit = given;
  if (given == v1::EMIT_UNSPECIFIED && extension == ".c") emit = v1::EMIT_C;
  if (given == v1::EMIT_UNSPECIFIED && extension == ".kgb") emit = v1::EMIT_GRAPH;
  if ((given == v1::EMIT_UNSPECIFIED || given == v1::EMIT_GRAPH) && extension == ".kg") {
    emit = v1::EMIT_GRAPH_TEXT;
  }
  if (emit == given) return;
  if (ExtensionOf(planned.input) == ".spv" || planned.compiler != nullptr) {
    planned.fault =
        Invalid("only a kernel graph can become a ", extension, " file; name a .spv output");
    return;
  }
  v1::Job job = *planned.job;
  job.mutable_options()->set_emit(emit);
  planned.job = std::make_shared<const v1::Job>(std::move(job));
}

// A path that does not exist yet is a folder if it says so, or if it must be and looks like one.
std::string FolderOf(const std::string& output, bool has_many_jobs) {
  if (output.empty() || output == "-") return "";
  if (output.back() == '/') return output;
  std::error_code error;
  const std::filesystem::file_status status = std::filesystem::status(output, error);
  const bool is_folder =
      exists(status) ? is_directory(status) : has_many_jobs && ExtensionOf(output).empty();
  return is_folder ? output + "/" : "";
}

void AddJob(Plan& plan, PlannedJob job, absl::string_view suffix) {
  if (job.fault.ok()) ChooseCompiler(job);
  if (!job.fault.ok()) {
    // Nothing else about it is known.
  } else if (!job.output.empty()) {
    EmitByExtension(job);
  } else if (plan.folder.empty() || job.input == "-") {
    job.fault = Invalid("the job has no output; give it one, or a named input and -o DIR");
  } else {
    job.output = plan.folder + NameInFolder(job, suffix);
    job.is_named_by_folder = true;
  }
  plan.jobs.push_back(std::move(job));
}

absl::Status AddJobsFile(Plan& plan, const std::string& path, const PlannedJob& shared) {
  FOLDRY_ASSIGN_OR_RETURN(const std::string text, ReadTextFile(path));
  int number = 0;
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    ++number;
    if (absl::StripAsciiWhitespace(line).empty()) continue;
    const std::string place = absl::StrCat(path, ":", number);
    absl::StatusOr<PlannedJob> job = ParseJobLine(line, shared);
    if (job.ok()) job->label = place;
    AddJob(plan, job.ok() ? *std::move(job) : PlannedJob{.input = place, .fault = job.status()},
           "");
  }
  return absl::OkStatus();
}

// `-o .` is too easy a way to lose the modules that still have their constants.
void RefuseReplacedInputs(Plan& plan) {
  absl::flat_hash_map<FileId, std::vector<PlannedJob*>> replaced;
  for (PlannedJob& job : plan.jobs) {
    // A module may be specialised in place on request. Nobody means that for a source.
    if (!job.fault.ok() || (!job.is_named_by_folder && job.compiler == nullptr)) continue;
    if (const auto id = FindRegularFile(job.output); id.ok()) replaced[*id].push_back(&job);
  }
  if (replaced.empty()) return;
  absl::flat_hash_set<absl::string_view> seen;
  for (const PlannedJob& reader : plan.jobs) {
    if (!seen.insert(reader.input).second) continue;
    const auto writers = replaced.find(FindRegularFile(reader.input).value_or(FileId()));
    if (writers == replaced.end()) continue;
    for (PlannedJob* writer : writers->second) {
      // To replace another hard link to an input leaves the input as it is.
      std::error_code error;
      if (std::filesystem::canonical(writer->output, error) !=
          std::filesystem::canonical(reader.input, error)) {
        continue;
      }
      writer->fault =
          writer->input == reader.input && writer->is_named_by_folder
              ? Invalid("its output would replace it; give -o another folder, or this very file")
              : Invalid("its output would replace the input ", reader.input,
                        "; give -o another place");
    }
  }
}

// A manifest or a dependency file takes the place of no input and no output. Nor does it replace
// another source, as a --depfile that was given no name of its own would.
absl::Status CheckSideFiles(const Plan& plan, const PlanRequest& request) {
  const auto place = [](const std::string& path) {
    std::error_code error;
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error)
        .string();
  };
  absl::flat_hash_set<std::string> side_files = {request.manifest, request.depfile};
  for (const PlannedJob& job : plan.jobs) side_files.insert(job.depfile);
  absl::erase_if(side_files, [](const std::string& path) {
    return path.empty() || path == "-" || path == "/dev/null";
  });
  if (side_files.empty()) return absl::OkStatus();

  absl::flat_hash_set<absl::string_view> paths = {request.jobs_file};
  for (const PlannedJob& job : plan.jobs) paths.insert({job.input, job.output});
  absl::flat_hash_set<std::string> taken;
  for (const absl::string_view path : paths) taken.insert(place(std::string(path)));
  for (const std::string& path : side_files) {
    PlannedJob as_input{.input = path, .job = std::make_shared<v1::Job>()};
    ChooseCompiler(as_input);
    if (taken.contains(place(path)) || as_input.compiler != nullptr || HoldsModule(path)) {
      return Invalid(path, ": a manifest or a dependency file would replace this shader, input or ",
                     "output; give it a name of its own");
    }
  }
  return absl::OkStatus();
}

// Which of two jobs wrote last would be chance, so the second fails.
void RefuseSharedOutputs(Plan& plan) {
  absl::flat_hash_map<std::string, const PlannedJob*> writers;
  for (PlannedJob& job : plan.jobs) {
    if (!job.fault.ok() || job.output == "/dev/null") continue;
    std::string path = job.output;
    if (absl::StrContains(path, "./") || absl::StrContains(path, "//")) {
      path = std::filesystem::path(path).lexically_normal();
    }
    const PlannedJob& first = *writers.emplace(std::move(path), &job).first->second;
    if (&first == &job) continue;
    job.fault = Invalid("its output ", job.output, " is also that of ", first.input,
                        first.label.empty() ? "" : " (" + first.label + ")",
                        "; give each job an output of its own, as a --jobs file can");
  }
}

}  // namespace

absl::StatusOr<Plan> MakePlan(const PlanRequest& request) {
  const bool has_file = !request.jobs_file.empty();
  if (request.inputs.empty() && !has_file) return Invalid("give an input, or --jobs FILE");
  if (std::find(request.inputs.begin(), request.inputs.end(), "") != request.inputs.end()) {
    return Invalid("an input's name is empty; check the variable that should hold it");
  }
  if (std::ranges::count(request.search_folders, "") > 0) {
    return Invalid("a folder of -I is empty; check the variable that should hold it");
  }
  if (!request.inputs.empty() && request.output.empty()) {
    return Invalid("give an output file or folder with -o");
  }
  FOLDRY_ASSIGN_OR_RETURN(const std::vector<Variant> variants, Variants(request));
  Plan plan{.has_variants = !variants[0].suffix.empty()};
  if (has_file && plan.has_variants) {
    return Invalid("a list of values does not go with --jobs; write a line for each variant");
  }
  const bool has_many_jobs = has_file || plan.has_variants || request.inputs.size() > 1;
  plan.folder = FolderOf(request.output, has_many_jobs);
  if (has_many_jobs && plan.folder.empty() && !request.output.empty()) {
    return Invalid(request.output, " is not a folder, and there are several outputs; give -o DIR/");
  }

  const std::string output = plan.folder.empty() ? request.output : "";
  for (const std::string& input : request.inputs) {
    for (const Variant& variant : variants) {
      PlannedJob job = variant.job;
      job.input = input;
      job.output = output;
      AddJob(plan, std::move(job), variant.suffix);
    }
  }
  const auto is_source = [](const PlannedJob& job) { return job.compiler != nullptr; };
  if (!has_file && !request.defines.empty() && std::ranges::none_of(plan.jobs, is_source)) {
    return Invalid(
        "-D is for GLSL and Slang sources, and no input is named as one; for a module's ",
        "constants, use --spec");
  }
  if (has_file) FOLDRY_RETURN_IF_ERROR(AddJobsFile(plan, request.jobs_file, variants[0].job));
  RefuseReplacedInputs(plan);
  RefuseSharedOutputs(plan);
  FOLDRY_RETURN_IF_ERROR(CheckSideFiles(plan, request));
  return plan;
}

}  // namespace foldry::cli
