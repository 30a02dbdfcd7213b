// Bounds the bytes that calls hold together, such as those of requests whose jobs have not ended.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <utility>

namespace foldry::jobs {

// Thread-safe.
class Admission {
 public:
  // Gives its bytes back when it is destroyed.
  class Grant {
   public:
    Grant() = default;
    Grant(Admission* owner, uint64_t bytes) : owner_(owner), bytes_(bytes) {}
    Grant(Grant&& other) noexcept { *this = std::move(other); }
    Grant& operator=(Grant&& other) noexcept {
      std::swap(owner_, other.owner_);
      std::swap(bytes_, other.bytes_);
      return *this;
    }
    ~Grant() {
      if (owner_ != nullptr) owner_->used_ -= bytes_;
    }

    explicit operator bool() const { return owner_ != nullptr; }
    uint64_t bytes() const { return bytes_; }

   private:
    Admission* owner_ = nullptr;
    uint64_t bytes_ = 0;
  };

  explicit Admission(uint64_t limit) : limit_(limit) {}

  // Admits any size while less than `ceiling` is in use, so that nothing is too large for ever.
  Grant AdmitBelow(uint64_t ceiling, uint64_t bytes) {
    for (uint64_t before = used_; before < ceiling;) {
      if (used_.compare_exchange_weak(before, before + bytes)) return {this, bytes};
    }
    return {};
  }

  // A caller that can get on with what it has (`is_busy`) may fill only the first half, which
  // keeps room for newcomers. Any other is not kept out by the bytes that it holds itself.
  Grant Admit(uint64_t bytes, uint64_t held, bool is_busy) {
    if (is_busy) return bytes > limit_ / 2 ? Grant() : AdmitBelow(limit_ / 2 - bytes + 1, bytes);
    return AdmitBelow(std::max(limit_, held + 1), bytes);
  }

  uint64_t used() const { return used_; }
  uint64_t limit() const { return limit_; }

 private:
  const uint64_t limit_;
  std::atomic<uint64_t> used_ = 0;
};

}  // namespace foldry::jobs
