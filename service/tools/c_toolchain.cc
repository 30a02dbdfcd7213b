#include "service/tools/c_toolchain.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"
#include "service/base/environment.h"
#include "service/base/fields.h"
#include "service/base/paths.h"
#include "service/tools/platforms.h"

namespace foldry::tools {
namespace {

// They follow the operator's, and undo those that would change arithmetic. Without contraction,
// every CPU level rounds alike. Python's _cc.py has the same flags.
constexpr absl::string_view kCompileFlags =
    "-O2 -fno-fast-math -fno-unsafe-math-optimizations -fno-associative-math -fno-reciprocal-math "
    "-fsigned-zeros -fno-finite-math-only -fno-math-errno -fno-trapping-math -ffp-contract=off "
    "-fPIC -DFOLDRY_THREAD_POOL";

// There are no start files, and -s leaves no name of a file.
constexpr absl::string_view kLinkFlags =
    "-shared -s --eh-frame-hdr --hash-style=both -z now -z relro -z noexecstack";

// Linked against the real ones, a library would ask for this machine's versions of their symbols,
// and an older C library would refuse it.
constexpr absl::string_view kStubNames = "libm.so.6 libpthread.so.0 libc.so.6";

// Generated C may include these headers and no others, since a build can read only what is hashed.
constexpr absl::string_view kProbe = R"(
#include <float.h>
#include <limits.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#if !defined __GLIBC__ || !defined __LP64__ || __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error it does not build for a little-endian 64-bit system with the GNU C library
#endif
#if defined __SSE3__ || defined __POPCNT__ || defined __BMI__ || defined __BMI2__ || \
    defined __LZCNT__ || defined __MOVBE__ || defined __GCC_HAVE_SYNC_COMPARE_AND_SWAP_16 && \
    defined __x86_64__
#error its own flags allow instructions beyond the CPU level
#endif
#if __FLT_EVAL_METHOD__ != 0 || defined __FAST_MATH__
#error its own flags change the results of arithmetic
#endif
)";

template <typename... Pieces>
absl::Status Unusable(const Pieces&... pieces) {
  return absl::FailedPreconditionError(absl::StrCat(pieces...));
}

Command Joined(Command command, absl::string_view words) {
  for (const absl::string_view word : absl::StrSplit(words, ' ')) command.emplace_back(word);
  return command;
}

void AddOnce(std::vector<std::string>& list, const std::string& item) {
  if (std::ranges::count(list, item) == 0) list.push_back(item);
}

// A line of -###, where a word may stand in quotes with backslashes inside.
Command WordsOf(absl::string_view line) {
  Command words;
  bool is_quoted = false, in_word = false;
  for (size_t at = 0; at < line.size(); ++at) {
    if (line[at] == ' ' && !is_quoted) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (line[at] == '"') {
      is_quoted = !is_quoted;
      continue;
    }
    if (line[at] == '\\' && at + 1 < line.size()) ++at;
    words.back() += line[at];
  }
  return words;
}

// From the preprocessor's lines such as: # 1 "/usr/include/math.h" 1 3
std::vector<std::string> HeadersIn(absl::string_view preprocessed) {
  std::vector<std::string> headers;
  for (const absl::string_view line : absl::StrSplit(preprocessed, '\n')) {
    const size_t start = line.find('"') + 1;
    std::string path;
    if (absl::StartsWith(line, "# 1 \"") &&
        absl::CUnescape(line.substr(start, line.rfind('"') - start), &path) && IsAbsolute(path) &&
        path != kInputName && !NamesFolder(path)) {
      AddOnce(headers, path);
    }
  }
  return headers;
}

// From what -v prints, with those that do not exist yet.
std::set<std::string> IncludeFoldersIn(absl::string_view messages) {
  std::set<std::string> folders;
  bool in_list = false;
  for (absl::string_view line : absl::StrSplit(messages, '\n')) {
    if (absl::ConsumePrefix(&line, "ignoring nonexistent directory \"")) {
      folders.emplace(absl::StripSuffix(line, "\""));
    } else if (absl::ConsumePrefix(&line, " ")) {
      if (in_list) folders.emplace(line);
    } else {
      in_list = absl::EndsWith(line, "search starts here:");
    }
  }
  return folders;
}

class Survey {
 public:
  Survey(const Command& driver, const std::vector<std::string>& variables)
      : driver_(driver), variables_(variables) {}

