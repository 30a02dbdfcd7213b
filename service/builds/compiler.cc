#include "service/builds/compiler.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"
#include "service/base/json.h"
#include "service/base/paths.h"
#include "service/builds/relocation.h"
#include "service/builds/sources.h"

namespace foldry::builds {
namespace {

using Reach = Relocation::Reach;

// No compiler escapes any of these in a dependency file.
bool IsPlainPath(absl::string_view path) {
  return std::all_of(path.begin(), path.end(), [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains("/._+-=,@~", c) || !absl::ascii_isascii(c);
  });
}

// The streams, in the order in which the compiler wrote them.
std::vector<shim::Effects::Text> InTurns(const v1::ToolOutput& tool,
                                         const std::array<std::string, 2>& streams) {
  std::array<absl::string_view, 2> rest = {streams[0], streams[1]};
  std::vector<shim::Effects::Text> texts;
  const auto take = [&](size_t stream, size_t count) {
    const absl::string_view part = rest[stream].substr(0, count);
    rest[stream].remove_prefix(part.size());
    if (!part.empty())
      texts.push_back({stream == 0 ? STDOUT_FILENO : STDERR_FILENO, std::string(part)});
  };
  // A stream whose paths were put back has another length, and is one line.
  for (int turn = 0; turn < tool.turns_size(); ++turn) {
    const std::string& sent = turn % 2 == 0 ? tool.standard_output() : tool.standard_error();
    take(turn % 2, tool.turns(turn) == sent.size() ? absl::string_view::npos : tool.turns(turn));
  }
  take(0, absl::string_view::npos);
  take(1, absl::string_view::npos);
  return texts;
}

// One command, from its words to its outcome.
class CompilerRun {
 public:
  explicit CompilerRun(const Context& context)
      : context_(context),
        command_(context.command),
        adapter_(*command_.tool->adapter),
        tool_(LocalTool::Find(*command_.tool, context.settings, command_.environment)),
        line_(adapter_.parse(command_.arguments)) {}

  Outcome Run() && {
    outcome_.effects.program = tool_.program;
    Decide();
    outcome_.event.set_fallback(JsonText(trail_.fallback));
    if (outcome_.verdict != Verdict::kHit) DescribeKey();
    return std::move(outcome_);
  }

 private:
  bool has_program() const { return !tool_.program.empty(); }
  bool has_server() const { return !context_.settings.options.remote.server.empty(); }

  // What the tool is started as, in a job that checkouts share.
  std::string PlaceholderName() const {
    return absl::StrCat("/", tools::kPlaceholder, "/", tool_.info.name);
  }

  void Decide() {
    if (!has_program() && !has_server()) {
      return Fail(outcome_, absl::StrCat(tools::NoProgramText(tool_.info, tool_.given), "; set ",
                                         tool_.info.variable, " to the real ", tool_.info.name,
                                         ", or FOLDRY_SERVER to a server that has one"));
    }
    // Without the tool, the server's is the only chance, and the checks on its result still hold.
    if (const std::string reason = ReasonNotToTry(); has_program() && !reason.empty()) {
      return PassThrough(reason);
    }
    if (has_program() && !(has_server() && context_.settings.server_tools)) {
      auto identity = context_.backend.Identify(context_.settings, tool_);
      if (!identity.ok())
        return PassThrough("the tool cannot be hashed", identity.status().message());
      if ((*identity)->is_script) return PassThrough("the tool is a script", tool_.program);
      identity_ = *std::move(identity);
    }
    if (line_.reads_standard_input && !command_.standard_input) {
      outcome_.effects.next = shim::Effects::Next::kSendInput;
      return;
    }
    auto sources = Sources::Gather(command_, line_, context_.settings.max_source_bytes);
    if (!sources.ok()) return PassThrough(sources.status().message());
    sources_ = *std::move(sources);
    if (has_program() && !sources_->has_all_inputs())
      return PassThrough("an input is no readable file");
    RunJobs();
  }

  std::string ReasonNotToTry() const {
    if (!line_.unknown.empty()) return line_.unknown;
    if (command_.environment.folder.empty()) return "the working folder has gone";
    const char* prefix = tool_.info.variable_prefix;
    for (const std::string& variable : command_.environment.variables) {
      const absl::string_view name = absl::string_view(variable).substr(0, variable.find('='));
      const bool matters = name == "LD_PRELOAD" || name == "LD_AUDIT" ||
                           (prefix != nullptr && absl::StartsWith(name, prefix));
      if (matters && variable.size() > name.size() + 1) return absl::StrCat(name, " is set");
    }
    return "";
  }

