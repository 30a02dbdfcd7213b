// `foldry daemon`.

#include "service/daemon/daemon.h"

#include "absl/strings/str_cat.h"
#include "core/base/status.h"
#include "service/cli/client_flags.h"
#include "service/cli/command.h"
#include "service/cli/console.h"
#include "service/cli/local_cache.h"
#include "service/shim/daemon_link.h"

namespace foldry::cli {
namespace {

class DaemonCommand final : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Operands("start|stop|status", operands_,
                   "Drop-ins start the daemon when they need it, and it ends when idle.\n"
                   "status exits with 1 if none runs.");
    cache_.Declare(flags);
    flags.Seconds("--idle-timeout", options_.idle_seconds,
                  "How long the daemon waits for a command");
  }

  absl::StatusOr<int> Run() override {
    const std::string action = operands_.size() == 1 ? operands_[0] : "";
    if (action != "start" && action != "stop" && action != "status" && action != "run") {
      PrintError("give start, stop or status; see foldry daemon --help");
      return kUsageError;
    }
    FOLDRY_ASSIGN_OR_RETURN(options_.cache_dir, cache_.Folder());
    if (action == "stop") {
      FOLDRY_RETURN_IF_ERROR(StopDaemon(options_.cache_dir));
      return 0;
    }
    if (action != "run") return Describe(/*may_start=*/action == "start");
    options_.read_settings = [](const shim::Command& command) {
      return ClientFlags::OfDropIn(command);
    };
    FOLDRY_RETURN_IF_ERROR(daemon::Serve(options_));
    return 0;
  }

 private:
  absl::StatusOr<int> Describe(bool may_start) const {
    Environment environment = Environment::Own();
    environment.variables.insert(environment.variables.begin(),
                                 absl::StrCat("FOLDRY_IDLE_TIMEOUT=", options_.idle_seconds));
    shim::DaemonLink link(options_.cache_dir, environment);
    const absl::StatusOr<std::string> status = link.Ask(shim::Request::kStatus, "", may_start);
    if (absl::IsNotFound(status.status())) {
      Print(WithoutControls(absl::StrCat("No daemon runs for ", options_.cache_dir, ".\n")));
      return kFailure;
    }
    FOLDRY_RETURN_IF_ERROR(status.status());
    Print(WithoutControls(
        absl::StrCat("A daemon runs for ", options_.cache_dir, ": ", *status, ".\n")));
    return 0;
  }

  std::vector<std::string> operands_;
  CacheFlag cache_;
  daemon::Options options_;
};

}  // namespace

std::unique_ptr<Command> NewDaemonCommand() { return std::make_unique<DaemonCommand>(); }

}  // namespace foldry::cli
