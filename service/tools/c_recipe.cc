#include "service/tools/c_recipe.h"

#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "core/base/status.h"
#include "service/base/fields.h"

namespace foldry::tools {
namespace {

absl::StatusOr<std::string> RunCommand(const Command& command, absl::string_view input,
                                       Invocation invocation) {
  invocation.program = command.front();
  invocation.arguments.assign(command.begin() + 1, command.end());
  invocation.input = input;
  // Some commands name their working folder, which must then be the same everywhere.
  invocation.folder = std::string("/");
  absl::StatusOr<ToolRun> run = RunProcess(std::move(invocation));
  const std::string said = run.ok() ? run->standard_error : std::string(run.status().message());
  if (run.ok() && run->exit_status == 0 && run->module) return *std::move(run->module);
  for (const char* sign : {"out of memory", "memory exhausted", "bad_alloc"}) {
    if (!absl::StrContains(said, sign)) continue;
    return absl::OutOfRangeError(
        absl::StrCat(command.front(), " ran out of memory; see --job-memory"));
  }
  FOLDRY_RETURN_IF_ERROR(run.status());
  return absl::AbortedError(
      absl::StrCat(command.front(), " failed: ", absl::StripAsciiWhitespace(said).substr(0, 2000)));
}

}  // namespace

absl::Status CRecipe::Check(absl::string_view wanted_target, absl::string_view cpu_level) const {
  if (wanted_target != target) {
    return absl::FailedPreconditionError(
        absl::StrCat("the workers' C compiler builds for ", target, ", and not for ", wanted_target,
                     "; use a server whose --c-compiler does, or emit C"));
  }
  if (commands.contains(cpu_level)) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      "the workers' C toolchain cannot build for ", cpu_level,
      "; ask for a lower --cpu-level, or give them at least gcc 11 or clang 12, and GNU ld"));
}

std::string CRecipe::Serialize() const {
  FieldWriter writer;
  writer.Text(target).List(stubs);
  for (const auto& [level, list] : commands) {
    for (const Command& command : list) writer.Text(level).List(command);
  }
  return writer.Finish();
}

CRecipe CRecipe::Parse(absl::string_view bytes) {
  FieldReader reader(bytes);
  CRecipe recipe{.target = reader.Text(), .stubs = reader.List()};
  while (reader.ok() && !reader.empty()) {
    std::vector<Command>& list = recipe.commands[reader.Text()];
    list.push_back(reader.List());
  }
  return recipe;
}

absl::StatusOr<std::string> RunCommands(absl::Span<const Command> commands, std::string input,
                                        const Invocation& invocation) {
  for (const Command& command : commands) {
    FOLDRY_ASSIGN_OR_RETURN(input, RunCommand(command, input, invocation));
  }
  return input;
}

}  // namespace foldry::tools
