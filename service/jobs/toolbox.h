// The operator's spirv-opt and spirv-val.
#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "absl/status/statusor.h"
#include "service/cache/store.h"
#include "service/jobs/task.h"
#include "service/tools/tool.h"

namespace foldry::jobs {

// The tools as a job's key names them. One that the job does not need is null.
struct JobTools {
  std::shared_ptr<const tools::Snapshot> spirv_opt;
  std::shared_ptr<const tools::Snapshot> spirv_val;
};

// Looks for a tool when a job first needs it. Thread-safe.
class Toolbox {
 public:
  // An empty path looks on PATH; spirv-val is first looked for beside a given spirv-opt.
  Toolbox(std::string spirv_opt, std::string spirv_val, std::shared_ptr<cache::Store> memo);

  // Fails if a tool that was given by its path cannot be used.
  absl::Status CheckGiven();

  // FAILED_PRECONDITION if the task needs a tool that is missing.
  absl::StatusOr<JobTools> For(const Task& task);

 private:
  struct Entry {
    const char* name;
    std::string given;
    std::unique_ptr<tools::Tool> tool;
  };

  absl::StatusOr<std::shared_ptr<const tools::Snapshot>> Current(Entry& entry);

  const std::shared_ptr<cache::Store> memo_;
  std::mutex mutex_;
  Entry spirv_opt_;
  Entry spirv_val_;
};

}  // namespace foldry::jobs
