// A completion queue's tag.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <utility>

namespace foldry::rpc {

// One kind of operation on a call, of which at most one is pending.
class Event {
 public:
  explicit Event(std::function<void(bool ok)> handler) : handler_(std::move(handler)) {}

  // Returns the tag. `owner` stays alive until the handler has run.
  void* Arm(std::shared_ptr<void> owner) {
    owner_ = std::move(owner);
    armed_.store(true, std::memory_order_release);
    return this;
  }

  // For an operation that will never complete.
  void Disarm() { owner_ = nullptr; }

  static void Fire(void* tag, bool ok) {
    auto* event = static_cast<Event*>(tag);
    event->armed_.exchange(false, std::memory_order_acquire);
    const std::shared_ptr<void> owner = std::move(event->owner_);
    event->handler_(ok);
  }

 private:
  std::function<void(bool ok)> handler_;
  std::shared_ptr<void> owner_;
  // The queue orders Arm before Fire, but inside gRPC, where ThreadSanitizer does not see it.
  std::atomic<bool> armed_ = false;
};

}  // namespace foldry::rpc
