#include "service/metrics/exposer.h"

#include <prometheus/exposer.h>

#include <exception>
#include <vector>

#include "core/base/status.h"

namespace foldry::metrics {

absl::StatusOr<int> Expose(const std::string& address,
                           const std::shared_ptr<prometheus::Collectable>& series) {
  // Never destroyed, since its web server takes two seconds to stop.
  static prometheus::Exposer* exposer = nullptr;
  try {
    // A connection holds a thread until it has sent its request, or its time is up.
    exposer = new prometheus::Exposer(std::vector<std::string>{
        "listening_ports", address, "num_threads", "64", "request_timeout_ms", "1000"});
  } catch (const std::exception&) {
    return Invalid("cannot serve metrics on ", address,
                   ": the port is taken or the address is not this machine's; change --metrics");
  }
  exposer->RegisterCollectable(series);
  return exposer->GetListeningPorts().at(0);
}

}  // namespace foldry::metrics
