#include "service/cli/plan.h"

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
#include "service/cli/job_line.h"

namespace foldry::cli {
namespace {

constexpr size_t kMaxPlannedJobs = 1'000'000;

// One --spec or --bind.
struct Axis {
  bool is_spec;
  std::string name;
  bool is_list;
  std::vector<std::string> values;
};

struct Variant {
  std::shared_ptr<const v1::Job> job;
  // Goes before the output's extension, such as ".TILE-16.FAST-true".
  std::string suffix;
  std::string label;
};

absl::Status AddAxes(const std::vector<std::string>& texts, bool is_spec, std::vector<Axis>& axes) {
  const char* flag = is_spec ? "--spec " : "--bind ";
  for (const std::string& text : texts) {
    const size_t equals = text.find('=');
    if (equals == 0 || equals == std::string::npos) {
      return Invalid(flag, text, ": write NAME=VALUE, or NAME=VALUE,VALUE for variants");
    }
    Axis axis{is_spec, text.substr(0, equals), text.find(',', equals) != std::string::npos};
    absl::flat_hash_set<absl::string_view> seen;
    for (absl::string_view value :
         absl::StrSplit(absl::string_view(text).substr(equals + 1), ',')) {
      value = absl::StripAsciiWhitespace(value);
      if (value.empty()) return Invalid(flag, text, ": a value is missing");
      if (absl::StrContains(value, '=')) {
        return Invalid(flag, text, ": commas separate one name's values; give each name its own ",
                       flag);
      }
      if (seen.insert(value).second) axis.values.emplace_back(value);
    }
    // As with a compiler's -D, the last one counts.
    std::erase_if(axes, [&](const Axis& old) {
      return old.is_spec == axis.is_spec && old.name == axis.name;
    });
    axes.push_back(std::move(axis));
  }
  return absl::OkStatus();
}

std::string FileNamePart(std::string text) {
  const auto is_unsafe = [](char c) {
    return !absl::ascii_isalnum(c) && !absl::StrContains("._+-", c);
  };
  std::replace_if(text.begin(), text.end(), is_unsafe, '_');
  return text;
}

// The product of the axes, in which the last changes fastest.
absl::StatusOr<std::vector<Variant>> Variants(const PlanRequest& request) {
  std::vector<Axis> axes;
  FOLDRY_RETURN_IF_ERROR(AddAxes(request.spec, true, axes));
  FOLDRY_RETURN_IF_ERROR(AddAxes(request.bind, false, axes));
  size_t count = 1;
  for (const Axis& axis : axes) {
    count *= axis.values.size();
    if (count * std::max<size_t>(1, request.inputs.size()) > kMaxPlannedJobs) {
      return Invalid("the variants come to more than the limit of ", kMaxPlannedJobs, " jobs");
    }
  }
  std::vector<Variant> variants(count);
  for (size_t index = 0; index < count; ++index) {
    Variant& variant = variants[index];
    v1::Job job = request.job;
    v1::Options& options = *job.mutable_options();
    size_t stride = count;
    for (const Axis& axis : axes) {
      stride /= axis.values.size();
      const std::string& value = axis.values[index / stride % axis.values.size()];
      (axis.is_spec ? *options.mutable_spec() : *options.mutable_bind())[axis.name] = value;
      if (!axis.is_list) continue;
      absl::StrAppend(&variant.suffix, ".", FileNamePart(axis.name), "-", FileNamePart(value));
      absl::StrAppend(&variant.label, variant.label.empty() ? "" : " ", axis.name, "=", value);
    }
    variant.job = std::make_shared<const v1::Job>(std::move(job));
  }
  return variants;
}

// With its dot, or empty.
absl::string_view ExtensionOf(absl::string_view path) {
  const absl::string_view name = path.substr(path.rfind('/') + 1);
  const size_t dot = name.rfind('.');
  return dot == 0 || dot == absl::string_view::npos ? "" : name.substr(dot);
}

// A module keeps its name. A graph takes the extension of what it becomes.
std::string NameInFolder(absl::string_view input, absl::string_view suffix, v1::Emit emit) {
  absl::string_view stem = input.substr(input.rfind('/') + 1);
  absl::string_view extension = ExtensionOf(stem);
  stem.remove_suffix(extension.size());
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
  if (ExtensionOf(planned.input) == ".spv") {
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
  if (!job.fault.ok()) {
    // Nothing else about it is known.
  } else if (!job.output.empty()) {
    EmitByExtension(job);
  } else if (plan.folder.empty() || job.input == "-") {
    job.fault = Invalid("the job has no output; give it one, or a named input and -o DIR");
  } else {
    job.output = plan.folder + NameInFolder(job.input, suffix, job.job->options().emit());
  }
  plan.jobs.push_back(std::move(job));
}

absl::Status AddJobsFile(Plan& plan, const std::string& path, const v1::Job& shared) {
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
  absl::flat_hash_map<absl::string_view, bool> is_output_folder;
  for (PlannedJob& job : plan.jobs) {
    const absl::string_view input = job.input;
    const absl::string_view folder = input.substr(0, input.rfind('/') + 1);
    if (!job.fault.ok() || job.output != absl::StrCat(plan.folder, input.substr(folder.size()))) {
      continue;
    }
    const auto [known, is_new] = is_output_folder.emplace(folder, false);
    std::error_code error;
    if (is_new)
      known->second = std::filesystem::equivalent(absl::StrCat(folder, "."), plan.folder, error);
    if (known->second) {
      job.fault = Invalid("its output would replace it; give -o another folder, or this very file");
    }
  }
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
      AddJob(plan, {input, output, variant.job, variant.label}, variant.suffix);
    }
  }
  if (!plan.folder.empty()) RefuseReplacedInputs(plan);
  if (has_file) FOLDRY_RETURN_IF_ERROR(AddJobsFile(plan, request.jobs_file, *variants[0].job));
  RefuseSharedOutputs(plan);
  return plan;
}

}  // namespace foldry::cli
