#include "service/sandbox/supervised_run.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "core/base/status.h"
#include "service/base/environment.h"
#include "service/sandbox/filter.h"
#include "service/sandbox/landlock.h"
#include "service/sandbox/supervisor.h"
#include "service/tools/process.h"

namespace foldry::sandbox {
namespace {

// The loader's status for a program that it cannot start, which the child uses too.
constexpr int kCannotStart = 127;

// One byte, with a descriptor.
class DescriptorMessage {
 public:
  DescriptorMessage() = default;
  DescriptorMessage(const DescriptorMessage&) = delete;
  DescriptorMessage& operator=(const DescriptorMessage&) = delete;

  bool Send(int socket, int fd) {
    cmsghdr* const header = CMSG_FIRSTHDR(&message_);
    *header = {.cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    std::memcpy(CMSG_DATA(header), &fd, sizeof fd);
    return sendmsg(socket, &message_, 0) == 1;
  }

  UniqueFd Receive(int socket) {
    int fd = -1;
    if (recvmsg(socket, &message_, MSG_CMSG_CLOEXEC) == 1 && message_.msg_controllen > 0) {
      std::memcpy(&fd, CMSG_DATA(CMSG_FIRSTHDR(&message_)), sizeof fd);
    }
    return UniqueFd(fd);
  }

 private:
  char byte_ = 0;
  iovec data_{&byte_, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control_{};
  msghdr message_{.msg_iov = &data_,
                  .msg_iovlen = 1,
                  .msg_control = control_.data(),
                  .msg_controllen = control_.size()};
};

[[noreturn]] void BecomeCompiler(const tools::Snapshot& tool, const v1::ToolTask& task,
                                 const std::array<UniqueFd, 3>& streams, int handover) {
  std::vector<std::string> words = {task.program_name().empty() ? task.tool()
                                                                : task.program_name()};
  words.insert(words.end(), task.arguments().begin(), task.arguments().end());
  for (int fd = 0; fd < std::ssize(streams); ++fd) dup2(streams[fd].get(), fd);
  close_range(streams.size(), ~0U, CLOSE_RANGE_CLOEXEC);
  LimitFiles();
  if (chdir("/") != 0 || (CheckKernel().ok() && !KeepOnly(OwnFiles(tool)))) _exit(kCannotStart);
  const UniqueFd listener = FilterForSupervisor(handover);
  if (listener.valid() && DescriptorMessage().Send(handover, listener.get())) {
    execve(tool.files[0].c_str(), ExecList(words).data(), ExecList(tool.variables).data());
  }
  _exit(kCannotStart);
}

absl::Status SuperviseToEnd(Supervisor& supervisor, pid_t child, const UniqueFd& listener) {
  const UniqueFd process(static_cast<int>(syscall(SYS_pidfd_open, child, 0)));
  if (!listener.valid() || !process.valid()) {
    return absl::AbortedError(
        "this kernel or container does not let a worker supervise a compiler");
  }
  std::array<pollfd, 2> events = {{{listener.get(), POLLIN}, {process.get(), POLLIN}}};
  while (events[1].revents == 0) {
    if (poll(events.data(), events.size(), -1) < 0) continue;
    if ((events[0].revents & POLLIN) != 0) FOLDRY_RETURN_IF_ERROR(supervisor.AnswerNext(listener));
    // The filter goes a moment before its process does.
    if ((events[0].revents & POLLHUP) != 0) events[0].fd = -1;
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<ToolResult> RunSupervised(const tools::Snapshot& tool, const ToolJob& job) {
  const auto cannot_start = [&] {
    return absl::UnavailableError(absl::StrCat("cannot run ", tool.files[0], ": ", ErrnoText()));
  };
  const std::array<UniqueFd, 3> streams = {MemoryFile(job.standard_input), MemoryFile(),
                                           MemoryFile()};
  std::array<int, 2> pair{};
  if (!streams[0].valid() || !streams[1].valid() || !streams[2].valid() ||
      socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair.data()) != 0) {
    return cannot_start();
  }
  const UniqueFd ours(pair[0]);
  UniqueFd theirs(pair[1]);
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) return cannot_start();
  if (child == 0) {
    tools::AttachToParent(parent);
    BecomeCompiler(tool, job.task, streams, theirs.get());
  }
  theirs = UniqueFd();

  Supervisor supervisor(tool, job, {&streams[1], &streams[2]});
  const UniqueFd listener = DescriptorMessage().Receive(ours.get());
  const absl::Status supervised = SuperviseToEnd(supervisor, child, listener);
  if (!supervised.ok()) kill(child, SIGKILL);
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  FOLDRY_RETURN_IF_ERROR(supervised);
  FOLDRY_ASSIGN_OR_RETURN(ToolResult result, supervisor.Finish());
  const std::string& errors = result.tool.standard_error();
  FOLDRY_RETURN_IF_ERROR(tools::CheckNotKilled(tool.info->name, status, errors));
  if (WEXITSTATUS(status) == kCannotStart) {
    return absl::AbortedError(
        absl::StrCat(tool.info->name, " does not start when confined: ", errors.substr(0, 1000)));
  }
  result.tool.set_exit_code(WEXITSTATUS(status));
  return result;
}

}  // namespace foldry::sandbox
