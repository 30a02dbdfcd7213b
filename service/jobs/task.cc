#include "service/jobs/task.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/base/status.h"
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
         v1::Abi_IsValid(job.options().abi());
}

void Normalize(v1::Options& options) {
  if (options.emit() == v1::EMIT_SPIRV) options.clear_emit();
  if (options.abi() == v1::ABI_HALIDE) options.clear_abi();
  auto& kept = *options.mutable_keep_spec();
  std::sort(kept.begin(), kept.end());
  kept.erase(std::unique(kept.begin(), kept.end()), kept.end());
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
    task->is_spirv_opt = true;
    FOLDRY_RETURN_IF_ERROR(VetArguments(job.spirv_opt().arguments()));
  } else if (!job.has_inspect()) {
    v1::Options& options = *job.mutable_options();
    Normalize(options);
    task->validates = options.validate();
    if (!options.then().empty()) {
      if (options.emit() != v1::EMIT_UNSPECIFIED) {
        return Invalid("--then runs spirv-opt, which needs --emit spirv");
      }
      FOLDRY_RETURN_IF_ERROR(VetArguments(options.then()));
      v1::Job then;
      then.mutable_options()->set_validate(options.validate());
      then.mutable_options()->mutable_then()->Swap(options.mutable_then());
      task->then = wire::SerializeInOrder(then);
    }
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
