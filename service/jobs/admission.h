// Bounds the bytes of the requests whose jobs have not ended.
#pragma once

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

  // A caller that can get on with what it has (`is_busy`) may fill only the first half, which
  // keeps room for newcomers. Any other is admitted whatever the size if nobody else holds
  // anything, so that no request is refused for ever. `held` is what the caller holds now.
  Grant Admit(uint64_t bytes, uint64_t held, bool is_busy) {
    const uint64_t before = used_.fetch_add(bytes);
    Grant grant(this, bytes);
    const bool fits =
        is_busy ? before + bytes <= limit_ / 2 : before + bytes <= limit_ || before == held;
    return fits ? std::move(grant) : Grant();
  }

  uint64_t used() const { return used_; }
  uint64_t limit() const { return limit_; }

 private:
  const uint64_t limit_;
  std::atomic<uint64_t> used_ = 0;
};

}  // namespace foldry::jobs
