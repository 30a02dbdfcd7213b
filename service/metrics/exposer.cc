#include "service/metrics/exposer.h"

#include <prometheus/exposer.h>

#include <exception>

int FoldryExposeMetrics(const char* address,
                        const std::shared_ptr<prometheus::Collectable>& metrics) {
  // Never destroyed, since its web server takes two seconds to stop.
  static prometheus::Exposer* exposer = nullptr;
  try {
    exposer = new prometheus::Exposer(address);
  } catch (const std::exception&) {
    return 0;
  }
  exposer->RegisterCollectable(metrics);
  return exposer->GetListeningPorts().at(0);
}
