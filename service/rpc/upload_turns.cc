#include "service/rpc/upload_turns.h"

#include <utility>

namespace foldry::rpc {

void UploadTurns::Want(const Digest& source, uint64_t size) {
  wanted_.push_back({source, size, Clock::now()});
}

std::optional<Digest> UploadTurns::Next() {
  if (wanted_.empty()) return std::nullopt;
  const Wanted next = wanted_.front();
  const bool would_be_refused = queue_.used() + uploads_.used() >= queue_.limit();
  if (would_be_refused && SecondsSince(next.since) < patience_seconds_) return std::nullopt;
  jobs::Admission::Grant grant = uploads_.AdmitBelow(uploads_.limit(), next.size);
  if (!grant) return std::nullopt;
  turns_[next.source] = {std::move(grant), Clock::now()};
  wanted_.pop_front();
  return next.source;
}

void UploadTurns::Arrived(const Digest& source) {
  if (turns_.erase(source) != 0) return;
  std::erase_if(wanted_, [&](const Wanted& wanted) { return wanted.source == source; });
}

void UploadTurns::EndOverdueTurns() {
  absl::erase_if(turns_, [&](const auto& turn) {
    return SecondsSince(turn.second.since) > patience_seconds_;
  });
}

void UploadTurns::Clear() {
  wanted_.clear();
  turns_.clear();
}

}  // namespace foldry::rpc