  // First the job that other checkouts share. If its result holds a path, then this checkout's own.
  void RunJobs() {
    const bool keeps_inputs = line_.embeds_paths || sources_->needs_own_paths();
    absl::Status unusable;
    for (const Reach reach :
         {keeps_inputs ? Reach::kOutputs : Reach::kOutputsAndInputs, Reach::kNothing}) {
      if (reach != Reach::kNothing && (line_.embeds_command || !line_.unknown.empty())) continue;
      const Relocation relocation(reach, command_, line_, *sources_);
      const absl::StatusOr<v1::Result> result = context_.backend.Run(
          context_.settings, tool_, RequestFor(relocation, reach), context_.cancelled, trail_);
      if (!result.ok()) return JobFailed(result.status());
      CountJob(outcome_, *result);
      unusable = Adopt(*result, relocation);
      if (unusable.ok()) return CheckSuitsCommand(result->tool());
      outcome_.event.set_reason(
          JsonText(absl::StrCat("other checkouts cannot share it, as ", unusable.message())));
    }
    PassThrough("the job saw other files than the tool would", unusable.message());
  }

  client::Request RequestFor(const Relocation& relocation, Reach reach) const {
    auto job = std::make_shared<v1::Job>(context_.settings.job);
    // Nothing says that a flag which we do not know gives the same result twice.
    if (!line_.unknown.empty()) job->set_no_cache(true);
    v1::ToolTask& task = *job->mutable_tool();
    task.set_tool(tool_.info.name);
    task.mutable_arguments()->Add(relocation.arguments().begin(), relocation.arguments().end());
    // Only where it matters, so that other commands have one key with and without it.
    task.set_foldry_optimizer(context_.settings.foldry_optimizer &&
                              adapter_.without_optimiser != nullptr &&
                              adapter_.without_optimiser(command_.arguments));
    task.set_working_directory(relocation.working_folder());
    if (reach != Reach::kNothing) {
      task.set_program_name(PlaceholderName());
    } else if (command_.program_name != tool_.info.name) {
      task.set_program_name(command_.program_name.empty() ? tool_.program : command_.program_name);
    }
    if (identity_ != nullptr) {
      task.set_tool_digest(std::string(AsBytes(identity_->digest)));
      std::error_code error;
      if (line_.embeds_tool_path)
        task.set_tool_path(std::filesystem::canonical(tool_.program, error));
    }
    client::Request request{job,
                            std::make_shared<std::string>(command_.standard_input.value_or(""))};
    for (const SourceFile& source : sources_->files()) {
      v1::ToolFile& file = *task.add_files();
      file.set_path(relocation.Hide(source.path));
      file.set_digest(std::string(AsBytes(source.digest)));
      file.set_real_path(source.real_path);
      request.files.push_back(source.bytes);
    }
    return request;
  }

  // Sets the effects, unless the result is not what the tool would give on this machine.
  absl::Status Adopt(const v1::Result& result, const Relocation& relocation) {
    const v1::ToolOutput& tool = result.tool();
    const tools::CommandLine job_line = adapter_.parse(relocation.arguments());
    FOLDRY_RETURN_IF_ERROR(CheckSameFiles(tool, job_line, relocation));

    std::vector<shim::Effects::File> files;
    absl::string_view artifact = result.artifact();
    for (const v1::WrittenFile& written : tool.outputs()) {
      const size_t index =
          std::find(job_line.outputs.begin(), job_line.outputs.end(), written.path()) -
          job_line.outputs.begin();
      // So a server can make us write no file but those that the command names.
      if (index >= job_line.outputs.size() || index >= line_.outputs.size()) {
        return Invalid("it wrote ", written.path());
      }
      std::string bytes(artifact.substr(0, written.size()));
      artifact.remove_prefix(bytes.size());
      if (HasPlaceholder(bytes) && written.path() == job_line.dependency_file) {
        bytes = OwnDependencies(tool, job_line, relocation, bytes).value_or(bytes);
      }
      if (HasPlaceholder(bytes)) return Invalid(line_.outputs[index], " holds a path");
      files.push_back({line_.outputs[index], std::move(bytes)});
    }

    std::array<std::string, 2> streams = {tool.standard_output(), tool.standard_error()};
    for (std::string& text : streams) {
      // glslang prints its input's name and no more.
      if (!tool.reads().empty() && text == tool.reads(0).path() + "\n")
        text = relocation.Restore(text);
      if (HasPlaceholder(text)) return Invalid("a message holds a path");
    }
    outcome_.effects.files = std::move(files);
    outcome_.effects.texts = InTurns(tool, streams);
    outcome_.effects.exit_status = tool.exit_code();
    for (const v1::FileRead& read : tool.reads()) {
      outcome_.dependencies.push_back(relocation.Restore(read.path()));
    }
    return absl::OkStatus();
  }

  // The compiler's result follows from what it found at each path that it tried. If this machine
  // has the same at each of them, then the scan missed nothing that matters.
  absl::Status CheckSameFiles(const v1::ToolOutput& tool, const tools::CommandLine& job_line,
                              const Relocation& relocation) const {
    for (const v1::FileRead& read : tool.reads()) {
      const std::string path = relocation.Restore(read.path());
      if (!sources_->IsFile(path, read.file())) return Invalid("it read another file as ", path);
    }
    for (const std::string& missing : tool.missing()) {
      // A compiler may look whether its output is there, or the folder for it, or for itself.
      const bool is_output =
          std::any_of(job_line.outputs.begin(), job_line.outputs.end(),
                      [&](const std::string& path) { return IsWithin(path, missing); });
      const std::string path = relocation.Restore(missing);
      if (!is_output && missing != PlaceholderName() &&
          (HasPlaceholder(path) || !sources_->IsMissing(path))) {
        return Invalid("it did not find ", path);
      }
    }
    return absl::OkStatus();
  }

