// Shares the pool's memory. Half is divided evenly among the workers. The other half is lent to the
// few whose job needs more, so a large job can run where not all workers could have one at once.
#pragma once

#include <algorithm>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>

#include "absl/functional/function_ref.h"

namespace foldry::pool {

// Thread-safe. Its sizes are those of a worker and its tools together.
class Allowance {
 public:
  static uint64_t LargestJob(uint64_t pool_bytes, uint32_t workers) {
    return pool_bytes / 2 / workers + pool_bytes / 2;
  }

  // Each loan is large enough for a job of `job_bytes`, if that is at most LargestJob.
  Allowance(uint64_t pool_bytes, uint32_t workers, uint64_t job_bytes);

  uint64_t without_loan() const { return share_; }
  uint64_t with_loan() const { return share_ + loan_; }

  // Waits in line for a loan, and returns false if `gives_up` says so first.
  bool Borrow(absl::FunctionRef<bool()> gives_up);
  bool TryBorrow() {
    return Borrow([] { return true; });
  }
  void Repay();
  bool IsWanted() const;

 private:
  const uint64_t share_;
  uint64_t loan_ = 0;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  uint64_t free_loans_ = 0;
  uint64_t next_number_ = 0;
  std::deque<uint64_t> line_;
};

}  // namespace foldry::pool
