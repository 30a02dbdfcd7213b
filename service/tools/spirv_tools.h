// Runs spirv-opt and spirv-val for a worker. Modules travel in memory, never through a path.
//
// The tool is the caller's child, in its process group and under its resource limits, and is killed
// when the calling thread ends. So killing a worker at its deadline ends the tool too.
#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "foldry/v1/options.pb.h"
#include "service/tools/process.h"
#include "service/tools/tool.h"

namespace foldry::tools {

// Stands for -Oconfig=FILE, with the file's flags after it and spaces between them. They cannot
// simply join the others: spirv-opt runs a file's passes first, and --preserve-interface holds only
// for the file or the command line in which it stands.
inline constexpr absl::string_view kInlineConfig = "-Oconfig-flags=";

// Whether spirv-opt reads the argument after this flag as the flag's value.
bool TakesSeparateValue(absl::string_view flag);

// INVALID_ARGUMENT for any argument that is, or could make spirv-opt open, a path: an input, -o or
// -Oconfig. Cheap enough for a reaction. The functions below call it too.
absl::Status VetSpirvOptArguments(absl::Span<const std::string> arguments);

// Splits the text of `--then`, at spaces outside quotes.
absl::StatusOr<std::vector<std::string>> SplitArguments(absl::string_view text);

// Runs `spirv-opt INPUT -o OUTPUT ARGUMENTS...`. `module` may be empty, as for --version. An exit
// status of any value is a result; IsVerdict says whether it may be cached. The errors are:
//   UNAVAILABLE  the tool could not start, or changed since the snapshot; a retry may succeed
//   INTERNAL     a signal ended it
absl::StatusOr<ToolRun> RunSpirvOpt(const Snapshot& tool, absl::Span<const std::string> arguments,
                                    absl::string_view module);

// INVALID_ARGUMENT for a target environment that the tools do not have.
absl::Status CheckTarget(const v1::Options& options);

// The target environment and the layouts of a job, as flags. Empty if it names none.
std::vector<std::string> TargetFlags(const v1::Options& options);

void CopyTarget(const v1::Options& from, v1::Options& to);

// For `then`: its flags, after those that keep spirv-opt to the job's other options.
std::vector<std::string> ThenArguments(const v1::Options& options);

// For `then`: the optimised module, or INVALID_ARGUMENT with spirv-opt's diagnostics.
absl::StatusOr<std::string> ModuleOf(ToolRun run);

// For `validate`: INVALID_ARGUMENT with spirv-val's diagnostics if it refuses the module. Other
// errors are as for RunSpirvOpt.
absl::Status RunSpirvVal(const Snapshot& tool, const v1::Options& options,
                         absl::string_view module);

}  // namespace foldry::tools
