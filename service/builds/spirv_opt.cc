#include "service/builds/spirv_opt.h"

#include <unistd.h>

#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "core/base/status.h"
#include "service/base/files.h"
#include "service/base/json.h"
#include "service/base/paths.h"
#include "service/base/result.h"
#include "service/client/feed.h"
#include "service/tools/spirv_tools.h"

namespace foldry::builds {
namespace {

// spirv-opt's command line, split into the files, which stay here, and the flags, which travel.
// Where only this side can see a fault, its message has spirv-opt's wording.
struct OptCommandLine {
  enum class Goal : uint8_t { kOptimise, kInform, kShowUsage, kFail, kRunInProcess };

  // The path under which this process can read a file of the command's, if there is one.
  std::optional<std::string> Reach(const std::string& path) {
    if (context.is_own_process) return path;
    std::string absolute = context.command.environment.Absolute(path);
    if (FindRegularFile(absolute).ok()) return absolute;
    goal = Goal::kRunInProcess;
    return std::nullopt;
  }

  const Context& context;
  // Reading stops, as spirv-opt's does, once this is not kOptimise.
  Goal goal = Goal::kOptimise;
  std::string failure;
  std::vector<std::string> flags;
  std::optional<std::string> input;
  std::optional<std::string> output;
  bool reports_time = false;

  void Fail(std::string message) {
    goal = Goal::kFail;
    failure = std::move(message);
  }

  // Takes the word at `at`, and its value if it has one. Returns the number of words taken.
  size_t Take(const std::vector<std::string>& words, size_t at, std::vector<std::string>& into) {
    const std::string& word = words[at];
    const bool is_last = at + 1 == words.size();
    if (word == "-o") {
      if (output || is_last) {
        goal = Goal::kShowUsage;
      } else {
        output = words[at + 1];
      }
      return 2;
    }
    if (word.size() < 2 || word[0] != '-') {
      if (input) Fail("More than one input file specified");
      input = word;
      return 1;
    }
    into.push_back(word);
    if (word == "--version" || word == "-h" || word == "--help") goal = Goal::kInform;
    if (word == "--time-report") reports_time = true;
    if (!tools::TakesSeparateValue(word) || is_last) return 1;
    into.push_back(words[at + 1]);
    return 2;
  }

