#include "tests/support/process.h"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <fstream>
#include <sstream>

#include "absl/strings/str_cat.h"
#include "core/base/status.h"

namespace foldry::test {
namespace {

// Unlike a pipe, it never fills, so nothing has to read while the program runs.
class MemoryFile {
 public:
  MemoryFile() = default;
  MemoryFile(const MemoryFile&) = delete;
  ~MemoryFile() { close(descriptor_); }

  int descriptor() const { return descriptor_; }
  absl::StatusOr<std::string> Read() const {
    return ReadFile(absl::StrCat("/proc/self/fd/", descriptor_));
  }

 private:
  int descriptor_ = memfd_create("stream", MFD_CLOEXEC);
};

}  // namespace

absl::StatusOr<pid_t> Spawn(const std::vector<std::string>& command, int input, int output,
                            int errors) {
  std::vector<char*> arguments(command.size() + 1);
  for (size_t i = 0; i < command.size(); ++i) arguments[i] = const_cast<char*>(command[i].c_str());
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
  pid_t pid = 0;
  const int error = posix_spawnp(&pid, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error == 0) return pid;
  return absl::NotFoundError(absl::StrCat("cannot run ", command[0], ": ", std::strerror(error),
                                          "; ./dev test installs and builds what tests need"));
}

absl::StatusOr<std::string> RunProgram(const std::vector<std::string>& command,
                                       absl::string_view input) {
  const MemoryFile in, out, errors;
  if (pwrite(in.descriptor(), input.data(), input.size(), 0) < std::ssize(input)) {
    return absl::InternalError(absl::StrCat("cannot hold the input of ", command[0]));
  }
  FOLDRY_ASSIGN_OR_RETURN(const pid_t pid,
                          Spawn(command, in.descriptor(), out.descriptor(), errors.descriptor()));
  int status = 0;
  if (waitpid(pid, &status, 0) == pid && status == 0) return out.Read();
  return Invalid(command[0], " failed: ", errors.Read().value_or(""), out.Read().value_or(""));
}

absl::StatusOr<std::string> ReadFile(const std::string& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) return absl::NotFoundError(absl::StrCat("cannot read ", path));
  std::ostringstream bytes;
  bytes << file.rdbuf();
  return std::move(bytes).str();
}

}  // namespace foldry::test
