#include "service/shim/command.h"

#include <fcntl.h>
#include <unistd.h>

#include "service/base/fields.h"
#include "service/base/paths.h"

namespace foldry::shim {

std::optional<Command> Command::FromWords(absl::Span<const std::string> words) {
  for (size_t at = 0; at < 2 && at < words.size(); ++at) {
    const tools::ToolInfo* tool = tools::FindTool(at == 0 ? FileName(words[0]) : words[1]);
    if (tool == nullptr || !tool->has_drop_in) continue;
    return Command{tool,
                   FileName(words[at]) == words[at] ? words[at] : "",
                   {words.begin() + at + 1, words.end()},
                   Environment::Own(),
                   isatty(STDOUT_FILENO) != 0,
                   isatty(STDERR_FILENO) != 0};
  }
  return std::nullopt;
}

std::string Command::Serialize() const {
  FieldWriter writer;
  writer.Text(tool->name).Text(program_name).List(arguments);
  writer.List(environment.variables).Text(environment.folder);
  writer.Number(output_is_terminal ? 1 : 0).Number(errors_are_terminal ? 1 : 0);
  if (standard_input) writer.Text(*standard_input);
  return writer.Finish();
}

std::optional<Command> Command::Parse(absl::string_view bytes) {
  FieldReader reader(bytes);
  Command command{tools::FindTool(reader.View()), reader.Text(),        reader.List(),
                  {reader.List(), reader.Text()}, reader.Number() != 0, reader.Number() != 0};
  if (!reader.empty()) command.standard_input = reader.Text();
  return reader.ok() && command.tool != nullptr ? std::optional(std::move(command)) : std::nullopt;
}

void OccupyStandardStreams() {
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
    // Read-only, so that writing to it fails as before. The next program finds it closed again.
    if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY | O_CLOEXEC) < 0) return;
  }
}

}  // namespace foldry::shim
