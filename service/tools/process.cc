#include "service/tools/process.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <limits>
#include <system_error>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "core/base/status.h"

namespace foldry::tools {
namespace {

constexpr size_t kMostDiagnosticBytes = size_t{1} << 20;

// By the descriptor that each becomes in the child.
enum Stream : uint8_t { kStdin, kStdout, kStderr, kInput, kOutput, kFirstExtra };

class MemoryFile {
 public:
  MemoryFile() {
    const int first = memfd_create("foldry", MFD_CLOEXEC);
    // Above the child's descriptors, so that arranging those overwrites none of these.
    descriptor_ = fcntl(first, F_DUPFD_CLOEXEC, int{kFirstExtra + kMostExtraFiles});
    if (first >= 0) close(first);
  }
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile() {
    if (descriptor_ >= 0) close(descriptor_);
  }

  int descriptor() const { return descriptor_; }

  bool Append(absl::string_view bytes) const {
    while (!bytes.empty()) {
      const ssize_t written = write(descriptor_, bytes.data(), bytes.size());
      if (written <= 0) return false;
      bytes.remove_prefix(written);
    }
    return true;
  }

  absl::StatusOr<std::string> Read(size_t most) const {
    struct stat status {};
    if (fstat(descriptor_, &status) == 0) {
      std::string bytes(std::min<size_t>(status.st_size, most), '\0');
      if (pread(descriptor_, bytes.data(), bytes.size(), 0) == std::ssize(bytes)) return bytes;
    }
    return absl::InternalError("cannot read what the tool wrote");
  }

 private:
  int descriptor_;
};

std::vector<char*> Pointers(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

// The tool runs in another folder than ours.
std::string AbsoluteFolders(absl::string_view search_path) {
  return absl::StrJoin(absl::StrSplit(search_path, ':', absl::SkipEmpty()), ":",
                       [](std::string* joined, absl::string_view folder) {
                         std::error_code error;
                         *joined += std::filesystem::absolute(std::string{folder}, error);
                       });
}

// Between fork and exec, so it makes only system calls.
[[noreturn]] void BecomeTool(pid_t parent, const std::vector<MemoryFile>& files,
                             const MemoryFile& start_error, char* const* arguments,
                             char* const* environment) {
  // posix_spawn cannot ask for this.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  int next = 0;
  for (const MemoryFile& file : files) dup2(file.descriptor(), next++);
  close_range(next, ~0U, CLOSE_RANGE_CLOEXEC);
  // A relative name finds only its own descriptors there, and can make no file.
  if (chdir("/proc/self/fd") == 0) execve(arguments[0], arguments, environment);
  const char error = static_cast<char>(errno);
  start_error.Append({&error, 1});
  _exit(1);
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
  const std::vector<MemoryFile> files(kFirstExtra + invocation.extra_files.size());
  const MemoryFile start_error;
  if (start_error.descriptor() < 0) return cannot_start(EMFILE);
  for (const MemoryFile& file : files) {
    if (file.descriptor() < 0) return cannot_start(EMFILE);
  }
  if (!files[kInput].Append(invocation.input)) return cannot_start(errno);
  for (size_t i = 0; i < invocation.extra_files.size(); ++i) {
    if (!files[kFirstExtra + i].Append(invocation.extra_files[i])) return cannot_start(errno);
  }

  invocation.arguments.insert(invocation.arguments.begin(), invocation.program);
  invocation.environment.push_back(absl::StrCat(kInsideToolVariable, "=1"));
  for (const char* name : {"PATH", "LD_LIBRARY_PATH"}) {
    if (const char* value = std::getenv(name)) {
      invocation.environment.push_back(absl::StrCat(name, "=", AbsoluteFolders(value)));
    }
  }
  const std::vector<char*> arguments = Pointers(invocation.arguments);
  const std::vector<char*> environment = Pointers(invocation.environment);

  const pid_t parent = getpid();
  // Unlike fork, it runs no library's handlers: gRPC's would complain of its threads.
  const pid_t child = _Fork();
  if (child < 0) return cannot_start(errno);
  if (child == 0) BecomeTool(parent, files, start_error, arguments.data(), environment.data());
  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) return cannot_start(errno);
  }

  FOLDRY_ASSIGN_OR_RETURN(const std::string exec_error, start_error.Read(1));
  if (!exec_error.empty()) return cannot_start(static_cast<uint8_t>(exec_error[0]));
  ToolRun run{.exit_status = WEXITSTATUS(status)};
  FOLDRY_ASSIGN_OR_RETURN(run.standard_output, files[kStdout].Read(kMostDiagnosticBytes));
  FOLDRY_ASSIGN_OR_RETURN(run.standard_error, files[kStderr].Read(kMostDiagnosticBytes));
  const std::string last_words = run.standard_error.substr(0, 1000);
  if (WIFSIGNALED(status)) {
    return absl::InternalError(absl::StrCat(invocation.program, " was ended by signal ",
                                            WTERMSIG(status), last_words.empty() ? "" : ": ",
                                            last_words));
  }
  // From 126 up it is a loader or a wrapping shell that speaks, of this run and not of the input.
  if (run.exit_status >= 126) {
    return absl::InternalError(absl::StrCat(invocation.program, " did not run to its end (status ",
                                            run.exit_status, "): ", last_words));
  }
  FOLDRY_ASSIGN_OR_RETURN(std::string module,
                          files[kOutput].Read(std::numeric_limits<size_t>::max()));
  if (!module.empty()) run.module = std::move(module);
  return run;
}

}  // namespace foldry::tools