  // The dependency file for this checkout, if the adapter's way of writing one gives the job's.
  std::optional<std::string> OwnDependencies(const v1::ToolOutput& tool,
                                             const tools::CommandLine& job_line,
                                             const Relocation& relocation,
                                             absl::string_view of_job) const {
    if (tool.reads().empty() || !tool.usual_dependency_order()) return std::nullopt;
    const Environment in_job{.folder = relocation.working_folder()};
    std::vector<std::string> theirs;
    std::vector<std::string> ours;
    for (const v1::FileRead& read : tool.reads()) {
      theirs.push_back(adapter_.resolves_links ? Normalized(in_job.Absolute(read.path()))
                                               : read.path());
      ours.push_back(relocation.Restore(theirs.back()));
    }
    const bool needs_no_escapes =
        adapter_.writes_paths_verbatim || (IsPlainPath(line_.dependency_target) &&
                                           std::all_of(ours.begin(), ours.end(), IsPlainPath));
    if (!needs_no_escapes ||
        adapter_.dependency_text(job_line.dependency_target, theirs) != of_job) {
      return std::nullopt;
    }
    return adapter_.dependency_text(line_.dependency_target, ours);
  }

  // What a job cannot show, because it runs apart from the command.
  void CheckSuitsCommand(const v1::ToolOutput& tool) {
    if (!has_program()) return;
    if (tool.transient()) return PassThrough("the job failed for a passing reason");
    if (tool.exit_code() != 0 && tool.reads().empty() && !line_.reads_standard_input) {
      return PassThrough("the tool refused the command line");
    }
    // On a terminal, the C library orders the two streams otherwise.
    const bool has_errors = !tool.standard_error().empty();
    if ((has_errors && command_.errors_are_terminal && adapter_.uses_colours) ||
        (has_errors && command_.output_is_terminal && !tool.standard_output().empty())) {
      PassThrough("it has messages for a terminal");
    }
  }

  void JobFailed(const absl::Status& status) {
    const bool ran_here = !has_server() || !trail_.fallback.empty();
    // A wrong token or a malformed address, which the user would never learn of otherwise.
    const bool is_refused =
        !ran_here && (absl::IsUnauthenticated(status) || absl::IsPermissionDenied(status) ||
                      absl::IsInvalidArgument(status));
    if (absl::IsAborted(status))
      return PassThrough("the tool cannot run as a job", status.message());
    if (has_program() && !is_refused && (ran_here || context_.settings.options.remote.fallback)) {
      if (!ran_here) trail_.fallback = std::string(status.message());
      return PassThrough("the job failed", status.message());
    }
    const std::vector<std::string> inputs = line_.All(tools::Role::kInput);
    Fail(outcome_,
         absl::StrCat(inputs.empty() ? tool_.info.name : inputs[0], ": ", status.message()));
  }

  void PassThrough(absl::string_view reason, absl::string_view detail = "") {
    const std::string whole = absl::StrCat(reason, detail.empty() ? "" : ": ", detail);
    outcome_.effects = {.program = tool_.program};
    if (!has_program()) {
      return Fail(outcome_,
                  absl::StrCat("only a ", tool_.info.name,
                               " on this machine can run this command (", whole, "); install one"));
    }
    outcome_.effects.next = shim::Effects::Next::kPassThrough;
    outcome_.verdict = Verdict::kPassThrough;
    outcome_.reason = JsonText(reason);
    outcome_.event.set_reason(JsonText(whole));
  }

  // For `foldry why`, which compares this with an earlier run of the command.
  void DescribeKey() {
    v1::BuildEvent& event = outcome_.event;
    std::vector<std::string> subjects = line_.All(tools::Role::kInput);
    if (line_.Has("-o")) subjects = {*line_.Last("-o")};
    if (!subjects.empty())
      event.set_subject(JsonText(Normalized(command_.environment.Absolute(subjects[0]))));
    auto& settings = *event.mutable_settings();
    if (identity_ != nullptr) settings["the tool"] = ShortHex(identity_->digest);
    if (!trail_.build_id.empty()) settings["Foldry's build"] = trail_.build_id.substr(0, 16);
    if (command_.standard_input)
      settings["the standard input"] = ShortHex(Sha256(*command_.standard_input));
    if (!sources_) return;
    for (const SourceFile& file : sources_->files()) {
      (*event.mutable_files())[JsonText(file.path)] = ShortHex(file.digest);
    }
  }

  const Context& context_;
  const shim::Command& command_;
  const tools::Adapter& adapter_;
  const LocalTool tool_;
  const tools::CommandLine line_;
  // Null if the server's tool is to be taken, whatever it is.
  std::shared_ptr<const tools::Snapshot> identity_;
  std::optional<Sources> sources_;
  Trail trail_;
  Outcome outcome_;
};

}  // namespace

Outcome RunCompiler(const Context& context) { return CompilerRun(context).Run(); }

}  // namespace foldry::builds