  absl::StatusOr<CToolchain> Run() && {
    FOLDRY_ASSIGN_OR_RETURN(const Platform* lowest, FindTarget());
    found_.recipe.target = std::string(lowest->target);
    FOLDRY_RETURN_IF_ERROR(FindHeaders(*lowest));
    FOLDRY_ASSIGN_OR_RETURN(const std::vector<Command> compile, PlanCompile(*lowest));
    FOLDRY_ASSIGN_OR_RETURN(Command link, PlanLink());
    FOLDRY_RETURN_IF_ERROR(AddStubs(compile, link));
    for (const Platform& platform : AllPlatforms()) {
      if (platform.target == lowest->target) AddLevel(platform, link);
    }
    FOLDRY_RETURN_IF_ERROR(WatchPrograms());
    return std::move(found_);
  }

 private:
  absl::StatusOr<ToolRun> Ask(absl::string_view words, absl::string_view input = {}) const {
    FOLDRY_ASSIGN_OR_RETURN(
        ToolRun run, RunProcess({.program = driver_.front(),
                                 .arguments = Joined({driver_.begin() + 1, driver_.end()}, words),
                                 .variables = variables_,
                                 .input = input,
                                 .folder = "/"}));
    if (run.exit_status == 0) return run;
    // What -v prints comes first.
    const absl::string_view said = run.standard_error;
    const size_t error = said.find("error: ");
    const absl::string_view cause = error == said.npos ? said : said.substr(error);
    return Unusable(driver_.front(), " does not work as gcc or clang: ",
                    cause.substr(0, std::min<size_t>(cause.find('\n'), 500)));
  }

  absl::StatusOr<std::string> AskLine(absl::string_view flag) const {
    FOLDRY_ASSIGN_OR_RETURN(const ToolRun run, Ask(flag));
    return std::string(absl::StripAsciiWhitespace(run.standard_output));
  }

  static std::string FlagsFor(const Platform& platform) {
    return absl::StrCat(kCompileFlags, " -march=", platform.cpu_level, " -x c");
  }

  // Vendors differ in all but the first part of the name. The probe checks the rest.
  absl::StatusOr<const Platform*> FindTarget() const {
    FOLDRY_ASSIGN_OR_RETURN(const std::string machine, AskLine("-dumpmachine"));
    auto lowest = FindPlatform(machine.substr(0, machine.find('-')) + "-linux-gnu", "");
    if (lowest.ok()) return lowest;
    return Unusable(driver_.front(), " builds for '", absl::CHexEscape(machine.substr(0, 100)),
                    "', which is no target of Foldry's");
  }

  absl::Status FindHeaders(const Platform& platform) {
    FOLDRY_ASSIGN_OR_RETURN(
        const ToolRun run,
        Ask(absl::StrCat("-E -v ", FlagsFor(platform), " ", kInputName), kProbe));
    found_.inputs = HeadersIn(run.standard_output);
    WatchHeaders(IncludeFoldersIn(run.standard_error));
    return absl::OkStatus();
  }

  // A folder's time moves when a file or a folder arrives in it.
  void WatchHeaders(const std::set<std::string>& folders) {
    std::set<std::filesystem::path> subfolders;
    for (const std::string& header : found_.inputs) {
      for (const std::string& folder : folders) {
        if (!IsWithin(Normalized(header), Normalized(folder))) continue;
        std::filesystem::path below = Normalized(header).substr(Normalized(folder).size() + 1);
        while (below.has_parent_path()) subfolders.insert(below = below.parent_path());
      }
    }
    for (const std::string& folder : folders) {
      found_.watched.push_back(folder);
      for (const std::filesystem::path& subfolder : subfolders) {
        const std::string path = folder / subfolder;
        if (access(path.c_str(), F_OK) == 0) found_.watched.push_back(path);
      }
    }
  }

  absl::Status WatchPrograms() {
    FOLDRY_ASSIGN_OR_RETURN(const std::string listing, AskLine("-print-search-dirs"));
    std::vector<std::string> folders = Environment{variables_}.Folders("PATH");
    for (absl::string_view line : absl::StrSplit(listing, '\n')) {
      if (!absl::ConsumePrefix(&line, "programs: =")) continue;
      for (const absl::string_view folder : absl::StrSplit(line, ':')) folders.emplace_back(folder);
    }
    for (const std::string& folder : folders) {
      for (const std::string& program : found_.programs) {
        AddOnce(found_.watched, Simplified(absl::StrCat(folder, "/", FileName(program))));
      }
    }
    return absl::OkStatus();
  }

