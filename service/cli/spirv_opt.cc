#include "service/cli/spirv_opt.h"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "core/base/status.h"
#include "service/base/files.h"
#include "service/cli/client_flags.h"
#include "service/client/client.h"
#include "service/tools/spirv_tools.h"

namespace foldry::cli {
namespace {

// spirv-opt's command line, split into the files, which stay here, and the flags, which travel.
// Where only this side can see a fault, its message has spirv-opt's wording.
struct OptCommandLine {
  enum class Goal : uint8_t { kOptimise, kInform, kShowUsage, kFail };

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
    const absl::StatusOr<std::string> text = ReadTextFile(path == "-" ? "./-" : path);
    if (!text.ok()) {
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

OptCommandLine ReadOptCommandLine(const std::vector<std::string>& arguments) {
  OptCommandLine line;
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

void PrintToolText(std::FILE* stream, absl::string_view text) {
  if (text.empty()) return;
  std::fwrite(text.data(), 1, text.size(), stream);
  std::fflush(stream);
}

int FailAsSpirvOpt(absl::string_view message) {
  PrintToolText(stderr, absl::StrCat("error: ", message, "\n"));
  return 1;
}

// The module, or else the fault that spirv-opt would report once it had accepted the flags.
absl::StatusOr<std::string> ReadOptInput(const OptCommandLine& line, const ClientFlags& flags) {
  if (!line.output) return Invalid("-o required");
  const std::string path = line.input.value_or("-");
  absl::StatusOr<std::string> module = flags.ReadSource(path);
  if (module.ok()) return module;
  if (path != "-" && access(path.c_str(), R_OK) != 0) {
    return Invalid("file does not exist '", path, "'");
  }
  return Invalid(path, ": ", module.status().message());
}

int WriteOptOutput(const std::string& path, absl::string_view module) {
  if (WriteFileAtomically(path, module).ok()) return 0;
  const bool opens = path == "-" || access(path.c_str(), W_OK) == 0;
  return FailAsSpirvOpt(
      absl::StrCat(opens ? "could not write to file '" : "could not open file '", path, "'"));
}

absl::StatusOr<int> RunOptJob(OptCommandLine line) {
  using Goal = OptCommandLine::Goal;
  if (line.goal == Goal::kShowUsage) line.flags.emplace_back("--help");
  FOLDRY_RETURN_IF_ERROR(tools::VetSpirvOptArguments(line.flags));
  FOLDRY_ASSIGN_OR_RETURN(const ClientFlags flags, ClientFlags::FromEnvironment());
  FOLDRY_ASSIGN_OR_RETURN(client::Options options, flags.Options());
  options.local.workers = 1;

  absl::StatusOr<std::string> module = std::string();
  if (line.goal == Goal::kOptimise) module = ReadOptInput(line, flags);
  const absl::Status unread = module.status();
  if (!unread.ok() && line.flags.empty()) return FailAsSpirvOpt(unread.message());

  v1::Job job = flags.NewJob();
  job.mutable_spirv_opt()->mutable_arguments()->Assign(line.flags.begin(), line.flags.end());
  if (line.reports_time) job.set_no_cache(true);
  // A bad flag is reported before a missing file. So the tool is given one stray byte: if it gets
  // as far as naming that input, the flags were good.
  job.set_source(unread.ok() ? *std::move(module) : "?");
  FOLDRY_ASSIGN_OR_RETURN(const v1::Result result,
                          client::Client(std::move(options)).Run(std::move(job)));
  const v1::ToolOutput& tool = result.tool();
  if (!unread.ok() && absl::StrContains(tool.standard_error(), tools::kInputName)) {
    return FailAsSpirvOpt(unread.message());
  }

  // "(null)" is what spirv-opt prints for an input that was not named.
  const std::string name = line.input.value_or("(null)");
  PrintToolText(stdout, absl::StrReplaceAll(tool.standard_output(), {{tools::kInputName, name}}));
  PrintToolText(stderr, absl::StrReplaceAll(tool.standard_error(), {{tools::kInputName, name}}));
  if (line.output && unread.ok() && !result.artifact().empty() &&
      WriteOptOutput(*line.output, result.artifact()) != 0) {
    return 1;
  }
  return line.goal == Goal::kShowUsage ? 1 : tool.exit_code();
}

}  // namespace

int RunSpirvOptCommand(const std::vector<std::string>& arguments) {
  if (std::getenv(tools::kInsideToolVariable) != nullptr) {
    PrintToolText(stderr,
                  "foldry: this spirv-opt leads back to foldry; set FOLDRY_SPIRV_OPT or "
                  "--spirv-opt to the real one\n");
    // The status of a program that could not be run, which is never cached.
    return 126;
  }
  OptCommandLine line = ReadOptCommandLine(arguments);
  if (line.goal == OptCommandLine::Goal::kFail) return FailAsSpirvOpt(line.failure);
  const std::string subject = line.input ? absl::StrCat(*line.input, ": ") : "";
  const absl::StatusOr<int> status = RunOptJob(std::move(line));
  if (status.ok()) return *status;
  PrintToolText(stderr, absl::StrCat("foldry: ", subject, status.status().message(), "\n"));
  return 1;
}

}  // namespace foldry::cli
