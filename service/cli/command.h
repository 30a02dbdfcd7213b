// The subcommands that take foldry's own flags.
#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "service/cli/flags.h"

namespace foldry::cli {

class Command {
 public:
  virtual ~Command() = default;

  virtual void Declare(Flags& flags) = 0;

  // Returns the exit status, or an error for the caller to print.
  virtual absl::StatusOr<int> Run() = 0;
};

std::unique_ptr<Command> NewCacheCommand();
std::unique_ptr<Command> NewCompileCommand();
std::unique_ptr<Command> NewDaemonCommand();
std::unique_ptr<Command> NewInspectCommand();
std::unique_ptr<Command> NewPackCommand();
std::unique_ptr<Command> NewServeCommand();
std::unique_ptr<Command> NewStatsCommand();
std::unique_ptr<Command> NewUnpackCommand();
std::unique_ptr<Command> NewWhyCommand();

struct CommandInfo {
  const char* name;
  const char* summary;
  const char* examples;
  std::unique_ptr<Command> (*make)();
};

absl::Span<const CommandInfo> AllCommands();

// Whether a name in the config file is one of `flags`, another command's flag, or "[COMMAND]".
bool IsKnownSetting(const Flags& flags, const std::string& name);

}  // namespace foldry::cli
