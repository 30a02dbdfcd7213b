#include "service/client/feed.h"

#include <utility>

#include "core/base/status.h"
#include "service/base/result.h"

namespace foldry::client {

absl::Status CheckAllText(const v1::Job& job) {
  if (v1::Job().ParseFromString(job.SerializeAsString())) return absl::OkStatus();
  return Invalid("an option has bytes that are not UTF-8; check the shell's encoding");
}

std::optional<Item> Feed::Next() {
  if (!returned_.empty()) {
    Item item = std::move(returned_.front());
    returned_.pop_front();
    return item;
  }
  while (next_ < count_) {
    const size_t index = next_++;
    absl::StatusOr<Request> request = load_(index);
    if (!request.ok()) {
      Done(index, {request.status()});
      continue;
    }
    if (const absl::Status text =
            request->job == last_job_ ? absl::OkStatus() : CheckAllText(*request->job);
        !text.ok()) {
      Done(index, {text});
      continue;
    }
    if (request->job->tool().files_size() != std::ssize(request->files)) {
      Done(index, {Invalid("a tool job needs the bytes of each of its files")});
      continue;
    }
    last_job_ = request->job;
    if (request->source != last_source_) {
      last_source_ = request->source;
      last_digest_.reset();
      variant_ = 0;
    }
    return Item{index, *std::move(request), last_digest_, variant_++};
  }
  return std::nullopt;
}

const Digest& Feed::Hash(Item& item) {
  if (!item.digest) item.digest = Sha256(*item.request.source);
  if (item.request.source == last_source_) last_digest_ = item.digest;
  return *item.digest;
}

Reply ReplyOf(absl::string_view result, v1::Tier tier) {
  ResultParts parts = SplitResult(result);
  return {absl::OkStatus(), tier, parts.artifact, parts.signature, std::move(parts.details)};
}

}  // namespace foldry::client
