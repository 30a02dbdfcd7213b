#include "tests/support/vulkan.h"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <memory>

#include "core/base/status.h"
#include "tests/support/process.h"
#include "tests/support/wire.h"

namespace foldry::test {
namespace {

struct RunnerProcess {
  ~RunnerProcess() {
    if (socket != nullptr) std::fclose(socket);
    if (pid > 0) waitpid(pid, nullptr, 0);
  }

  std::FILE* socket = nullptr;
  pid_t pid = 0;
};

absl::StatusOr<std::unique_ptr<RunnerProcess>> StartRunner() {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
    return absl::InternalError("no socket for the Vulkan runner");
  }
  auto runner = std::make_unique<RunnerProcess>();
  runner->socket = fdopen(ends[0], "r");
  absl::StatusOr<pid_t> pid = Spawn({FOLDRY_VULKAN_RUNNER}, ends[1], ends[1], STDERR_FILENO);
  close(ends[1]);
  FOLDRY_ASSIGN_OR_RETURN(runner->pid, pid);
  return runner;
}

void PutDispatch(std::string& message, const Dispatch& dispatch) {
  Put(message, dispatch.module);
  Put(message, dispatch.entry);
  Put(message, dispatch.bindings.size());
  for (const Binding& binding : dispatch.bindings) {
    for (uint32_t number : {binding.set, binding.binding, binding.buffer}) Put(message, number);
    Put(message, binding.uniform);
  }
  Put(message, dispatch.push_constants);
  Put(message, dispatch.spec.size());
  for (const auto& [id, bytes] : dispatch.spec) {
    Put(message, id);
    Put(message, bytes);
  }
  for (uint32_t count : dispatch.groups) Put(message, count);
}

}  // namespace

absl::StatusOr<std::vector<std::string>> RunOnVulkan(const std::vector<std::string>& buffers,
                                                     const std::vector<Dispatch>& dispatches) {
  thread_local std::unique_ptr<RunnerProcess> runner;
  if (runner == nullptr) {
    FOLDRY_ASSIGN_OR_RETURN(runner, StartRunner());
  }
  std::string request;
  Put(request, buffers);
  Put(request, dispatches.size());
  for (const Dispatch& dispatch : dispatches) PutDispatch(request, dispatch);
  for (const size_t no_images_draws_or_addresses : {0, 0, 0})
    Put(request, no_images_draws_or_addresses);

  // A blocking send is whole unless the runner is gone, which the reply then shows.
  send(fileno(runner->socket), request.data(), request.size(), MSG_NOSIGNAL);
  const std::string error = GetBytes(runner->socket);
  std::vector<std::string> results = GetList(runner->socket);
  if (std::feof(runner->socket) || std::ferror(runner->socket)) {
    runner.reset();
    return absl::InternalError("the Vulkan driver crashed or hung");
  }
  if (!error.empty()) return absl::InternalError(error);
  return results;
}

}  // namespace foldry::test
