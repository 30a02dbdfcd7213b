#include "service/client/couriers.h"

#include <utility>

namespace foldry::client {
namespace {

// For fewer, waking a thread takes longer than the work that it takes over.
constexpr size_t kLeastParcels = 4;

}  // namespace

Couriers::~Couriers() {
  Flush();
  {
    const std::lock_guard lock(mutex_);
    is_closed_ = true;
  }
  changed_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void Couriers::Add(size_t index, Reply reply, std::shared_ptr<const void> backing) {
  if (most_threads_ == 0) {
    done_(index, reply);
  } else {
    added_.push_back({index, std::move(reply), std::move(backing)});
  }
}

void Couriers::Flush() {
  if (added_.size() < kLeastParcels) {
    for (const Parcel& parcel : added_) done_(parcel.index, parcel.reply);
    added_.clear();
    return;
  }
  if (threads_.size() < most_threads_) threads_.emplace_back([this] { Deliver(); });
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return waiting_.size() < most_threads_; });
  waiting_.push_back(std::exchange(added_, {}));
  changed_.notify_one();
}

void Couriers::Deliver() {
  while (true) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return is_closed_ || !waiting_.empty(); });
    if (waiting_.empty()) return;
    const std::vector<Parcel> parcels = std::move(waiting_.front());
    if (waiting_.size() == most_threads_) changed_.notify_all();
    waiting_.pop_front();
    lock.unlock();
    for (const Parcel& parcel : parcels) done_(parcel.index, parcel.reply);
  }
}

}  // namespace foldry::client
