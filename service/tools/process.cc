#include "service/tools/process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <limits>
#include <system_error>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "core/base/status.h"
#include "service/base/environment.h"
#include "service/base/files.h"
#include "service/tools/table.h"

namespace foldry::tools {
namespace {

constexpr size_t kMostDiagnosticBytes = size_t{1} << 20;

// By the descriptor that each becomes in the child.
enum Stream : uint8_t { kStdin, kStdout, kStderr, kInput, kOutput, kFirstExtra };

// Above the child's descriptors, so that arranging those overwrites none of these.
UniqueFd HighMemoryFile(absl::string_view bytes = {}) {
  const UniqueFd low = MemoryFile(bytes);
  return UniqueFd(
      low.valid() ? fcntl(low.get(), F_DUPFD_CLOEXEC, int{kFirstExtra + kMostExtraFiles}) : -1);
}

// Between fork and exec, so it makes only system calls, but for `confine`.
[[noreturn]] void BecomeTool(const std::vector<UniqueFd>& files, const Invocation& invocation,
                             const UniqueFd& start_error, char* const* arguments,
                             char* const* variables) {
  int next = 0;
  for (const UniqueFd& file : files) dup2(file.get(), next++);
  close_range(next, ~0U, CLOSE_RANGE_CLOEXEC);
  if (chdir(invocation.folder.c_str()) == 0 && (!invocation.confine || invocation.confine())) {
    execve(arguments[0], arguments, variables);
  }
  const char error = static_cast<char>(errno);
  _exit(write(start_error.get(), &error, 1) == 1 ? 1 : 127);
}

}  // namespace

std::string ExtraFileName(size_t index) {
  return absl::StrCat("/proc/self/fd/", kFirstExtra + index);
}

absl::StatusOr<ToolRun> RunProcess(Invocation invocation) {
  const auto cannot_start = [&](int error) {
    return absl::UnavailableError(absl::StrCat("cannot run ", invocation.program, ": ",
                                               std::generic_category().message(error)));
  };
  std::vector<absl::string_view> contents(kFirstExtra);
  contents[kInput] = invocation.input;
  contents.insert(contents.end(), invocation.extra_files.begin(), invocation.extra_files.end());
  std::vector<UniqueFd> files;
  for (const absl::string_view bytes : contents) {
    if (!files.emplace_back(HighMemoryFile(bytes)).valid()) return cannot_start(errno);
  }
  const UniqueFd start_error = HighMemoryFile();
  if (!start_error.valid()) return cannot_start(errno);

  invocation.arguments.insert(invocation.arguments.begin(), invocation.program);
  invocation.variables.push_back(absl::StrCat(kInsideToolVariable, "=1"));
  const std::vector<char*> arguments = ExecList(invocation.arguments);
  const std::vector<char*> variables = ExecList(invocation.variables);

  const pid_t parent = getpid();
  // Unlike fork, it runs no library's handlers: gRPC's would complain of its threads.
  const pid_t child = _Fork();
  if (child < 0) return cannot_start(errno);
  if (child == 0) {
    AttachToParent(parent);
    BecomeTool(files, invocation, start_error, arguments.data(), variables.data());
  }
  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) return cannot_start(errno);
  }

  FOLDRY_ASSIGN_OR_RETURN(const std::string exec_error, ReadFrom(start_error, 1));
  if (!exec_error.empty()) return cannot_start(static_cast<uint8_t>(exec_error[0]));
  ToolRun run{.exit_status = WEXITSTATUS(status)};
  FOLDRY_ASSIGN_OR_RETURN(run.standard_output, ReadFrom(files[kStdout], kMostDiagnosticBytes));
  FOLDRY_ASSIGN_OR_RETURN(run.standard_error, ReadFrom(files[kStderr], kMostDiagnosticBytes));
  FOLDRY_RETURN_IF_ERROR(CheckNotKilled(invocation.program, status, run.standard_error));
  // From 126 up it is a loader or a wrapping shell that speaks, of this run and not of the input.
  if (run.exit_status >= 126 && run.exit_status < 255) {
    return absl::InternalError(absl::StrCat(invocation.program, " did not run to its end (status ",
                                            run.exit_status,
                                            "): ", run.standard_error.substr(0, 1000)));
  }
  FOLDRY_ASSIGN_OR_RETURN(std::string module,
                          ReadFrom(files[kOutput], std::numeric_limits<size_t>::max()));
  if (!module.empty()) run.module = std::move(module);
  return run;
}

void AttachToParent(pid_t parent) {
  // posix_spawn cannot ask for this.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);
  // A tool that ignored this signal might cut its output short, and still report success.
  std::signal(SIGXFSZ, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
}

absl::Status CheckNotKilled(absl::string_view program, int wait_status,
                            absl::string_view messages) {
  if (!WIFSIGNALED(wait_status)) return absl::OkStatus();
  return absl::InternalError(absl::StrCat(program, " was ended by signal ", WTERMSIG(wait_status),
                                          messages.empty() ? "" : ": ", messages.substr(0, 1000)));
}

bool IsVerdict(int exit_status, absl::string_view output, absl::string_view errors) {
  if (exit_status == 0) return true;
  const std::string text = absl::AsciiStrToLower(absl::StrCat(output, "\n", errors));
  for (const char* sign : {"alloc",
                           "out of memory",
                           "memory exhausted",
                           "not enough memory",
                           "no space",
                           "disk full",
                           "quota",
                           "file too large",
                           "killed",
                           "too many open",
                           "input/output",
                           "i/o error",
                           "temporar",
                           "timed out",
                           "could not write",
                           "cannot write",
                           "could not open",
                           "write error",
                           "error writing",
                           "error while loading"}) {
    if (absl::StrContains(text, sign)) return false;
  }
  return absl::StrContains(text, "error");
}

}  // namespace foldry::tools
