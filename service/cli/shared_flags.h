// Flags that mean the same to a server and to a client that compiles for itself.
#pragma once

#include "absl/status/status.h"
#include "service/cli/flags.h"
#include "service/client/options.h"

namespace foldry::cli {

// All of LocalOptions but the cache.
void DeclareWorkerFlags(Flags& flags, client::LocalOptions& options);
absl::Status CheckWorkerFlags(const client::LocalOptions& options);

}  // namespace foldry::cli
