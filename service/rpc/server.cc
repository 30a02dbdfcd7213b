#include "service/rpc/server.h"

#include <grpc/grpc.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <algorithm>
#include <climits>
#include <thread>
#include <utility>

#include "core/base/status.h"
#include "service/base/log.h"
#include "service/rpc/address.h"
#include "service/rpc/call.h"
#include "service/rpc/health.h"

namespace foldry::rpc {
namespace {

// Room in a message, beside the largest source, for the jobs that come with it.
constexpr uint64_t kMessageSlack = uint64_t{4} << 20;

std::shared_ptr<grpc::ServerCredentials> ServerCredentials(const ServerOptions& options) {
  if (options.tls_cert.empty()) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions tls(
      options.tls_client_ca.empty() ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
                                    : GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  tls.pem_root_certs = options.tls_client_ca;
  tls.pem_key_cert_pairs.push_back({options.tls_key, options.tls_cert});
  return grpc::SslServerCredentials(tls);
}

absl::Status CheckAccess(const ServerOptions& options, bool is_local) {
  if (options.tls_cert.empty() != options.tls_key.empty() ||
      (options.tls_cert.empty() && !options.tls_client_ca.empty())) {
    return Invalid("TLS needs both --tls-cert and --tls-key");
  }
  if (is_local) return absl::OkStatus();
  if (options.tokens.empty() && options.tls_client_ca.empty() && !options.allow_unauthenticated) {
    return Invalid("anyone who can reach ", options.listen, " could use this server; give ",
                   "--token-file or --tls-client-ca, or else --allow-unauthenticated");
  }
  if (!options.tokens.empty() && options.tls_cert.empty()) {
    log::Write(log::Level::kWarning, "tokens_without_tls",
               {{"advice", "tokens cross the network in the clear; see --tls-cert"}});
  }
  return absl::OkStatus();
}

void Tune(grpc::ServerBuilder& builder, const ServerOptions& options) {
  // By default a second server would silently take half of this one's connections.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.SetMaxReceiveMessageSize(static_cast<int>(
      std::min<uint64_t>(options.max_source_bytes, INT_MAX - kMessageSlack) + kMessageSlack));
  // Clients ping to notice a dead connection, and we do so to drop a dead client's jobs.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 60'000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 60'000);
  // A fixed window: gRPC would grow it, and buffer that much for each call that we do not read.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, 2 << 20);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_FRAME_SIZE, 2 << 20);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
}

}  // namespace

struct Server::State {
  State(ServerOptions options, jobs::Scheduler& scheduler, metrics::Metrics& metrics)
      : host(std::move(options), scheduler, metrics) {}

  Host host;
  Health health;
  std::string address;
  std::unique_ptr<grpc::Server> server;
  std::vector<std::thread> threads;
};

absl::StatusOr<std::unique_ptr<Server>> Server::Start(ServerOptions options,
                                                      jobs::Scheduler& scheduler,
                                                      metrics::Metrics& metrics) {
  // One address only: given a name, gRPC is content to bind any that another server has left.
  std::optional<Endpoint> endpoint;
  if (!IsUnixAddress(options.listen)) {
    FOLDRY_ASSIGN_OR_RETURN(const std::vector<Endpoint> endpoints, Resolve(options.listen));
    endpoint = ToListenOn(endpoints);
  } else if (IsUnixSocketInUse(options.listen)) {
    // gRPC would remove the other server's socket.
    return Invalid("cannot listen on ", options.listen, ": the socket is in use; see --listen");
  }
  FOLDRY_RETURN_IF_ERROR(CheckAccess(options, !endpoint || endpoint->is_loopback));

  auto state = std::make_unique<State>(std::move(options), scheduler, metrics);
  Host& host = state->host;
  state->address = endpoint ? endpoint->ToString() : host.options.listen;
  // Never undone: gRPC's shutdown waits up to 10 s for a thread that once helped a large write.
  grpc_init();
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  int port = 0;
  builder.AddListeningPort(state->address, ServerCredentials(host.options), &port);
  builder.RegisterService(&host.service);
  builder.RegisterService(&state->health);
  Tune(builder, host.options);
  host.queue = builder.AddCompletionQueue();
  state->server = builder.BuildAndStart();
  if (state->server == nullptr) {
    return Invalid("cannot listen on ", state->address,
                   ": the port is in use, or the address is not this machine's",
                   host.options.tls_cert.empty() ? "" : ", or the TLS key and certificate are bad",
                   "; see --listen");
  }
  if (endpoint) state->address = Endpoint{endpoint->host, port}.ToString();

  const uint32_t threads = host.options.threads != 0
                               ? host.options.threads
                               : std::clamp(pool::AvailableCores() / 4, 1U, 16U);
  for (uint32_t i = 0; i < threads; ++i) {
    for (const auto new_call : {NewCompileCall, NewBatchCall, NewStatsCall}) {
      host.Listen(new_call(host));
    }
    state->threads.emplace_back([&host] {
      void* tag = nullptr;
      bool ok = false;
      while (host.queue->Next(&tag, &ok)) Event::Fire(tag, ok);
    });
  }
  return std::unique_ptr<Server>(new Server(std::move(state)));
}

Server::Server(std::unique_ptr<State> state) : state_(std::move(state)) {}

Server::~Server() {
  BeginDrain();
  // The moment is for the last responses to leave.
  state_->server->Shutdown(std::chrono::system_clock::now() + std::chrono::milliseconds(100));
  state_->host.AwaitNoCalls();
  state_->host.queue->Shutdown();
  for (std::thread& thread : state_->threads) thread.join();
}

const std::string& Server::address() const { return state_->address; }

size_t Server::Sweep() {
  const std::vector<std::shared_ptr<Call>> calls = state_->host.OpenCalls();
  for (const std::shared_ptr<Call>& call : calls) call->Sweep();
  return calls.size();
}

void Server::BeginDrain() {
  state_->host.draining = true;
  state_->health.StopServing();
}

void Server::RefreshMetrics() const {
  const Host& host = state_->host;
  host.metrics.Set(metrics::Gauge::kQueueBytes, static_cast<double>(host.admission.used()));
  host.metrics.Set(metrics::Gauge::kCalls, static_cast<double>(host.OpenCalls().size()));
}

}  // namespace foldry::rpc