  void TakeConfig(const std::string& path) {
    // To spirv-opt, "-" is a file's name here.
    const std::optional<std::string> reached = Reach(path == "-" ? "./-" : path);
    if (!reached) return;
    const absl::StatusOr<std::string> text = ReadTextFile(*reached);
    if (!text.ok()) {
      if (!context.is_own_process) {
        goal = Goal::kRunInProcess;
        return;
      }
      if (access(path.c_str(), R_OK) == 0) return Fail(std::string{text.status().message()});
      return Fail(absl::StrCat("Could not open file '", path,
                               "'\nerror: Could not read optimizer flags from configuration file"));
    }
    std::vector<std::string> words;
    for (const absl::string_view line : absl::StrSplit(*text, '\n')) {
      if (absl::StartsWith(absl::StripLeadingAsciiWhitespace(line), "#")) continue;
      if (absl::StrContains(line, "-Oconfig=")) {
        return Fail("Flag -Oconfig= may not be used inside the configuration file");
      }
      for (const absl::string_view word :
           absl::StrSplit(line, absl::ByAnyChar(" \t\v\f\r"), absl::SkipEmpty())) {
        words.emplace_back(word);
      }
    }
    std::vector<std::string> inner;
    for (size_t at = 0; at < words.size() && goal == Goal::kOptimise;) at += Take(words, at, inner);
    flags.push_back(absl::StrCat(tools::kInlineConfig, absl::StrJoin(inner, " ")));
  }
};

OptCommandLine ReadOptCommandLine(const Context& context) {
  const std::vector<std::string>& arguments = context.command.arguments;
  OptCommandLine line{context};
  for (size_t at = 0; at < arguments.size() && line.goal == OptCommandLine::Goal::kOptimise;) {
    if (absl::string_view path = arguments[at]; absl::ConsumePrefix(&path, "-Oconfig=")) {
      line.TakeConfig(std::string{path});
      ++at;
    } else {
      at += line.Take(arguments, at, line.flags);
    }
  }
  return line;
}

Outcome FailAsSpirvOpt(absl::string_view message) {
  return {.effects = {.exit_status = 1,
                      .texts = {{STDERR_FILENO, absl::StrCat("error: ", message, "\n")}}}};
}

// The module, or else the fault that spirv-opt would report once it had accepted the flags.
absl::StatusOr<std::string> ReadOptInput(OptCommandLine& line) {
  if (!line.output) return Invalid("-o required");
  const std::string path = line.input.value_or("-");
  const uint64_t limit = line.context.settings.max_source_bytes;
  absl::StatusOr<std::string> module = line.context.command.standard_input.value_or("");
  if (path != "-") {
    const std::optional<std::string> reached = line.Reach(path);
    if (reached) module = ReadFile(*reached, limit);
    if (!module.ok() && access(reached->c_str(), R_OK) != 0) {
      return Invalid("file does not exist '", path, "'");
    }
  }
  if (absl::IsOutOfRange(module.status()) || (module.ok() && module->size() > limit)) {
    return Invalid(path, ": it is larger than the limit of ", limit,
                   " bytes; see --max-source-size");
  }
  return module.ok() ? module : Invalid(path, ": ", module.status().message());
}

// Whether spirv-opt takes the flag, and Foldry's optimiser has no use for it.
bool ChangesNothing(absl::string_view flag) {
  if (absl::ConsumePrefix(&flag, "--target-env=")) {
    v1::Options target;
    target.set_target_env(std::string(flag));
    return !flag.empty() && tools::CheckTarget(target).ok();
  }
  return flag == "--preserve-spec-constants" || flag == "--skip-validation" ||
         flag == "--relax-block-layout" || flag == "--scalar-block-layout" ||
         flag == "--workgroup-scalar-block-layout" || flag == "--skip-block-layout";
}

// The same work for Foldry's optimiser, if the flags are -O or -Os and ask for nothing that it
// lacks.
std::optional<v1::Options> OwnOptions(const std::vector<std::string>& flags) {
  v1::Options options;
  options.add_keep_spec("all");
  for (const std::string& flag : flags) {
    if (flag == "-O" || flag == "-Os") {
      options.set_optimize(flag == "-O" ? v1::OPTIMIZE_SPEED : v1::OPTIMIZE_SIZE);
    } else if (flag == "--preserve-bindings") {
      options.set_keep_bindings(true);
    } else if (flag == "--strip-debug") {
      options.set_strip_debug(true);
    } else if (flag == "--preserve-interface") {
      // Stage variables always stay, and from SPIR-V 1.4 the interface has the resources too.
      options.set_keep_bindings(true);
    } else if (!ChangesNothing(flag)) {
      return std::nullopt;
    }
  }
  return options.optimize() == v1::OPTIMIZE_UNSPECIFIED ? std::nullopt : std::optional(options);
}

absl::StatusOr<v1::Result> Optimise(const OptCommandLine& line, const client::Request& request,
                                    Trail& trail) {
  const Context& context = line.context;
  const Settings& settings = context.settings;
  const LocalTool tool = LocalTool::Find(tools::kSpirvOpt, settings, context.command.environment);
  const std::optional<v1::Options> own =
      settings.foldry_optimizer && StartsAsModule(*request.source) ? OwnOptions(line.flags)
                                                                   : std::nullopt;
  if (own) {
    auto job = std::make_shared<v1::Job>(settings.job);
    *job->mutable_options() = *own;
    auto result =
        context.backend.Run(settings, tool, {job, request.source}, context.cancelled, trail);
    // What our optimiser refuses is for spirv-opt to judge.
    if (!absl::IsInvalidArgument(result.status()) && !absl::IsUnimplemented(result.status()))
      return result;
  }
  return context.backend.Run(settings, tool, request, context.cancelled, trail);
}

absl::Status RunOptJob(OptCommandLine& line, const absl::StatusOr<std::string>& module,
                       Outcome& outcome) {
  const Context& context = line.context;
  const Environment& environment = context.command.environment;
  FOLDRY_RETURN_IF_ERROR(tools::VetSpirvOptArguments(line.flags));
  auto job = std::make_shared<v1::Job>(context.settings.job);
  job->mutable_spirv_opt()->mutable_arguments()->Assign(line.flags.begin(), line.flags.end());
  if (line.reports_time) job->set_no_cache(true);
  FOLDRY_RETURN_IF_ERROR(client::CheckAllText(*job));
  // A bad flag is reported before a missing file. So the tool is given one stray byte: if it gets
  // as far as naming that input, the flags were good.
  const client::Request request{job, std::make_shared<std::string>(module.value_or("?"))};
  Trail trail;
  const absl::StatusOr<v1::Result> result = Optimise(line, request, trail);
  shim::Effects& effects = outcome.effects;
  outcome.event.set_fallback(JsonText(trail.fallback));
  for (const std::string& warning :
       {trail.fallback.empty() ? "" : trail.fallback + "; compiling locally",
        trail.cache_warning}) {
    if (!warning.empty())
      effects.texts.push_back({STDERR_FILENO, absl::StrCat("foldry: warning: ", warning, "\n")});
  }
  FOLDRY_RETURN_IF_ERROR(result.status());
  const v1::ToolOutput& tool = result->tool();
  if (!module.ok() && absl::StrContains(tool.standard_error(), tools::kInputName)) {
    outcome = FailAsSpirvOpt(module.status().message());
    return absl::OkStatus();
  }
  CountJob(outcome, *result);

  // "(null)" is what spirv-opt prints for an input that was not named.
  const std::string name = line.input.value_or("(null)");
  if (outcome.verdict == Verdict::kMiss) {
    outcome.event.set_subject(
        JsonText(Normalized(environment.Absolute(line.output.value_or(name)))));
    (*outcome.event.mutable_files())[JsonText(name)] = ShortHex(Sha256(*request.source));
  }
  effects.texts.push_back(
      {STDOUT_FILENO, absl::StrReplaceAll(tool.standard_output(), {{tools::kInputName, name}})});
  effects.texts.push_back(
      {STDERR_FILENO, absl::StrReplaceAll(tool.standard_error(), {{tools::kInputName, name}})});
  if (line.output && module.ok() && !result->artifact().empty()) {
    effects.files = {{*line.output, result->artifact()}};
    effects.replaces_files = true;
    effects.cannot_open = absl::StrCat("error: could not open file '", *line.output, "'\n");
    effects.cannot_write = absl::StrCat("error: could not write to file '", *line.output, "'\n");
  }
  effects.exit_status = line.goal == OptCommandLine::Goal::kShowUsage ? 1 : tool.exit_code();
  return absl::OkStatus();
}

}  // namespace

Outcome RunSpirvOpt(const Context& context) {
  using Goal = OptCommandLine::Goal;
  OptCommandLine line = ReadOptCommandLine(context);
  if (line.goal == Goal::kFail) return FailAsSpirvOpt(line.failure);
  if (line.goal == Goal::kShowUsage) line.flags.emplace_back("--help");
  absl::StatusOr<std::string> module = std::string();
  if (line.goal == Goal::kOptimise) {
    if (line.output && line.input.value_or("-") == "-" && !context.command.standard_input) {
      return {.effects = {.next = shim::Effects::Next::kSendInput}};
    }
    module = ReadOptInput(line);
  }
  if (line.goal == Goal::kRunInProcess)
    return {.effects = {.next = shim::Effects::Next::kRunInProcess}};
  if (!module.ok() && line.flags.empty()) return FailAsSpirvOpt(module.status().message());
  Outcome outcome;
  if (const absl::Status status = RunOptJob(line, module, outcome); !status.ok()) {
    Fail(outcome, absl::StrCat(line.input.value_or(""), line.input ? ": " : "", status.message()));
  }
  return outcome;
}

}  // namespace foldry::builds
