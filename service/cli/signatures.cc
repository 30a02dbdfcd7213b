#include "service/cli/signatures.h"

#include <map>
#include <memory>
#include <mutex>

#include "core/base/status.h"
#include "service/client/client.h"

namespace foldry::cli {

absl::Status InspectEach(
    const builds::Settings& settings, size_t count,
    absl::FunctionRef<absl::StatusOr<std::string>(size_t index)> read,
    absl::FunctionRef<void(size_t index, const absl::StatusOr<Inspected>& result)> done) {
  const auto job = std::make_shared<v1::Job>(settings.job);
  job->mutable_inspect();
  // Opening the local cache takes longer than reading a module does.
  if (settings.options.remote.server.empty()) job->set_no_cache(true);

  std::mutex mutex;
  std::map<size_t, std::shared_ptr<const std::string>> running;
  std::map<size_t, absl::StatusOr<Inspected>> ended;
  size_t next = 0;
  const auto load = [&](size_t index) -> absl::StatusOr<client::Request> {
    FOLDRY_ASSIGN_OR_RETURN(std::string bytes, read(index));
    const std::lock_guard lock(mutex);
    return client::Request{job, running[index] = std::make_shared<std::string>(std::move(bytes))};
  };
  const auto collect = [&](size_t index, const client::Reply& reply) {
    const std::lock_guard lock(mutex);
    if (reply.status.ok()) {
      ended[index] = Inspected{*running[index], std::string(reply.signature)};
    } else {
      ended[index] = reply.status;
    }
    running.erase(index);
    for (; ended.contains(next); ++next) done(next, ended.extract(next).mapped());
  };
  return client::Client(settings.options).Run(count, load, collect);
}

}  // namespace foldry::cli
