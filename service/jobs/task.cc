#include "service/jobs/task.h"

#include <algorithm>
#include <climits>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "core/base/status.h"
#include "service/base/paths.h"
#include "service/base/wire.h"
#include "service/tools/spirv_tools.h"

namespace foldry::jobs {
namespace {

constexpr size_t kMaxNamespaceBytes = 256;

absl::Status VetArguments(const google::protobuf::RepeatedPtrField<std::string>& arguments) {
  return tools::VetSpirvOptArguments(std::vector<std::string>(arguments.begin(), arguments.end()));
}

bool IsAllKnown(v1::Job& job) {
  const size_t size = job.ByteSizeLong();
  job.DiscardUnknownFields();
  return job.ByteSizeLong() == size && v1::Emit_IsValid(job.options().emit()) &&
         v1::Abi_IsValid(job.options().abi()) && v1::Optimize_IsValid(job.options().optimize());
}

void Normalize(v1::Options& options) {
  if (options.emit() == v1::EMIT_SPIRV) options.clear_emit();
  if (options.abi() == v1::ABI_HALIDE) options.clear_abi();
  auto& kept = *options.mutable_keep_spec();
  std::sort(kept.begin(), kept.end());
  kept.erase(std::unique(kept.begin(), kept.end()), kept.end());
}

absl::Status TakePlatform(v1::Options& options, Task& task) {
  if (options.emit() != v1::EMIT_SHARED_LIBRARY) {
    if (options.target().empty() && options.cpu_level().empty()) return absl::OkStatus();
    return Invalid("--target and --cpu-level apply only to --emit shared-library; leave them out");
  }
  FOLDRY_ASSIGN_OR_RETURN(task.platform,
                          tools::FindPlatform(options.target(), options.cpu_level()));
  options.set_cpu_level(std::string(task.platform->cpu_level));
  task.tools.push_back(&tools::kCCompiler);
  return absl::OkStatus();
}

absl::Status TakeOptions(v1::Options& options, Task& task) {
  Normalize(options);
  FOLDRY_RETURN_IF_ERROR(tools::CheckTarget(options));
  FOLDRY_RETURN_IF_ERROR(TakePlatform(options, task));
  if (options.validate()) task.tools.push_back(&tools::kSpirvVal);
  if (options.then().empty()) return absl::OkStatus();
  if (options.emit() != v1::EMIT_UNSPECIFIED) {
    return Invalid("--then runs spirv-opt, which needs --emit spirv");
  }
  task.tools.push_back(&tools::kSpirvOpt);
  v1::Job then;
  v1::Options& second = *then.mutable_options();
  for (std::string& word : tools::ThenArguments(options)) second.add_then(std::move(word));
  FOLDRY_RETURN_IF_ERROR(VetArguments(second.then()));
  if (options.validate()) {
    second.set_validate(true);
    tools::CopyTarget(options, second);
  }
  task.then = wire::SerializeInOrder(then);
  options.clear_then();
  return absl::OkStatus();
}

absl::Status TakeToolTask(v1::ToolTask& given, Task& task) {
  const tools::ToolInfo* tool = tools::FindTool(given.tool());
  if (tool == nullptr || tool->adapter == nullptr) {
    return absl::UnimplementedError(absl::StrCat("this server knows no compiler named '",
                                                 absl::CHexEscape(given.tool().substr(0, 100)),
                                                 "'"));
  }
  if (given.files_size() > kMaxToolFiles) {
    return absl::OutOfRangeError(
        absl::StrCat("the job has more than the limit of ", kMaxToolFiles, " files"));
  }
  const auto is_path = [](const std::string& text) {
    return text.size() < PATH_MAX && !absl::StrContains(text, '\0');
  };
  for (const v1::ToolFile& file : given.files()) {
    const std::optional<Digest> digest = DigestFromBytes(file.digest());
    if (!digest || file.path().empty() || !is_path(file.path()) || !is_path(file.real_path())) {
      return Invalid("each file needs a path, and the 32 bytes of its SHA-256");
    }
    task.files.push_back(*digest);
  }
  for (const std::string& argument : given.arguments()) {
    if (absl::StrContains(argument, '\0')) return Invalid("an argument holds a zero byte");
  }
  const std::string& folder = given.working_directory();
  if (!folder.empty() && (!IsAbsolute(folder) || !is_path(folder))) {
    return Invalid("working_directory must be an absolute path");
  }
  task.is_tool_run = true;
  task.tools = {tool};
  task.tool_path = given.tool_path();
  // The key has the server's own hash of the tool, so clients with and without it share results.
  task.tool_digest = std::move(*given.mutable_tool_digest());
  given.clear_tool_digest();
  given.set_tool(tool->name);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Task>> Task::From(v1::Job job) {
  if (!IsAllKnown(job)) {
    return absl::UnimplementedError(
        "the job has an option that this server does not know; upgrade the server");
  }
  if (job.cache_namespace().size() > kMaxNamespaceBytes) {
    return Invalid("the namespace is longer than the limit of ", kMaxNamespaceBytes, " bytes");
  }
  auto task = std::make_shared<Task>();
  task->cache_namespace = job.cache_namespace();
  task->no_cache = job.no_cache();
  job.clear_id();
  job.clear_input();
  job.clear_source_size();
  job.clear_cache_namespace();
  job.clear_no_cache();

  if (job.has_spirv_opt()) {
    task->is_tool_run = true;
    task->tools = {&tools::kSpirvOpt};
    FOLDRY_RETURN_IF_ERROR(VetArguments(job.spirv_opt().arguments()));
  } else if (job.has_tool()) {
    FOLDRY_RETURN_IF_ERROR(TakeToolTask(*job.mutable_tool(), *task));
  } else if (!job.has_inspect()) {
    FOLDRY_RETURN_IF_ERROR(TakeOptions(*job.mutable_options(), *task));
  }
  task->canonical = wire::SerializeInOrder(job);
  task->digest = Hasher()
                     .AddField(task->canonical)
                     .AddField(task->then)
                     .AddField(task->cache_namespace)
                     .Finish();
  return task;
}

}  // namespace foldry::jobs
