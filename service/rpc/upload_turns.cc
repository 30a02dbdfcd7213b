#include "service/rpc/upload_turns.h"

#include <algorithm>
#include <utility>

#include "absl/algorithm/container.h"

namespace foldry::rpc {
namespace {

// Enough to keep a connection busy. More would only keep room from other calls.
constexpr size_t kTurnsOfOneCall = 4;
// A client that is slower than this loses its turn while others wait. Its upload may go on.
constexpr double kLeastBytesPerSecond = 8 << 20;

}  // namespace

jobs::Admission::Grant UploadRoom::Take(const void* call, uint64_t bytes, bool minds_queue) {
  const std::lock_guard lock(mutex_);
  // The first in line asks only a few times a second, so others may pass it while that leaves room.
  const bool may_ask =
      (line_.empty() || line_.front() == call || room_.used() + bytes < room_.limit() / 2) &&
      (!minds_queue || queue_.used() + room_.used() < queue_.limit());
  jobs::Admission::Grant grant;
  if (may_ask) grant = room_.AdmitBelow(room_.limit(), bytes);
  if (grant) {
    std::erase(line_, call);
  } else if (!absl::c_linear_search(line_, call)) {
    line_.push_back(call);
  }
  return grant;
}

void UploadRoom::Leave(const void* call) {
  const std::lock_guard lock(mutex_);
  std::erase(line_, call);
}

bool UploadRoom::IsWanted() {
  const std::lock_guard lock(mutex_);
  return !line_.empty();
}

void UploadTurns::Want(const Digest& source, uint64_t size) {
  wanted_.push_back({source, size, Clock::now()});
}

std::optional<Digest> UploadTurns::Next() {
  if (wanted_.empty() || is_overdue_ || turns_.size() >= kTurnsOfOneCall) {
    LeaveLine();
    return std::nullopt;
  }
  const Wanted next = wanted_.front();
  jobs::Admission::Grant grant =
      room_.Take(this, next.size, /*minds_queue=*/SecondsSince(next.since) < patience_seconds_);
  is_in_line_ = !grant;
  if (!grant) return std::nullopt;
  if (turns_.empty()) awaited_since_ = Clock::now();
  turns_[next.source] = std::move(grant);
  wanted_.pop_front();
  return next.source;
}

void UploadTurns::Forget(const Digest& source) {
  is_overdue_ = false;
  if (turns_.erase(source) != 0) {
    awaited_since_ = Clock::now();
  } else {
    std::erase_if(wanted_, [&](const Wanted& wanted) { return wanted.source == source; });
  }
}

bool UploadTurns::EndOverdueTurns() {
  if (turns_.empty()) return false;
  double patience = patience_seconds_;
  if (room_.IsWanted()) {
    uint64_t largest = 0;
    for (const auto& turn : turns_) largest = std::max(largest, turn.second.bytes());
    patience = std::min(patience, 1 + static_cast<double>(largest) / kLeastBytesPerSecond);
  }
  if (SecondsSince(awaited_since_) <= patience) return false;
  turns_.clear();
  is_overdue_ = true;
  return true;
}

void UploadTurns::Clear() {
  wanted_.clear();
  turns_.clear();
  LeaveLine();
}

void UploadTurns::LeaveLine() {
  if (std::exchange(is_in_line_, false)) room_.Leave(this);
}

}  // namespace foldry::rpc
