// Two ways for an object that many threads share to save work. Neither ever waits.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <utility>

namespace foldry {

// A value that is made when it is first needed. Threads that race may each make it, and all then
// use the one that was ready first.
template <typename Value>
class Lazy {
 public:
  Lazy() = default;
  Lazy(Lazy&&) = delete;
  ~Lazy() { delete Find(); }

  // Null until it is set.
  const Value* Find() const { return value_.load(std::memory_order_acquire); }

  const Value& Offer(std::unique_ptr<const Value> value) const {
    const Value* earlier = nullptr;
    if (!value_.compare_exchange_strong(earlier, value.get(), std::memory_order_acq_rel))
      return *earlier;
    return *value.release();
  }

 private:
  mutable std::atomic<const Value*> value_ = nullptr;
};

// A value that is left over from earlier work. Its first taker is spared making it again.
template <typename Value>
class Spare {
 public:
  // Only before the object is shared.
  void Leave(Value value) { value_ = std::move(value); }

  std::optional<Value> Take() const {
    if (is_taken_.load(std::memory_order_relaxed) || is_taken_.exchange(true)) return std::nullopt;
    return std::exchange(value_, std::nullopt);
  }

 private:
  mutable std::optional<Value> value_;
  mutable std::atomic<bool> is_taken_ = false;
};

}  // namespace foldry