  // The driver leaves a name without a folder to PATH.
  absl::StatusOr<std::string> AddProgram(const std::string& name) {
    std::vector<std::string> places;
    if (IsAbsolute(name)) places.push_back(name);
    for (const std::string& folder : Environment{variables_}.Folders("PATH")) {
      if (!IsAbsolute(name)) places.push_back(absl::StrCat(folder, "/", name));
    }
    for (const std::string& path : places) {
      if (access(path.c_str(), X_OK) != 0) continue;
      AddOnce(found_.programs, path);
      return path;
    }
    return Unusable(driver_.front(), " needs the program ", name, ", which is not there");
  }

  absl::StatusOr<std::vector<Command>> Plan(absl::string_view words) {
    FOLDRY_ASSIGN_OR_RETURN(
        const ToolRun run, Ask(absl::StrCat("-### ", words, " ", kInputName, " -o ", kOutputName)));
    std::vector<Command> commands;
    for (const absl::string_view line : absl::StrSplit(run.standard_error, '\n')) {
      Command command = WordsOf(line);
      if (!absl::StartsWith(line, " ") || command.size() < 2) continue;
      FOLDRY_ASSIGN_OR_RETURN(command.front(), AddProgram(command.front()));
      commands.push_back(std::move(command));
    }
    return commands;
  }

  absl::StatusOr<std::vector<Command>> PlanCompile(const Platform& platform) {
    FOLDRY_ASSIGN_OR_RETURN(std::vector<Command> commands, Plan("-c " + FlagsFor(platform)));
    if (commands.size() == 1) return commands;
    // The assembler is a program of its own. Asked for each step alone, the driver names no
    // temporary file.
    FOLDRY_ASSIGN_OR_RETURN(commands, Plan("-S " + FlagsFor(platform)));
    FOLDRY_ASSIGN_OR_RETURN(const std::vector<Command> assemble, Plan("-c -x assembler"));
    if (commands.size() != 1 || assemble.size() != 1) {
      return Unusable(driver_.front(), " does not answer -### as gcc and clang do");
    }
    commands.push_back(assemble.front());
    return commands;
  }

  absl::StatusOr<Command> PlanLink() {
    FOLDRY_ASSIGN_OR_RETURN(const std::string name, AskLine("-print-prog-name=ld"));
    FOLDRY_ASSIGN_OR_RETURN(const std::string linker, AddProgram(name));
    Command link = Joined({linker}, absl::StrCat(kLinkFlags, " -o ", kOutputName, " ", kInputName));
    FOLDRY_ASSIGN_OR_RETURN(const std::string runtime, AskLine("-print-libgcc-file-name"));
    found_.inputs.push_back(runtime);
    link.push_back(runtime);
    return link;
  }

  absl::StatusOr<std::string> BuildNothing(const std::vector<Command>& commands) const {
    return RunCommands(commands, "", {.variables = variables_, .extra_files = found_.recipe.stubs});
  }

  absl::Status AddStubs(const std::vector<Command>& compile, Command& link) {
    FOLDRY_ASSIGN_OR_RETURN(const std::string object, BuildNothing(compile));
    const Command plain = link;
    link.emplace_back("--no-as-needed");
    for (const absl::string_view name : absl::StrSplit(kStubNames, ' ')) {
      link.push_back(ExtraFileName(found_.recipe.stubs.size()));
      FOLDRY_ASSIGN_OR_RETURN(found_.recipe.stubs.emplace_back(),
                              RunCommands({Joined(plain, absl::StrCat("-soname ", name))}, object,
                                          {.variables = variables_}));
    }
    return absl::OkStatus();
  }

  // A level that the toolchain is too old for is left out.
  void AddLevel(const Platform& platform, const Command& link) {
    absl::StatusOr<std::vector<Command>> commands = PlanCompile(platform);
    if (!commands.ok()) return;
    // This leaves a note, for which glibc 2.33 and later refuse the library on a lesser processor.
    commands->push_back(
        platform.features.empty() ? link : Joined(link, absl::StrCat("-z ", platform.cpu_level)));
    if (BuildNothing(*commands).ok()) found_.recipe.commands.emplace(platform.cpu_level, *commands);
  }

  const Command& driver_;
  const std::vector<std::string>& variables_;
  CToolchain found_;
};

}  // namespace

absl::StatusOr<CToolchain> FindCToolchain(const Command& driver,
                                          const std::vector<std::string>& variables) {
  return Survey(driver, variables).Run();
}

std::string CToolchainQuestion(const std::vector<std::string>& arguments,
                               const std::vector<std::string>& variables) {
  FieldWriter writer;
  writer.List(arguments).List(variables);
  writer.Text(kCompileFlags).Text(kLinkFlags).Text(kStubNames).Text(kProbe);
  for (const Platform& platform : AllPlatforms()) writer.Text(platform.cpu_level);
  return writer.Finish();
}

}  // namespace foldry::tools
