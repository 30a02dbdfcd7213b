#include "service/client/replica.h"

#include <grpc/grpc.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"
#include "service/rpc/address.h"

namespace foldry::client {

Replica::Replica(const RemoteOptions& options, std::string address, std::string target,
                 std::string authority)
    : options_(&options),
      address_(std::move(address)),
      target_(std::move(target)),
      authority_(std::move(authority)) {}

absl::StatusOr<std::vector<Replica>> Replica::ResolveAll(const RemoteOptions& options) {
  std::vector<Replica> replicas;
  absl::Status unresolved = Invalid("'", options.server, "' names no server; write HOST:PORT");
  for (absl::string_view part : absl::StrSplit(options.server, ',', absl::SkipWhitespace())) {
    const std::string name(absl::StripPrefix(absl::StripAsciiWhitespace(part), "dns:///"));
    if (rpc::IsUnixAddress(name)) {
      replicas.push_back({options, name, name, "localhost"});
      continue;
    }
    const auto endpoints = rpc::Resolve(name);
    if (absl::IsInvalidArgument(endpoints.status())) return endpoints.status();
    if (!endpoints.ok()) {
      unresolved = endpoints.status();
      continue;
    }
    for (const rpc::Endpoint& endpoint : *endpoints) {
      const std::string address = endpoint.ToString();
      replicas.push_back(
          {options, address, (address[0] == '[' ? "ipv6:" : "ipv4:") + address, name});
    }
  }
  if (replicas.empty()) return unresolved;
  std::sort(replicas.begin(), replicas.end(),
            [](const Replica& a, const Replica& b) { return a.address_ < b.address_; });
  return replicas;
}

const std::shared_ptr<grpc::Channel>& Replica::channel() {
  if (channel_ != nullptr) return channel_;
  // Without a reference of our own, the last channel would wait for gRPC's threads to end.
  static std::once_flag initialised;
  std::call_once(initialised, grpc_init);
  const RemoteOptions& options = *options_;
  const int timeout_ms = static_cast<int>(std::clamp(options.timeout_seconds * 1000, 100.0, 1e9));
  grpc::ChannelArguments arguments;
  // Despite its name, this is the time that a connection may take.
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, timeout_ms);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, timeout_ms);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, timeout_ms);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  // We send unfinished jobs again ourselves; gRPC would buffer each message for its own retries.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  // A build's http_proxy is meant for downloads.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_CHANNELZ, 0);
  arguments.SetInt(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  arguments.SetInt(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, 8 << 20);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_FRAME_SIZE, 2 << 20);
  const std::string& name = options.tls_name.empty() ? authority_ : options.tls_name;
  arguments.SetString(GRPC_ARG_DEFAULT_AUTHORITY, name);

  std::shared_ptr<grpc::ChannelCredentials> credentials;
  if (options.tls || !options.tls_ca.empty() || !options.tls_cert.empty()) {
    arguments.SetSslTargetNameOverride(name);
    credentials = grpc::SslCredentials({options.tls_ca, options.tls_key, options.tls_cert});
  } else {
    credentials = grpc::InsecureChannelCredentials();
  }
  channel_ = grpc::CreateCustomChannel(target_, credentials, arguments);
  return channel_;
}

void Replica::Prepare(grpc::ClientContext& context) const {
  if (!options_->token.empty()) context.AddMetadata("authorization", "Bearer " + options_->token);
}

absl::Status FromGrpc(const grpc::Status& status) {
  // gRPC repeats the address, and wraps the cause of a failed connection in three layers.
  const std::string whole = status.error_message();
  absl::string_view message = whole;
  if (absl::ConsumePrefix(&message, "failed to connect to all addresses; last error: ")) {
    const std::vector<absl::string_view> layers = absl::StrSplit(message, absl::MaxSplits(": ", 2));
    message = absl::StripPrefix(layers.back(), "Failed to connect to remote host: ");
  }
  return {static_cast<absl::StatusCode>(status.error_code()), message};
}

}  // namespace foldry::client
