#include "service/cli/library_logs.h"

#include <google/protobuf/stubs/common.h>
#include <grpcpp/version_info.h>

#include <cstdlib>

#include "absl/strings/match.h"
#include "service/base/log.h"

// Both libraries have since moved to Abseil's logging, which Debian 12's Abseil does not have.
#define FOLDRY_PROTOBUF_HAS_OWN_LOG (GOOGLE_PROTOBUF_VERSION < 4022000)
#define FOLDRY_GRPC_HAS_OWN_LOG (GRPC_CPP_VERSION_MAJOR == 1 && GRPC_CPP_VERSION_MINOR < 65)

#if FOLDRY_PROTOBUF_HAS_OWN_LOG
#include <google/protobuf/stubs/logging.h>
#else
#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "absl/log/log_sink_registry.h"
#endif
#if FOLDRY_GRPC_HAS_OWN_LOG
#include <grpc/support/log.h>
#endif

namespace foldry::cli {
namespace {

void Write(absl::string_view message) {
  // gRPC says so for each client that names an address. It then uses our one certificate.
  const bool is_noise = absl::StartsWith(message, "No match found for server name");
  log::Write(is_noise ? log::Level::kDebug : log::Level::kWarning, "grpc", {{"message", message}});
}

}  // namespace

void RedirectLibraryLogs() {
#if FOLDRY_PROTOBUF_HAS_OWN_LOG
  google::protobuf::SetLogHandler(nullptr);
#endif
  if (std::getenv("GRPC_VERBOSITY") != nullptr) return;
#if FOLDRY_GRPC_HAS_OWN_LOG
  gpr_set_log_function([](gpr_log_func_args* entry) { Write(entry->message); });
#endif
#if !FOLDRY_PROTOBUF_HAS_OWN_LOG
  class Sink final : public absl::LogSink {
    void Send(const absl::LogEntry& entry) override { Write(entry.text_message()); }
  };
  absl::InitializeLog();
  absl::SetMinLogLevel(absl::LogSeverityAtLeast::kError);
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kFatal);
  absl::AddLogSink(new Sink);
#endif
}

}  // namespace foldry::cli
