#include "service/jobs/toolbox.h"

#include <unistd.h>

#include <filesystem>
#include <utility>

#include "core/base/status.h"
#include "service/base/paths.h"
#include "service/tools/spirv_tools.h"

namespace foldry::jobs {

Toolbox::Toolbox(ToolSettings settings, std::shared_ptr<cache::Store> memo)
    : settings_(std::move(settings)), memo_(std::move(memo)) {}

std::string Toolbox::Given(const tools::ToolInfo& info) const {
  const auto found = settings_.paths.find(info.name);
  return found == settings_.paths.end() ? "" : found->second;
}

absl::Status Toolbox::CheckGiven() {
  for (const tools::ToolInfo* info : tools::AllTools()) {
    if (info == &tools::kCCompiler || Given(*info).empty()) continue;
    FOLDRY_RETURN_IF_ERROR(Current(*info).status());
  }
  return absl::OkStatus();
}

absl::StatusOr<JobTools> Toolbox::For(const Task& task) {
  JobTools tools;
  for (const tools::ToolInfo* info : task.tools) {
    const bool builds_library = info == &tools::kCCompiler;
    if ((builds_library || info->adapter != nullptr) && !settings_.confinement.ok()) {
      return absl::FailedPreconditionError(absl::StrCat(
          "the server's ", info->name, " may not run: ", settings_.confinement.message()));
    }
    FOLDRY_ASSIGN_OR_RETURN(tools.emplace_back(), Current(*info));
    if (info->adapter != nullptr) FOLDRY_RETURN_IF_ERROR(CheckCompiler(task, *tools.back()));
    if (builds_library) {
      FOLDRY_RETURN_IF_ERROR(tools::CRecipe::Parse(tools.back()->recipe)
                                 .Check(task.platform->target, task.platform->cpu_level));
    }
  }
  return tools;
}

absl::Status Toolbox::CheckCompiler(const Task& task, const tools::Snapshot& tool) {
  const auto refuse = [&](const auto&... pieces) {
    return absl::FailedPreconditionError(absl::StrCat("the server's ", tool.info->name, pieces...));
  };
  if (tool.is_script) {
    return refuse(" is a script, whose hash says nothing of what it runs; give ", tool.info->flag,
                  " the real program");
  }
  if (!task.tool_digest.empty() && task.tool_digest != AsBytes(tool.digest)) {
    return refuse(" is another build than the client's, or has other libraries; install the same ",
                  "on both, or ask for the server's with --server-tools");
  }
  std::error_code error;
  if (!task.tool_path.empty() &&
      task.tool_path != std::filesystem::canonical(tool.files[0], error)) {
    return refuse(" is in another folder than the client's, and the output would name it; install ",
                  "both in one place, or ask for the server's with --server-tools");
  }
  return absl::OkStatus();
}

// The program's path, and any arguments that it was given with.
absl::StatusOr<tools::Command> Toolbox::CommandOf(const tools::ToolInfo& info) const {
  const auto find = [&](absl::string_view name) {
    return tools::FindProgram(info, name, settings_.environment);
  };
  std::string given = Given(info);
  if (given.empty() && info.beside != nullptr) {
    given = absl::StrCat(FolderPart(Given(*info.beside)), info.name);
    if (access(given.c_str(), X_OK) != 0) given.clear();
  }
  if (&info == &tools::kCCompiler) {
    if (given.empty()) given = std::string(settings_.environment.Get("CC"));
    for (const char* name : {"cc", "gcc", "clang"}) {
      if (given.empty() && !find(name).empty()) given = name;
    }
  }
  tools::Command command = {given};
  if (&info == &tools::kCCompiler && find(given).empty()) {
    FOLDRY_ASSIGN_OR_RETURN(command, tools::SplitArguments(given));
    if (command.empty()) command.emplace_back();
  }
  std::string path = find(command.front());
  if (path.empty()) return absl::NotFoundError(tools::NoProgramText(info, command.front()));
  command.front() = std::move(path);
  return command;
}

absl::StatusOr<std::shared_ptr<const tools::Snapshot>> Toolbox::Current(
    const tools::ToolInfo& info) {
  const auto unusable = [&](absl::string_view cause) {
    return absl::FailedPreconditionError(
        absl::StrCat("cannot use ", info.name, " (", cause, "); install it where the ",
                     "workers run, or name it there with ", info.flag));
  };
  std::unique_lock lock(mutex_);
  auto tool = found_.find(&info);
  if (tool == found_.end()) {
    const absl::StatusOr<tools::Command> command = CommandOf(info);
    if (!command.ok()) return unusable(command.status().message());
    const tools::Command arguments(command->begin() + 1, command->end());
    tool =
        found_.try_emplace(&info, info, command->front(), settings_.environment, memo_, arguments)
            .first;
  }
  lock.unlock();
  auto snapshot = tool->second.Current();
  if (!snapshot.ok()) return unusable(snapshot.status().message());
  return snapshot;
}

}  // namespace foldry::jobs
