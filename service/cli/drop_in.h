// A drop-in's command without a daemon.
#pragma once

#include "service/shim/command.h"

namespace foldry::cli {

// Starts workers and opens caches for this one command. Returns its exit status.
int RunDropInHere(shim::Command& command);

}  // namespace foldry::cli
