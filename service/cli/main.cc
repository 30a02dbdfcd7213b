#include <fcntl.h>
#include <google/protobuf/stubs/logging.h>
#include <grpc/support/log.h>
#include <malloc.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/synchronization/mutex.h"
#include "service/base/files.h"
#include "service/base/log.h"
#include "service/cli/command.h"
#include "service/cli/console.h"
#include "service/cli/descriptors.h"
#include "service/cli/spirv_opt.h"

namespace foldry::cli {
namespace {

std::string Usage() {
  std::string text =
      "Foldry compiles and caches GPU and CPU kernels, alone or through a server.\n\n"
      "Usage: foldry COMMAND [ARGUMENTS]\n\nCommands:\n";
  for (const CommandInfo& info : AllCommands()) {
    absl::StrAppendFormat(&text, "  %-11s%s\n", info.name, info.summary);
  }
  return text +
         "  spirv-opt  Run spirv-opt's own command line, cached\n\n"
         "foldry COMMAND --help lists a command's flags; foldry --version prints the release.\n";
}

// What matters reaches us as a status. The rest belongs in the server's log, not in a build's.
void RedirectLibraryLogs() {
  google::protobuf::SetLogHandler(nullptr);
  if (std::getenv("GRPC_VERBOSITY") != nullptr) return;
  gpr_set_log_function([](gpr_log_func_args* entry) {
    log::Write(log::Level::kWarning, "grpc", {{"message", entry->message}});
  });
}

// Otherwise a file of ours could take a closed stream's number, and get its messages.
void OccupyStandardStreams() {
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
    // Read-only, so that writing to it fails as before.
    if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0) return;
  }
}

void TuneLibraries() {
  // Debian's Abseil looks for deadlocks each time that gRPC takes a lock.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  // By default the heap grows and shrinks with every message, and its pages fault in again.
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
  mallopt(M_TOP_PAD, 16 << 20);
}

int RunCommand(const CommandInfo& info, const std::vector<std::string>& arguments) {
  RegisterDescriptors();
  const std::unique_ptr<Command> command = info.make();
  Flags flags(info.name, info.summary, info.examples);
  command->Declare(flags);
  if (const std::optional<int> status = ParseFlags(flags, arguments)) return *status;
  const absl::StatusOr<int> status = command->Run();
  if (!status.ok()) PrintError(status.status().message());
  return status.value_or(kFailure);
}

int Main(const std::string& program, std::vector<std::string> arguments) {
  if (program.substr(program.rfind('/') + 1) == "spirv-opt") return RunSpirvOptCommand(arguments);
  if (arguments.empty()) {
    std::fputs(Usage().c_str(), stderr);
    return kUsageError;
  }
  const std::string name = arguments.front();
  arguments.erase(arguments.begin());
  if (name == "spirv-opt") return RunSpirvOptCommand(arguments);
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
    PrintError("'" + name + "' is not a command; give compile, inspect, serve, stats or spirv-opt");
    return kUsageError;
  }
  return 0;
}

}  // namespace
}  // namespace foldry::cli

int main(int argc, char** argv) {
  if (argc == 0) return foldry::cli::kUsageError;
  // Past a limit on file size, a write then fails and its temporary file is removed.
  std::signal(SIGXFSZ, SIG_IGN);
  foldry::cli::OccupyStandardStreams();
  foldry::cli::RedirectLibraryLogs();
  foldry::cli::TuneLibraries();
  int status = foldry::cli::Main(argv[0], {argv + 1, argv + argc});
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    foldry::cli::PrintError("cannot write to standard output: " + foldry::ErrnoText());
    status = foldry::cli::kFailure;
  }
  // All of ours is written and closed. The libraries' threads still run, so their static objects
  // must not be destroyed.
  _exit(status);
}
