#include "service/jobs/toolbox.h"

#include <unistd.h>

#include <utility>

#include "core/base/status.h"

namespace foldry::jobs {

Toolbox::Toolbox(std::string spirv_opt, std::string spirv_val, std::shared_ptr<cache::Store> memo)
    : memo_(std::move(memo)),
      spirv_opt_{"spirv-opt", std::move(spirv_opt)},
      spirv_val_{"spirv-val", std::move(spirv_val)} {}

absl::Status Toolbox::CheckGiven() {
  for (Entry* entry : {&spirv_opt_, &spirv_val_}) {
    if (!entry->given.empty()) FOLDRY_RETURN_IF_ERROR(Current(*entry).status());
  }
  return absl::OkStatus();
}

absl::StatusOr<JobTools> Toolbox::For(const Task& task) {
  JobTools tools;
  if (task.is_spirv_opt || !task.then.empty()) {
    FOLDRY_ASSIGN_OR_RETURN(tools.spirv_opt, Current(spirv_opt_));
  }
  if (task.validates) {
    FOLDRY_ASSIGN_OR_RETURN(tools.spirv_val, Current(spirv_val_));
  }
  return tools;
}

absl::StatusOr<std::shared_ptr<const tools::Snapshot>> Toolbox::Current(Entry& entry) {
  const auto unusable = [&](const absl::Status& cause) {
    return absl::FailedPreconditionError(
        absl::StrCat("cannot use ", entry.name, " (", cause.message(), "); install it where the ",
                     "workers run, or name it there with --", entry.name));
  };
  const std::lock_guard lock(mutex_);
  if (entry.tool == nullptr) {
    std::string program = entry.given;
    if (program.empty()) {
      const std::string& opt = spirv_opt_.given;
      program = opt.substr(0, opt.rfind('/') + 1) + entry.name;
      if (access(program.c_str(), X_OK) != 0) program = entry.name;
    }
    auto found = tools::Tool::Find(program, memo_);
    if (!found.ok()) return unusable(found.status());
    entry.tool = *std::move(found);
  }
  auto snapshot = entry.tool->Current();
  if (!snapshot.ok()) return unusable(snapshot.status());
  return snapshot;
}

}  // namespace foldry::jobs
