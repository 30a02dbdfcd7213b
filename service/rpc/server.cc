#include "service/rpc/server.h"

#include <grpc/grpc.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <algorithm>
#include <climits>
#include <thread>
#include <utility>

#include "core/base/status.h"
#include "service/base/log.h"
#include "service/base/resources.h"
#include "service/rpc/address.h"
#include "service/rpc/call.h"
#include "service/rpc/listener.h"

namespace foldry::rpc {
namespace {

// Descriptors that connections leave to the caches and the metrics page, and to each worker.
constexpr uint64_t kSpareFiles = 384;
constexpr uint64_t kSpareFilesPerWorker = 4;

absl::Status CheckAccess(const ServerOptions& options, bool is_local) {
  const SecretFiles& files = options.secrets;
  if (files.tls_cert.empty() != files.tls_key.empty() ||
      (files.tls_cert.empty() && !files.tls_client_ca.empty())) {
    return Invalid("TLS needs both --tls-cert and --tls-key");
  }
  if (is_local) return absl::OkStatus();
  if (files.tokens.empty() && files.tls_client_ca.empty() && !options.allow_unauthenticated) {
    return Invalid("anyone who can reach ", options.listen, " could use this server; give ",
                   "--token-file or --tls-client-ca, or else --allow-unauthenticated");
  }
  if (!files.tokens.empty() && files.tls_cert.empty()) {
    log::Write(log::Level::kWarning, "tokens_without_tls",
               {{"advice", "tokens cross the network in the clear; see --tls-cert"}});
  }
  return absl::OkStatus();
}

void Tune(grpc::ServerBuilder& builder, const ServerOptions& options) {
  builder.SetMaxReceiveMessageSize(static_cast<int>(
      std::min<uint64_t>(options.memory.sizes.max_source + jobs::kMessageSlack, INT_MAX)));
  // Past this, gRPC ends calls with RESOURCE_EXHAUSTED. Nothing else bounds what clients send
  // unasked, since we see a message only once it is whole.
  builder.SetResourceQuota(grpc::ResourceQuota().Resize(options.memory.network));
  // Calls that are open by then may take as long as they need.
  if (options.max_connection_seconds > 0) {
    builder.AddChannelArgument(
        GRPC_ARG_MAX_CONNECTION_AGE_MS,
        static_cast<int>(std::clamp(options.max_connection_seconds * 1000, 1.0, 1e9)));
  }
  // A connection that never speaks gives its descriptor back.
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, 20'000);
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
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> acceptor;
  std::unique_ptr<grpc::Server> server;
  std::unique_ptr<Listener> listener;
  std::vector<std::thread> threads;
};

absl::StatusOr<std::unique_ptr<Server>> Server::Start(ServerOptions options,
                                                      jobs::Scheduler& scheduler,
                                                      metrics::Metrics& metrics) {
  std::optional<Endpoint> endpoint;
  if (!IsUnixAddress(options.listen)) {
    FOLDRY_ASSIGN_OR_RETURN(const std::vector<Endpoint> endpoints, Resolve(options.listen));
    endpoint = ToListenOn(endpoints);
  }
  FOLDRY_RETURN_IF_ERROR(CheckAccess(options, !endpoint || endpoint->is_loopback));

  auto state = std::make_unique<State>(std::move(options), scheduler, metrics);
  Host& host = state->host;
  FOLDRY_RETURN_IF_ERROR(host.secrets.Load());
  FOLDRY_ASSIGN_OR_RETURN(state->listener, endpoint ? Listener::OnPort(*endpoint)
                                                    : Listener::OnPath(host.options.listen));
  // Never undone: gRPC's shutdown waits up to 10 s for a thread that once helped a large write.
  grpc_init();
  grpc::ServerBuilder builder;
  state->acceptor = builder.experimental().AddExternalConnectionAcceptor(
      grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD,
      host.secrets.Credentials());
  builder.RegisterService(&host.service);
  builder.RegisterAsyncGenericService(&host.other_methods);
  Tune(builder, host.options);
  host.queue = builder.AddCompletionQueue();
  state->server = builder.BuildAndStart();
  if (state->server == nullptr) return absl::InternalError("gRPC refused the server's settings");

  const uint32_t threads =
      host.options.threads != 0 ? host.options.threads : std::clamp(AvailableCores() / 4, 1U, 16U);
  for (uint32_t i = 0; i < threads; ++i) {
    for (const auto new_call : {NewCompileCall, NewBatchCall, NewStatsCall, NewStandardCall}) {
      host.Listen(new_call(host));
    }
    state->threads.emplace_back([&host] {
      void* tag = nullptr;
      bool ok = false;
      while (host.queue->Next(&tag, &ok)) Event::Fire(tag, ok);
    });
  }
  const auto hand_over = [acceptor = state->acceptor.get()](int listener, int connection) {
    grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters accepted;
    accepted.listener_fd = listener;
    accepted.fd = connection;
    acceptor->HandleNewConnection(&accepted);
  };
  state->listener->Start(hand_over, kSpareFiles + kSpareFilesPerWorker * scheduler.workers(),
                         metrics);
  return std::unique_ptr<Server>(new Server(std::move(state)));
}

Server::Server(std::unique_ptr<State> state) : state_(std::move(state)) {}

Server::~Server() {
  BeginDrain();
  Sweep();
  state_->listener = nullptr;
  // The moment is for the last responses to leave.
  state_->server->Shutdown(std::chrono::system_clock::now() + std::chrono::milliseconds(100));
  state_->host.AwaitNoCalls();
  state_->host.queue->Shutdown();
  for (std::thread& thread : state_->threads) thread.join();
}

const std::string& Server::address() const { return state_->listener->address(); }

size_t Server::Sweep() {
  Host& host = state_->host;
  host.secrets.Reload();
  for (const std::shared_ptr<Call>& call : host.OpenCalls()) call->Sweep();
  return host.CountOpenCalls();
}

void Server::BeginDrain() { state_->host.draining = true; }

void Server::RefreshMetrics() const {
  const Host& host = state_->host;
  host.metrics.Set(metrics::Gauge::kQueueBytes, static_cast<double>(host.admission.used()));
  host.metrics.Set(metrics::Gauge::kCalls, static_cast<double>(host.CountOpenCalls()));
  host.metrics.Set(metrics::Gauge::kReloadFailing, host.secrets.is_stale() ? 1 : 0);
  host.metrics.Set(metrics::Gauge::kUnsentBytes, static_cast<double>(host.unsent->used()));
}

}  // namespace foldry::rpc
