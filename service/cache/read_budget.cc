#include "service/cache/read_budget.h"

namespace foldry::cache {

ReadBudget::Share::~Share() {
  if (bytes_ == 0) return;
  const std::lock_guard lock(budget_.mutex_);
  budget_.taken_ -= bytes_;
  budget_.returned_.notify_all();
}

bool ReadBudget::Share::Take(uint64_t bytes, Clock::time_point deadline) {
  if (bytes_ > 0) return true;
  std::unique_lock lock(budget_.mutex_);
  const auto fits = [&] { return budget_.taken_ == 0 || budget_.taken_ + bytes <= kBytes; };
  if (!budget_.returned_.wait_until(lock, deadline, fits)) return false;
  budget_.taken_ += bytes;
  bytes_ = bytes;
  return true;
}

}  // namespace foldry::cache
