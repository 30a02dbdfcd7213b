#include "service/cli/plan.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "core/base/status.h"
#include "service/base/files.h"
#include "service/base/paths.h"
#include "service/cli/c_array.h"
#include "service/cli/input_files.h"
#include "service/cli/job_line.h"
#include "service/tools/spirv_tools.h"

namespace foldry::cli {
namespace {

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

// Equal for jobs that start from the same module or graph.
std::pair<absl::string_view, absl::Span<const std::string>> InputKey(const PlannedJob& job) {
  return {job.input, job.compiler_arguments};
}

}  // namespace

absl::StatusOr<Plan> Plan::Make(const PlanRequest& request) {
  const bool has_file = !request.jobs_file.empty();
  if (request.inputs.empty() && !has_file) return Invalid("give an input, or --jobs FILE");
  if (std::ranges::count(request.search_folders, "") > 0) {
    return Invalid("a folder of -I is empty; check the variable that should hold it");
  }
  if (!request.inputs.empty() && request.output.empty()) {
    return Invalid("give an output file or folder with -o");
  }
  FOLDRY_ASSIGN_OR_RETURN(InputFiles inputs,
                          FindInputs(request.inputs, {IsKernelFile, "shader, module or graph",
                                                      request.output, IsOutputOfNeighbour}));

  Plan plan;
  plan.lists_ = std::move(inputs.lists);
  plan.searched_folders_ = std::move(inputs.folders);
  PlannedJob shared{.job = std::make_shared<const v1::Job>(request.job),
                    .search_folders = request.search_folders};
  FOLDRY_ASSIGN_OR_RETURN(plan.variants_,
                          Variants::From(request.values, inputs.files.size(), shared));
  if (has_file && plan.has_variants()) {
    return Invalid("a list of values does not go with --jobs; write a line for each variant");
  }
  FOLDRY_RETURN_IF_ERROR(
      plan.ChooseDestination(request.output, has_file || plan.has_variants() || inputs.is_batch,
                             std::ranges::any_of(inputs.files, IsNamedAsGraph, &InputFile::path)));

  plan.inputs_.reserve(inputs.files.size());
  for (InputFile& file : inputs.files) {
    PlannedJob& job = plan.inputs_.emplace_back(shared);
    job.input = std::move(file.path);
    job.makes_folder = absl::StrContains(file.name, '/');
    if (plan.folder_.empty() && plan.pack_.empty()) job.output = request.output;
    plan.Complete(job, file.name);
  }
  const auto is_source = [](const PlannedJob& job) { return job.compiler != nullptr; };
  if (!has_file && !request.values.defines.empty() &&
      std::ranges::none_of(plan.inputs_, is_source)) {
    return Invalid(
        "-D is for GLSL and Slang sources, and no input is named as one; for a module's ",
        "constants, use --spec");
  }
  if (has_file) FOLDRY_RETURN_IF_ERROR(plan.AddJobsFile(request.jobs_file, shared));
  plan.GroupLinesByInput();
  return plan;
}

absl::Status Plan::ChooseDestination(const std::string& output, bool has_many_jobs,
                                     bool has_graph) {
  folder_ = FolderOf(output, has_many_jobs);
  if (!folder_.empty() || output.empty()) return absl::OkStatus();
  // For a graph, .c means its code, and one file cannot hold that of several.
  const bool is_array = IsCArrayPath(output) && !(has_graph && ExtensionOf(output) == ".c");
  if (IsPackPath(output) || (has_many_jobs && is_array)) {
    pack_ = output;
  } else if (has_many_jobs) {
    return Invalid(output, " is not a folder, and there are several outputs; give -o DIR/ or ",
                   "-o FILE.fpk");
  }
  return absl::OkStatus();
}

// Finds the job's compiler, and names its output if the user has not.
void Plan::Complete(PlannedJob& job, absl::string_view input_name) const {
  job.compiler = CompilerOf(job.input);
  if (job.compiler != nullptr) {
    job.compiler_arguments = CompilerArguments(job);
    job.fault = tools::CheckTarget(job.job->options());
  }
  if (!job.output.empty() || !job.fault.ok()) return;
  if ((folder_.empty() && pack_.empty()) || job.input == "-") {
    job.fault = Invalid("the job has no output; give it one, or a named input and -o DIR");
    return;
  }
  job.output = folder_ + OutputName(job, input_name);
  job.is_named_by_folder = true;
}

absl::Status Plan::AddJobsFile(const std::string& path, const PlannedJob& shared) {
  FOLDRY_ASSIGN_OR_RETURN(const std::string text, ReadTextFile(path));
  int number = 0;
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    ++number;
    if (absl::StripAsciiWhitespace(line).empty()) continue;
    const std::string place = absl::StrCat(path, ":", number);
    absl::StatusOr<PlannedJob> job = ParseJobLine(line, shared);
    if (job.ok()) {
      job->label = place;
      Complete(*job, FileName(job->input));
    }
    lines_.push_back(job.ok() ? *std::move(job)
                              : PlannedJob{.input = place, .fault = job.status()});
  }
  return absl::OkStatus();
}

void Plan::GroupLinesByInput() {
  absl::flat_hash_map<decltype(InputKey(lines_[0])), size_t> first_lines;
  std::vector<size_t> first_line_of;
  for (size_t line = 0; line < lines_.size(); ++line) {
    first_line_of.push_back(first_lines.try_emplace(InputKey(lines_[line]), line).first->second);
    line_order_.push_back(line);
  }
  std::ranges::stable_sort(line_order_, {}, [&](size_t line) { return first_line_of[line]; });
}

const PlannedJob& Plan::Outline(size_t index) const {
  return index < variant_jobs() ? inputs_[index / variants_.size()]
                                : lines_[index - variant_jobs()];
}

std::string Plan::OutputOf(size_t index) const {
  std::string output = Outline(index).output;
  if (!has_variants() || output.empty()) return output;
  return output.insert(output.size() - ExtensionOf(output).size(),
                       variants_.Suffix(index % variants_.size()));
}

PlannedJob Plan::Job(size_t index) const {
  PlannedJob job = Outline(index);
  if (!has_variants()) return job;
  job.output = OutputOf(index);
  variants_.Apply(index % variants_.size(), job);
  if (job.compiler != nullptr) job.compiler_arguments = CompilerArguments(job);
  return job;
}

size_t Plan::IndexAt(size_t turn) const {
  return turn < variant_jobs() ? turn : variant_jobs() + line_order_[turn - variant_jobs()];
}

size_t Plan::NextInputAfter(size_t turn) const {
  const PlannedJob& job = Outline(IndexAt(turn));
  if (turn < variant_jobs()) {
    const size_t run = job.compiler != nullptr ? variants_.per_module() : variants_.size();
    return (turn / run + 1) * run;
  }
  while (turn < size() && InputKey(Outline(IndexAt(turn))) == InputKey(job)) ++turn;
  return turn;
}

}  // namespace foldry::cli
