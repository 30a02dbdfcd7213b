#include "service/pool/allowance.h"

namespace foldry::pool {

Allowance::Allowance(uint64_t pool_bytes, uint32_t workers, uint64_t job_bytes)
    : share_(pool_bytes / 2 / workers) {
  const uint64_t lacking = job_bytes > share_ ? job_bytes - share_ : 1;
  free_loans_ = std::clamp<uint64_t>(pool_bytes / 2 / lacking, 1, workers);
  loan_ = pool_bytes / 2 / free_loans_;
}

bool Allowance::Borrow(absl::FunctionRef<bool()> gives_up) {
  std::unique_lock lock(mutex_);
  const uint64_t number = next_number_++;
  line_.push_back(number);
  const auto is_served = [&] { return free_loans_ > 0 && line_.front() == number; };
  while (!is_served() && !gives_up()) changed_.wait_for(lock, std::chrono::milliseconds(20));
  const bool served = is_served();
  if (served) --free_loans_;
  std::erase(line_, number);
  return served;
}

void Allowance::Repay() {
  const std::lock_guard lock(mutex_);
  ++free_loans_;
  changed_.notify_all();
}

bool Allowance::IsWanted() const {
  const std::lock_guard lock(mutex_);
  return !line_.empty();
}

}  // namespace foldry::pool
