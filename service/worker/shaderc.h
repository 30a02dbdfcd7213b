// Does what glslc does, by calling the libshaderc that this process has loaded.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "service/sandbox/job_files.h"
#include "service/tools/adapter.h"

namespace foldry::worker::shaderc {

// The tool whose library this is, and the start of that library's name.
inline constexpr absl::string_view kTool = "glslc";
inline constexpr absl::string_view kLibrary = "libshaderc";

// Whether the command is one input compiled to SPIR-V, with flags that Compile knows.
bool CanCompile(const tools::CommandLine& line);

// Finds the library's functions. Returns false if one is missing.
bool Load();

// Empty if the compile fails: the program must word that.
std::optional<sandbox::ToolResult> Compile(const tools::Adapter& adapter,
                                           const sandbox::ToolJob& job);

// A quick job that shows whether a glslc is the usual one around its library: it has a warning,
// nested includes, and enough of them for their order in a dependency file to be no accident.
struct Probe {
  Probe();

  v1::ToolTask task;
  std::vector<std::string> contents;
};

}  // namespace foldry::worker::shaderc
