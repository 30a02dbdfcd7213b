// The gRPC server: CompilerService, health and reflection.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "service/jobs/budget.h"
#include "service/jobs/scheduler.h"
#include "service/metrics/metrics.h"
#include "service/rpc/secrets.h"

namespace foldry::rpc {

struct ServerOptions {
  // HOST:PORT or unix:PATH.
  std::string listen = "127.0.0.1:50051";
  SecretFiles secrets;
  // Lets the server listen beyond loopback with neither tokens nor a client CA.
  bool allow_unauthenticated = false;

  jobs::MemoryPlan memory;
  uint32_t max_jobs = 100'000;
  uint32_t max_calls = 2000;
  // How long a client may leave a response untaken.
  double stall_seconds = 60;
  // After this long a client is told to connect anew for its next call. 0 stands for never.
  double max_connection_seconds = 1800;
  // 0 chooses by the number of cores.
  uint32_t threads = 0;
};

// One thread at a time may use it. The scheduler and the metrics must outlive it.
class Server {
 public:
  static absl::StatusOr<std::unique_ptr<Server>> Start(ServerOptions options,
                                                       jobs::Scheduler& scheduler,
                                                       metrics::Metrics& metrics);
  // Cancels the calls that are left.
  ~Server();

  // With the port that was chosen for port 0.
  const std::string& address() const;

  // Call a few times a second. Reloads the secrets, and ends stalled calls and, while draining,
  // idle ones. Returns how many calls are open.
  size_t Sweep();

  // From now on new calls are refused, and health checks say so.
  void BeginDrain();

  // Sets the gauges. Any thread may call it.
  void RefreshMetrics() const;

 private:
  struct State;
  explicit Server(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace foldry::rpc
