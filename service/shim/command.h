// One command of a drop-in: foldry standing in for a tool, with that tool's command line.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "service/base/environment.h"
#include "service/tools/table.h"

namespace foldry::shim {

struct Command {
  // This process's own, if it was started as a link such as `glslc`, or as `foldry glslc`.
  static std::optional<Command> FromWords(absl::Span<const std::string> words);

  std::string Serialize() const;
  static std::optional<Command> Parse(absl::string_view bytes);

  const tools::ToolInfo* tool = nullptr;
  // What the tool would have been started as. Empty stands for the path of the real tool.
  std::string program_name;
  std::vector<std::string> arguments;
  Environment environment;
  bool output_is_terminal = false;
  bool errors_are_terminal = false;
  // Read only on request, since a build's other commands may share the stream.
  std::optional<std::string> standard_input;
};

// Opens /dev/null for a standard stream that is closed. Otherwise a file of ours could take its
// number, and get its messages.
void OccupyStandardStreams();

}  // namespace foldry::shim
