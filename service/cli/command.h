// The subcommands that take foldry's own flags.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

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

std::unique_ptr<Command> NewCompileCommand();
std::unique_ptr<Command> NewInspectCommand();
std::unique_ptr<Command> NewServeCommand();
std::unique_ptr<Command> NewStatsCommand();

struct CommandInfo {
  const char* name;
  const char* summary;
  const char* examples;
  std::unique_ptr<Command> (*make)();
};

absl::Span<const CommandInfo> AllCommands();

// Flags::Parse, with the config file's names checked against all commands.
std::optional<int> ParseFlags(Flags& flags, const std::vector<std::string>& arguments);

}  // namespace foldry::cli
