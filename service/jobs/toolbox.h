// The operator's outside programs.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "service/cache/store.h"
#include "service/jobs/task.h"
#include "service/tools/c_recipe.h"
#include "service/tools/tool.h"

namespace foldry::jobs {

// The tools as a job's key names them, in the order of Task::tools.
using JobTools = std::vector<std::shared_ptr<const tools::Snapshot>>;

struct ToolSettings {
  // By the tool's name. One that is not here, or is empty, is looked for on PATH.
  std::map<std::string, std::string> paths;
  Environment environment = Environment::Own();
  // If it is an error, it is why no compiler may run.
  absl::Status confinement;
};

// Looks for a tool when a job first needs it. Thread-safe.
class Toolbox {
 public:
  Toolbox(ToolSettings settings, std::shared_ptr<cache::Store> memo);

  // Fails if a tool that was given by its path cannot be used. The C compiler is left for its
  // first job: it is slow to hash, and its variable may be meant for Python.
  absl::Status CheckGiven();

  // FAILED_PRECONDITION if the task needs a tool that is missing, or another build of one.
  absl::StatusOr<JobTools> For(const Task& task);

  absl::StatusOr<std::shared_ptr<const tools::Snapshot>> Current(const tools::ToolInfo& info);

 private:
  std::string Given(const tools::ToolInfo& info) const;
  absl::StatusOr<tools::Command> CommandOf(const tools::ToolInfo& info) const;
  static absl::Status CheckCompiler(const Task& task, const tools::Snapshot& tool);

  const ToolSettings settings_;
  const std::shared_ptr<cache::Store> memo_;
  std::mutex mutex_;
  std::map<const tools::ToolInfo*, tools::Tool> found_;
};

}  // namespace foldry::jobs
