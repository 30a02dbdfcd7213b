#include "service/cli/drop_in.h"

#include <csignal>

#include "service/builds/journal.h"
#include "service/cli/client_flags.h"
#include "service/cli/console.h"

namespace foldry::cli {

int RunDropInHere(shim::Command& command) {
  absl::StatusOr<builds::Settings> settings = ClientFlags::OfDropIn(command);
  if (!settings.ok()) {
    PrintError(settings.status().message());
    return kFailure;
  }
  settings->options.remote.leave_open = true;
  const auto decide = [&] {
    // Both have written all that they hold before the real tool can take this process's place.
    builds::Backend backend;
    builds::Journal journal(settings->job.no_cache() ? "" : settings->options.local.cache_dir);
    const std::atomic<bool> never_cancelled = false;
    builds::Outcome outcome =
        builds::RunDropIn({command, *settings, backend, never_cancelled, /*is_own_process=*/true});
    journal.Add(outcome);
    // The real tool would inherit what we ignore.
    if (outcome.effects.next == shim::Effects::Next::kPassThrough) std::signal(SIGXFSZ, SIG_DFL);
    return std::optional(std::move(outcome.effects));
  };
  return shim::Carry(command, decide).value_or(kFailure);
}

}  // namespace foldry::cli
