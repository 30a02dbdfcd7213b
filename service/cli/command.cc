#include "service/cli/command.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "service/tools/table.h"

namespace foldry::cli {
namespace {

constexpr std::array<CommandInfo, 9> kCommands = {{
    {"compile", "Compile and specialise shaders, SPIR-V modules and kernel graphs",
     "Examples:\n"
     "  foldry compile blur.spv -o fast.spv --spec RADIUS=3 --bind p.width=1024\n"
     "  foldry compile blur.spv -o out/ --spec TILE=16,32,64 --spec FAST=true,false\n"
     "  foldry compile mm.comp -o out/ -D TYPE=float,float16_t --spec TILE=32,64\n"
     "  foldry compile shaders/ -o shaders.fpk -O\n"
     "  foldry compile blur.kg -o blur.c --emit c --abi dlpack\n"
     "  foldry compile --jobs jobs.jsonl --server 127.0.0.1:50051\n",
     NewCompileCommand},
    {"inspect", "Show the signatures of modules and graphs, or list packs",
     "Example:\n  foldry inspect blur.spv --json\n", NewInspectCommand},
    {"pack", "Put SPIR-V modules in one small file, or in a C array",
     "Examples:\n  foldry pack out/ -o shaders.fpk\n  foldry pack a.spv b.spv -o shaders.h\n",
     NewPackCommand},
    {"unpack", "Take the modules out of a pack",
     "Example:\n  foldry unpack shaders.fpk -o out --only blur.spv\n", NewUnpackCommand},
    {"serve", "Run a server",
     "Example:\n  foldry serve --cache-dir /var/cache/foldry --metrics 127.0.0.1:9464\n",
     NewServeCommand},
    {"stats", "Show the hits and misses of this machine's builds, or of a server",
     "Examples:\n  foldry stats --zero\n  foldry stats --server 127.0.0.1:50051\n",
     NewStatsCommand},
    {"why", "Explain why the last command of a build missed the cache",
     "Example:\n  foldry why out/blur.spv\n", NewWhyCommand},
    {"cache", "Clear this machine's cache", "Example:\n  foldry cache clear\n", NewCacheCommand},
    {"daemon", "Start, stop or show the process that serves the drop-ins",
     "Example:\n  foldry daemon stop\n", NewDaemonCommand},
}};

bool Takes(const CommandInfo& info, const std::string& name) {
  if (name.front() == '[') return name == absl::StrCat("[", info.name, "]");
  const std::unique_ptr<Command> command = info.make();
  const Environment none;
  Flags flags(info.name, "", "", none);
  command->Declare(flags);
  return flags.Has(name);
}

}  // namespace

absl::Span<const CommandInfo> AllCommands() { return kCommands; }

bool IsKnownSetting(const Flags& flags, const std::string& name) {
  if (name.empty()) return false;
  const auto is_section = [&](const tools::ToolInfo* tool) {
    return tool->has_drop_in && name == absl::StrCat("[", tool->name, "]");
  };
  return flags.Has(name) || std::ranges::any_of(tools::AllTools(), is_section) ||
         std::ranges::any_of(kCommands, [&](const CommandInfo& info) { return Takes(info, name); });
}

}  // namespace foldry::cli
