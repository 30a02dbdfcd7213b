#pragma once

namespace foldry::cli {

// What matters of gRPC's and protobuf's messages reaches us as a status. The rest belongs in the
// server's log, and not in a build's. Setting GRPC_VERBOSITY leaves gRPC's on standard error.
void RedirectLibraryLogs();

}  // namespace foldry::cli
