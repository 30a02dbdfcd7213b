#include "service/cli/command.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"

namespace foldry::cli {
namespace {

constexpr std::array<CommandInfo, 4> kCommands = {{
    {"compile", "Specialise SPIR-V modules and compile kernel graphs",
     "Examples:\n"
     "  foldry compile blur.spv -o fast.spv --spec RADIUS=3 --bind p.width=1024\n"
     "  foldry compile blur.spv -o out/ --spec TILE=16,32,64 --spec FAST=true,false\n"
     "  foldry compile blur.kg -o blur.c --emit c --abi dlpack\n"
     "  foldry compile --jobs jobs.jsonl --server 127.0.0.1:50051\n",
     NewCompileCommand},
    {"inspect", "Show the signature of a module or a graph",
     "Example:\n  foldry inspect blur.spv --json\n", NewInspectCommand},
    {"serve", "Run a server",
     "Example:\n  foldry serve --cache-dir /var/cache/foldry --metrics 127.0.0.1:9464\n",
     NewServeCommand},
    {"stats", "Show a server's hit rates, cache sizes and workers",
     "Example:\n  foldry stats --server 127.0.0.1:50051\n", NewStatsCommand},
}};

bool Takes(const CommandInfo& info, const std::string& name) {
  if (name.front() == '[') return name == absl::StrCat("[", info.name, "]");
  const std::unique_ptr<Command> command = info.make();
  Flags flags(info.name, "", "");
  command->Declare(flags);
  return flags.Has(name);
}

}  // namespace

absl::Span<const CommandInfo> AllCommands() { return kCommands; }

std::optional<int> ParseFlags(Flags& flags, const std::vector<std::string>& arguments) {
  return flags.Parse(arguments, [&](const std::string& name) {
    return !name.empty() &&
           (name == "[spirv-opt]" || flags.Has(name) ||
            std::any_of(kCommands.begin(), kCommands.end(),
                        [&](const CommandInfo& info) { return Takes(info, name); }));
  });
}

}  // namespace foldry::cli
