// The outside programs that Foldry runs. A further compiler is one file in adapters/, and one row
// in table.cc.
#pragma once

#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "service/base/environment.h"
#include "service/tools/adapter.h"

namespace foldry::tools {

struct ToolInfo {
  // What the program is called.
  const char* name;
  // The flag that gives its path, and that flag's variable. Without its dashes, the flag is a
  // second name for the program.
  const char* flag;
  const char* variable;
  // The flag's help.
  const char* help;
  // Whether a link of its name to foldry stands in for it.
  bool has_drop_in = true;
  // Of a compiler. SPIRV-Tools take one module and open no other file, so they need none.
  const Adapter* adapter = nullptr;
  // A tool without its flag is first looked for beside this one.
  const ToolInfo* beside = nullptr;
  // The start of the names of the libraries that it loads while it runs.
  const char* plugin_prefix = nullptr;
  // The start of the names of the variables that change what it does.
  const char* variable_prefix = nullptr;
};

extern const ToolInfo kSpirvOpt;
extern const ToolInfo kSpirvVal;
// Builds shared libraries. Its flag may have arguments after the path, as CC may.
extern const ToolInfo kCCompiler;

absl::Span<const ToolInfo* const> AllTools();

// By either of its names. Null if there is none.
const ToolInfo* FindTool(absl::string_view name);

// The absolute path of the real program: `given` if that is a path, or else the first of that name
// on PATH. Foldry's own links are passed over. Empty if there is none.
std::string FindProgram(const ToolInfo& tool, absl::string_view given,
                        const Environment& environment);

// Says that FindProgram found nothing.
std::string NoProgramText(const ToolInfo& tool, absl::string_view given);

// Set for every tool that Foldry runs, so that one which leads back to foldry is an error and not a
// loop.
inline constexpr const char* kInsideToolVariable = "FOLDRY_INSIDE_TOOL";

// Lists the programs, one a line, to which drop-ins above this process have passed their command.
// One of them has led back to foldry, as another cache's wrapper does, so FindProgram skips them.
inline constexpr const char* kTriedVariable = "FOLDRY_TRIED";

}  // namespace foldry::tools
