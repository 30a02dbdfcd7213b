// Flags that mean the same to a server and to a client that compiles for itself.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "service/cli/flags.h"
#include "service/client/options.h"

namespace foldry::cli {

// All of LocalOptions but the cache.
void DeclareWorkerFlags(Flags& flags, client::LocalOptions& options);
absl::Status CheckWorkerFlags(const client::LocalOptions& options);

// The text of a PEM file that must hold a block of this kind, or nothing for an empty path.
absl::StatusOr<std::string> ReadPem(const std::string& path, absl::string_view kind);

}  // namespace foldry::cli
