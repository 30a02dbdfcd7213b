#include "service/shim/effects.h"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "service/base/fields.h"
#include "service/base/files.h"
#include "service/base/interrupts.h"

namespace foldry::shim {
namespace {

// Leaves a copy in the stream's place, in case the real tool has to run after all.
bool TakeStandardInput(Command& command) {
  absl::StatusOr<std::string> bytes = ReadFile("-");
  if (!bytes.ok()) {
    Complain(absl::StrCat("standard input: ", bytes.status().message()));
    return false;
  }
  command.standard_input = *std::move(bytes);
  return dup2(MemoryFile(*command.standard_input).get(), STDIN_FILENO) == STDIN_FILENO;
}

int Finish(const Command& command, const Effects& effects) {
  DeferInterrupts();
  std::string failure;
  for (const Effects::File& file : effects.files) {
    const absl::Status status = effects.replaces_files ? WriteFileAtomically(file.path, file.bytes)
                                                       : WriteFileInPlace(file.path, file.bytes);
    if (status.ok()) continue;
    if (!effects.program.empty()) return PassThrough(command, effects.program);
    const bool opens = file.path == "-" || access(file.path.c_str(), W_OK) == 0;
    failure = opens ? effects.cannot_write : effects.cannot_open;
    if (failure.empty())
      failure = absl::StrCat("foldry: ", file.path, ": ", status.message(), "\n");
    break;
  }
  for (const Effects::Text& text : effects.texts) {
    if (WriteAll(text.stream, text.bytes).ok() || text.stream != STDOUT_FILENO) continue;
    // Whether that fails the command is for the tool to say.
    if (!effects.program.empty()) return PassThrough(command, effects.program);
    failure = absl::StrCat("foldry: cannot write to standard output: ", ErrnoText(), "\n");
  }
  WriteAll(STDERR_FILENO, failure).IgnoreError();
  return failure.empty() ? effects.exit_status : 1;
}

}  // namespace

std::string Effects::Serialize() const {
  FieldWriter writer;
  writer.Number(static_cast<uint64_t>(next)).Number(exit_status).Text(program);
  writer.Number(replaces_files ? 1 : 0).Text(cannot_open).Text(cannot_write).Number(files.size());
  for (const File& file : files) writer.Text(file.path).Text(file.bytes);
  for (const Text& text : texts) writer.Number(text.stream).Text(text.bytes);
  return writer.Finish();
}

std::optional<Effects> Effects::Parse(absl::string_view bytes) {
  FieldReader reader(bytes);
  Effects effects{.next = static_cast<Next>(reader.Number()),
                  .exit_status = static_cast<int>(reader.Number()),
                  .program = reader.Text(),
                  .replaces_files = reader.Number() != 0,
                  .cannot_open = reader.Text(),
                  .cannot_write = reader.Text()};
  for (uint64_t left = reader.Number(); left > 0 && reader.ok(); --left) {
    effects.files.push_back({reader.Text(), reader.Text()});
  }
  while (!reader.empty())
    effects.texts.push_back({static_cast<int>(reader.Number()), reader.Text()});
  return reader.ok() ? std::optional(std::move(effects)) : std::nullopt;
}

std::optional<int> Carry(Command& command, absl::FunctionRef<std::optional<Effects>()> decide) {
  std::optional<Effects> effects = decide();
  if (effects && effects->next == Effects::Next::kSendInput) {
    if (!TakeStandardInput(command)) return 1;
    effects = decide();
  }
  if (effects && effects->next == Effects::Next::kExit) return Finish(command, *effects);
  if (effects && effects->next == Effects::Next::kPassThrough) {
    return PassThrough(command, effects->program);
  }
  return std::nullopt;
}

int PassThrough(const Command& command, const std::string& program) {
  std::vector<std::string> words = command.arguments;
  words.insert(words.begin(), command.program_name.empty() ? program : command.program_name);
  const std::string tried =
      absl::StrCat(command.environment.Get(tools::kTriedVariable), "\n", program);
  setenv(tools::kTriedVariable, tried.c_str(), 1);
  // Like a shell, this also runs a script that has no first line of #!.
  execvp(program.c_str(), ExecList(words).data());
  Complain(absl::StrCat("cannot run ", program, ": ", ErrnoText()));
  return kCannotRun;
}

void Complain(absl::string_view message) {
  WriteAll(STDERR_FILENO, absl::StrCat("foldry: ", message, "\n")).IgnoreError();
}

}  // namespace foldry::shim
