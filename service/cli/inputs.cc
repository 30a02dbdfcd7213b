#include "service/cli/inputs.h"

#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"
#include "service/base/files.h"
#include "service/base/resources.h"
#include "service/builds/drop_in.h"
#include "service/builds/sources.h"
#include "service/cli/console.h"
#include "service/tools/process.h"

namespace foldry::cli {
namespace {

// Enough to keep a farm busy.
constexpr size_t kSourcesAheadOnServer = 64;

// For a compiler that cannot run as a job. Returns what it would have had a drop-in do.
absl::StatusOr<shim::Effects> RunDirectly(const shim::Command& command,
                                          const std::string& program) {
  FOLDRY_ASSIGN_OR_RETURN(tools::ToolRun run,
                          tools::RunProcess({.program = program,
                                             .arguments = command.arguments,
                                             .variables = command.environment.variables,
                                             .folder = command.environment.folder}));
  shim::Effects effects{.exit_status = run.exit_status,
                        .texts = {{2, run.standard_output + run.standard_error}}};
  if (run.module) effects.files = {{"", *std::move(run.module)}};
  return effects;
}

}  // namespace

absl::StatusOr<std::string> ReadSource(const std::string& path, uint64_t max_bytes) {
  absl::StatusOr<std::string> source = ReadFile(path, max_bytes);
  if (!absl::IsOutOfRange(source.status())) return source;
  return absl::OutOfRangeError(absl::StrCat(source.status().message(), " (", FormatBytes(max_bytes),
                                            "); see --max-source-size"));
}

Inputs::Inputs(builds::Settings settings, const Plan& plan)
    : settings_(std::move(settings)), plan_(plan) {}

absl::StatusOr<std::shared_ptr<const Input>> Inputs::Get(size_t turn) {
  if (turn < current_end_) return current_;
  current_end_ = plan_.NextInputAfter(turn);
  const PlannedJob& job = plan_.Outline(plan_.IndexAt(turn));
  if (job.job == nullptr) return current_ = job.fault;
  if (job.compiler == nullptr) {
    absl::StatusOr<std::string> bytes = ReadSource(job.input, settings_.max_source_bytes);
    if (!bytes.ok()) return current_ = bytes.status();
    Input input{std::make_shared<std::string>(*std::move(bytes))};
    if (job.input != "-") input.dependencies.push_back(job.input);
    return current_ = std::make_shared<const Input>(std::move(input));
  }

  const client::Options& options = settings_.options;
  const size_t ahead = options.remote.server.empty()
                           ? size_t{2} * std::max(options.local.workers, AvailableCores())
                           : kSourcesAheadOnServer;
  while (next_to_start_ < plan_.size() && compiling_.size() < ahead) {
    const size_t index = plan_.IndexAt(next_to_start_);
    next_to_start_ = plan_.NextInputAfter(next_to_start_);
    if (plan_.Outline(index).compiler == nullptr) continue;
    compiling_.push_back(
        std::async(std::launch::async, [this, index] { return Compile(plan_.Job(index)); }));
  }
  current_ = compiling_.front().get();
  compiling_.pop_front();
  return current_;
}

Inputs::Loaded Inputs::Compile(const PlannedJob& job) {
  // In our own words, which a client without the compiler needs too.
  if (const absl::Status found = FindRegularFile(job.input).status(); !found.ok()) {
    return Invalid(found.message());
  }
  const shim::Command command{job.compiler, job.compiler->name, job.compiler_arguments,
                              environment_};
  builds::Outcome outcome =
      builds::RunDropIn({command, settings_, backend_, never_cancelled_, true});
  if (outcome.verdict == builds::Verdict::kError) {
    return absl::FailedPreconditionError(
        absl::StripPrefix(outcome.event.reason(), job.input + ": "));
  }
  shim::Effects& effects = outcome.effects;
  if (outcome.verdict == builds::Verdict::kPassThrough) {
    // Nothing tells which files it reads, so it depends on all that it may.
    FOLDRY_ASSIGN_OR_RETURN(
        const builds::Sources sources,
        builds::Sources::Gather(command, job.compiler->adapter->parse(command.arguments),
                                settings_.max_source_bytes));
    outcome.dependencies.clear();
    for (const builds::SourceFile& file : sources.files())
      outcome.dependencies.push_back(file.path);
    FOLDRY_ASSIGN_OR_RETURN(effects, RunDirectly(command, effects.program));
  }
  Input input{.dependencies = std::move(outcome.dependencies),
              .fallback = outcome.event.fallback(),
              .was_compiled = outcome.verdict != builds::Verdict::kHit};
  for (const shim::Effects::Text& text : effects.texts) input.warnings += text.bytes;
  absl::StripTrailingAsciiWhitespace(&input.warnings);
  if (effects.exit_status != 0 || effects.files.size() != 1) {
    for (const std::string& path : input.dependencies) {
      if (absl::StartsWith(ReadFile(path).value_or(""), "\xEF\xBB\xBF")) {
        absl::StrAppend(&input.warnings, "\n", path,
                        " starts with a byte-order mark; try saving it without one");
      }
    }
    return Invalid(job.compiler->name, " failed:\n", input.warnings);
  }
  input.bytes = std::make_shared<std::string>(std::move(effects.files[0].bytes));
  return std::make_shared<const Input>(std::move(input));
}

}  // namespace foldry::cli
