#include "service/worker/resident.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "service/base/fields.h"
#include "service/base/socket.h"
#include "service/sandbox/filter.h"
#include "service/sandbox/landlock.h"
#include "service/tools/process.h"
#include "service/worker/heap.h"
#include "service/worker/shaderc.h"

namespace foldry::worker {
namespace {

// A resident that has once used more memory than this is replaced.
constexpr int64_t kMostResidentKibibytes = 384 << 10;

// A request is the task and then each file's bytes. A reply is whether the resident has grown too
// large and then, unless the compile failed, the tool's output and the artifact.

std::string AnswerRequest(absl::string_view request) {
  FieldReader reader(request);
  v1::ToolTask task;
  task.ParseFromString(reader.Text());
  sandbox::ToolJob job{task};
  for (int i = 0; i < task.files_size(); ++i) job.contents.push_back(reader.View());
  const auto result = shaderc::Compile(*tools::FindTool(shaderc::kTool)->adapter, job);
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  FieldWriter reply;
  reply.Number(usage.ru_maxrss > kMostResidentKibibytes ? 1 : 0);
  if (result) reply.Text(result->tool.SerializeAsString()).Text(result->artifact);
  return reply.Finish();
}

}  // namespace

int ServeAsResident() {
  prctl(PR_SET_NAME, "foldry-resident");
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  KeepHeapForReuse();
  if (!shaderc::Load()) return 1;
  const bool can_confine = sandbox::CheckKernel().ok();
  const bool has_no_files = sandbox::KeepOnly({});
  if (const bool is_filtered = sandbox::FilterForLibrary();
      can_confine && !(has_no_files && is_filtered)) {
    return 1;
  }
  const auto wait = [](short events) { return AwaitSocket(STDIN_FILENO, events); };
  while (const std::optional<std::string> request = ReceiveMessage(STDIN_FILENO, wait)) {
    if (!SendMessage(STDIN_FILENO, AnswerRequest(*request), wait)) break;
  }
  _exit(0);
}

bool Resident::Start(const tools::Snapshot& tool) {
  std::array<int, 2> pair{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair.data()) != 0) return false;
  socket_ = UniqueFd(pair[0]);
  const UniqueFd theirs(pair[1]);
  const std::vector<std::string> words = {"foldry-worker", kResidentArgument};
  // The loader takes these very files wherever one of their names is needed.
  const std::vector<std::string> variables = {
      absl::StrCat("LD_PRELOAD=", absl::StrJoin(tool.files.begin() + 1, tool.files.end(), ":"))};
  const pid_t parent = getpid();
  pid_ = fork();
  if (pid_ == 0) {
    tools::AttachToParent(parent);
    const int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    dup2(theirs.get(), STDIN_FILENO);
    dup2(nowhere, STDOUT_FILENO);
    dup2(nowhere, STDERR_FILENO);
    close_range(STDERR_FILENO + 1, ~0U, 0);
    execve("/proc/self/exe", ExecList(words).data(), ExecList(variables).data());
    _exit(1);
  }
  pid_ = std::max(pid_, 0);
  return pid_ != 0;
}

void Resident::Stop() {
  if (pid_ == 0) return;
  kill(pid_, SIGKILL);
  while (waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) {
  }
  pid_ = 0;
}

std::optional<sandbox::ToolResult> Resident::Compile(const tools::Snapshot& tool,
                                                     const sandbox::ToolJob& job) {
  if (pid_ == 0 && !Start(tool)) return std::nullopt;
  FieldWriter request;
  request.Text(job.task.SerializeAsString());
  for (const absl::string_view bytes : job.contents) request.Text(bytes);
  const auto wait = [&](short events) { return AwaitSocket(socket_.get(), events); };
  std::optional<std::string> reply;
  if (SendMessage(socket_.get(), request.Finish(), wait))
    reply = ReceiveMessage(socket_.get(), wait);
  if (!reply) {
    Stop();
    return std::nullopt;
  }
  FieldReader reader(*reply);
  if (reader.Number() != 0) Stop();
  sandbox::ToolResult result;
  const bool parses = result.tool.ParseFromString(reader.Text());
  result.artifact = reader.Text();
  return parses && reader.ok() ? std::optional(std::move(result)) : std::nullopt;
}

}  // namespace foldry::worker
