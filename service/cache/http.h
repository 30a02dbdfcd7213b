// GET and PUT for a bucket's objects: several at once, signed, and over connections that are kept.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "service/base/clock.h"
#include "service/cache/bucket_options.h"
#include "service/cache/libcurl.h"
#include "service/cache/read_budget.h"

namespace foldry::cache {

struct HttpRequest {
  std::string url;
  // What to PUT. Empty for a GET.
  absl::string_view body;
};

struct HttpResponse {
  int status = 0;
  std::string body;
};

// Thread-safe. It follows no redirection, so credentials go only where the settings say.
class HttpClient {
 public:
  // An error is DEADLINE_EXCEEDED for silence, ABORTED for a connection that broke, OUT_OF_RANGE
  // for a body over the cap, and UNAVAILABLE if no connection could be made.
  using Done = absl::FunctionRef<void(size_t index, const absl::StatusOr<HttpResponse>& response)>;

  // `options` must outlive it.
  HttpClient(const Libcurl& curl, const BucketOptions& options) : curl_(curl), options_(options) {}

  // Calls `done` once for each request, in any order and on this thread.
  void Run(absl::Span<const HttpRequest> requests, Clock::time_point deadline, Done done);

 private:
  class Transfer;
  // A multi handle, which keeps its connections open and serves one thread at a time.
  using Connections = std::unique_ptr<CURLM, decltype(Libcurl::multi_cleanup)>;

  Connections TakeConnections();

  const Libcurl& curl_;
  const BucketOptions& options_;
  ReadBudget budget_;
  std::mutex mutex_;
  std::vector<Connections> idle_;
};

}  // namespace foldry::cache
