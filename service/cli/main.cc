// The foldry-service program: all of `foldry` that is not in service/shim.

#include <malloc.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/synchronization/mutex.h"
#include "service/base/files.h"
#include "service/cli/command.h"
#include "service/cli/console.h"
#include "service/cli/drop_in.h"
#include "service/cli/library_logs.h"

namespace foldry::cli {
namespace {

std::string Usage() {
  std::string text =
      "Foldry compiles and caches GPU and CPU kernels, alone or through a server.\n\n"
      "Usage: foldry COMMAND [ARGUMENTS]\n\nCommands:\n";
  for (const CommandInfo& info : AllCommands()) {
    absl::StrAppendFormat(&text, "  %-18s%s\n", info.name, info.summary);
  }
  for (const tools::ToolInfo* tool : tools::AllTools()) {
    if (!tool->has_drop_in) continue;
    absl::StrAppendFormat(&text, "  %-18sRun %s's own command line, cached\n", tool->name,
                          tool->name);
  }
  return text +
         "\nA link to foldry that has a tool's name does the same as that tool's command.\n"
         "foldry COMMAND --help lists a command's flags; foldry --version prints the release.\n";
}

void TuneLibraries() {
  // Debian's Abseil looks for deadlocks each time that gRPC takes a lock.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  // By default the heap grows and shrinks with every message, and its pages fault in again.
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
  mallopt(M_TOP_PAD, 16 << 20);
}

int RunCommand(const CommandInfo& info, const std::vector<std::string>& arguments) {
  const Environment environment = Environment::Own();
  const std::unique_ptr<Command> command = info.make();
  Flags flags(info.name, info.summary, info.examples, environment);
  command->Declare(flags);
  const auto is_known = [&](const std::string& name) { return IsKnownSetting(flags, name); };
  if (const std::optional<int> status = flags.Parse(arguments, is_known)) return *status;
  const absl::StatusOr<int> status = command->Run();
  if (!status.ok()) PrintError(status.status().message());
  return status.value_or(kFailure);
}

int Main(const std::vector<std::string>& words) {
  if (std::optional<shim::Command> command = shim::Command::FromWords(words)) {
    return RunDropInHere(*command);
  }
  if (words.size() < 2) {
    std::fputs(Usage().c_str(), stderr);
    return kUsageError;
  }
  const std::string& name = words[1];
  const std::vector<std::string> arguments(words.begin() + 2, words.end());
  for (const CommandInfo& info : AllCommands()) {
    if (name == info.name) return RunCommand(info, arguments);
    if (name == "help" && arguments == std::vector<std::string>{info.name}) {
      return RunCommand(info, {"--help"});
    }
  }
  if (name == "--help" || name == "-h" || name == "help") {
    Print(Usage());
  } else if (name == "--version") {
    Print("foldry " FOLDRY_VERSION "\n");
  } else {
    PrintError("'" + name + "' is not a command; see foldry --help");
    return kUsageError;
  }
  return 0;
}

}  // namespace
}  // namespace foldry::cli

int main(int argc, char** argv) {
  // On whichever thread it happens, nothing could go on.
  std::set_new_handler([] {
    std::fputs("foldry: error: out of memory; allow more, or run fewer jobs at once\n", stderr);
    _exit(foldry::cli::kFailure);
  });
  // Past a limit on file size, a write then fails and its temporary file is removed.
  std::signal(SIGXFSZ, SIG_IGN);
  // It has taken the place of `foldry`, and keeps that name in `ps`.
  prctl(PR_SET_NAME, "foldry");
  foldry::shim::OccupyStandardStreams();
  foldry::cli::RedirectLibraryLogs();
  foldry::cli::TuneLibraries();
  int status = foldry::cli::Main({argv, argv + argc});
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    foldry::cli::PrintError("cannot write to standard output: " + foldry::ErrnoText());
    status = foldry::cli::kFailure;
  }
  // All of ours is written and closed. The libraries' threads still run, so their static objects
  // must not be destroyed.
  _exit(status);
}
