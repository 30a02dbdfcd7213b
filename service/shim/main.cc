// The `foldry` program. It hands a drop-in's command to the daemon, and becomes foldry-service for
// everything else, or if no daemon can be had.

#include <unistd.h>

#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "service/base/config_file.h"
#include "service/base/heap.h"
#include "service/shim/daemon_link.h"
#include "service/shim/effects.h"

namespace foldry::shim {
namespace {

// As the command's settings give it. Empty if there is none, or if the settings are wrong, which is
// for foldry-service to say.
std::string CacheDirOf(const Command& command) {
  const Environment& environment = command.environment;
  const absl::string_view given = environment.Get("FOLDRY_CACHE_DIR");
  if (!given.empty()) return environment.Absolute(given);
  if (const std::string path(environment.Get("FOLDRY_CONFIG")); !path.empty()) {
    // The daemon must be able to read the file too.
    if (!FindRegularFile(path).ok()) return "";
    const auto entries = ReadConfigFile(path);
    if (!entries.ok()) return "";
    for (const ConfigEntry& entry : *entries) {
      if (entry.name == "cache-dir" &&
          (entry.section.empty() || entry.section == command.tool->name)) {
        return entry.values.size() == 1 ? environment.Absolute(entry.values[0]) : "";
      }
    }
  }
  return DefaultCacheDir(environment);
}

std::optional<int> RunInDaemon(Command& command) {
  bool is_off = false;
  if (absl::SimpleAtob(command.environment.Get("FOLDRY_NO_DAEMON"), &is_off) && is_off) {
    return std::nullopt;
  }
  const std::string cache_dir = CacheDirOf(command);
  if (cache_dir.empty() || command.environment.folder.empty()) return std::nullopt;
  DaemonLink daemon(cache_dir, command.environment);
  return Carry(command, [&] {
    const auto reply = daemon.Ask(Request::kRun, command.Serialize(), /*may_start=*/true);
    return reply.ok() ? Effects::Parse(*reply) : std::nullopt;
  });
}

int Main(const std::vector<std::string>& words) {
  std::optional<Command> command = Command::FromWords(words);
  if (command) {
    const tools::ToolInfo& tool = *command->tool;
    if (!command->environment.Get(tools::kInsideToolVariable).empty()) {
      Complain(absl::StrCat("this ", tool.name, " leads back to foldry; set ", tool.variable,
                            " or ", tool.flag, " to the real one"));
      return kCannotRun;
    }
    if (const std::optional<int> status = RunInDaemon(*command)) return *status;
  }
  const std::string service = FindCompanion(kServiceProgram);
  if (!command && words.size() > 1 && words[1] == "serve") PassOnHugePages();
  if (!service.empty()) execv(service.c_str(), ExecList(words).data());
  if (command) {
    const Environment& environment = command->environment;
    const std::string program =
        tools::FindProgram(*command->tool, environment.Get(command->tool->variable), environment);
    if (!program.empty()) return PassThrough(*command, program);
  }
  Complain(absl::StrCat("error: cannot run ", kServiceProgram,
                        ", which belongs beside this program ",
                        "or in ../libexec/foldry; install Foldry again"));
  return 1;
}

}  // namespace
}  // namespace foldry::shim

int main(int argc, char** argv) {
  foldry::shim::OccupyStandardStreams();
  // Nothing is buffered, and destructors would only take time.
  _exit(foldry::shim::Main({argv, argv + argc}));
}
