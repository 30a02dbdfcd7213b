// The web server for /metrics. Apart from Metrics, so that the C++ client need not link one.
#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "service/metrics/metrics.h"

namespace foldry::metrics {

// Serves `series` over HTTP until the process ends, and returns the port.
absl::StatusOr<int> Expose(const std::string& address,
                           const std::shared_ptr<prometheus::Collectable>& series);

}  // namespace foldry::metrics
