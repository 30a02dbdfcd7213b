// Bounds the bytes that all the reads of one tier are receiving at a time.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>

#include "service/base/clock.h"

namespace foldry::cache {

// Thread-safe. A read takes all that it will need at once, so whoever holds a share can finish.
class ReadBudget {
 public:
  static constexpr uint64_t kBytes = uint64_t{48} << 20;

  // One read's share, which it holds until it is destroyed.
  class Share {
   public:
    explicit Share(ReadBudget& budget) : budget_(budget) {}
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share();

    // True at once if it is held already. More than the whole budget is given to one read alone.
    bool Take(uint64_t bytes, Clock::time_point deadline);

   private:
    ReadBudget& budget_;
    uint64_t bytes_ = 0;
  };

 private:
  std::mutex mutex_;
  std::condition_variable returned_;
  uint64_t taken_ = 0;
};

}  // namespace foldry::cache
