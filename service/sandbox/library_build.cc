#include "service/sandbox/library_build.h"

#include <utility>

#include "core/base/status.h"
#include "service/sandbox/filter.h"
#include "service/sandbox/landlock.h"
#include "service/sandbox/supervisor.h"
#include "service/tools/c_recipe.h"

namespace foldry::sandbox {

absl::StatusOr<std::string> BuildLibrary(const tools::Snapshot& toolchain, absl::string_view target,
                                         absl::string_view cpu_level, std::string source) {
  const tools::CRecipe recipe = tools::CRecipe::Parse(toolchain.recipe);
  FOLDRY_RETURN_IF_ERROR(recipe.Check(target, cpu_level));
  const tools::Invocation invocation{
      .variables = toolchain.variables, .extra_files = recipe.stubs, .confine = [&] {
        LimitFiles();
        return (!CheckKernel().ok() || KeepOnly(OwnFiles(toolchain))) && FilterForToolchain();
      }};
  absl::StatusOr<std::string> bytes =
      tools::RunCommands(recipe.commands.find(cpu_level)->second, std::move(source), invocation);
  // Stricter than CheckUnchanged, since a new header may have hidden one that is untouched.
  if (toolchain.IsCurrent()) return bytes;
  return absl::UnavailableError("the C toolchain was changed while the job waited; try again");
}

}  // namespace foldry::sandbox
