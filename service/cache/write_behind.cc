#include "service/cache/write_behind.h"

#include <pthread.h>

#include <csignal>
#include <utility>

namespace foldry::cache {
namespace {

// Notes of use are worth less than values, and must not crowd them out.
constexpr size_t kMostItemsBeforeANote = 32768;
constexpr uint64_t kBatchBytes = uint64_t{4} << 20;
constexpr size_t kBatchItems = 512;
// How long a write waits for others to share its transaction or its round trip.
constexpr std::chrono::milliseconds kLinger{10};

uint64_t QueueCost(const Value& value) { return 128 + (value ? value->size() : 0); }

}  // namespace

WriteBehind::WriteBehind(Write write, Upkeep upkeep)
    : write_(std::move(write)), upkeep_(std::move(upkeep)) {}

WriteBehind::~WriteBehind() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  work_.notify_one();
  if (thread_.joinable()) thread_.join();
}

bool WriteBehind::Push(const Digest& key, Value value) {
  const std::lock_guard lock(mutex_);
  if (!HasRoomFor(value)) return false;
  Append(key, std::move(value));
  return true;
}

void WriteBehind::WaitAndPush(const Digest& key, Value value) {
  std::unique_lock lock(mutex_);
  progress_.wait(lock, [&] { return HasRoomFor(value); });
  Append(key, std::move(value));
}

bool WriteBehind::HasRoomFor(const Value& value) const {
  if (value == nullptr && queue_.size() >= kMostItemsBeforeANote) return false;
  return bytes_ + QueueCost(value) <= kQueueBytes || (value != nullptr && unwritten_.empty());
}

void WriteBehind::Append(const Digest& key, Value value) {
  bytes_ += QueueCost(value);
  ++pushed_;
  if (value) unwritten_[key] = value;
  queue_.push_back({key, std::move(value)});
  if (queue_.size() == 1) Wake();
}

Value WriteBehind::Find(const Digest& key) const {
  const std::lock_guard lock(mutex_);
  const auto found = unwritten_.find(key);
  return found == unwritten_.end() ? nullptr : found->second;
}

void WriteBehind::Flush() {
  std::unique_lock lock(mutex_);
  const uint64_t goal = pushed_;
  ++flushing_;
  work_.notify_one();
  progress_.wait(lock, [&] { return finished_ >= goal; });
  --flushing_;
}

void WriteBehind::PlanUpkeep(std::chrono::milliseconds pause) {
  const std::lock_guard lock(mutex_);
  if (next_upkeep_) return;
  next_upkeep_ = Clock::now() + pause;
  Wake();
}

void WriteBehind::Wake() {
  if (!stopping_ && !thread_.joinable()) {
    // The thread takes no signal: not the program's SIGTERM, nor SIGXFSZ from its own writes.
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    thread_ = std::thread([this] { Run(); });
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
  }
  work_.notify_one();
}

void WriteBehind::Run() {
  std::unique_lock lock(mutex_);
  while (!stopping_ || !queue_.empty()) {
    if (!stopping_ && next_upkeep_ && *next_upkeep_ <= Clock::now()) {
      next_upkeep_.reset();
      lock.unlock();
      const std::optional<std::chrono::milliseconds> pause = upkeep_();
      lock.lock();
      if (pause) next_upkeep_ = Clock::now() + *pause;
    }
    if (!queue_.empty()) {
      work_.wait_for(lock, kLinger, [&] {
        return stopping_ || flushing_ > 0 || bytes_ >= kBatchBytes || queue_.size() >= kBatchItems;
      });
      WriteBatch(lock);
    } else if (stopping_) {
      return;
    } else if (next_upkeep_) {
      const Clock::time_point due = *next_upkeep_;
      work_.wait_until(lock, due);
    } else {
      work_.wait(lock);
    }
  }
}

void WriteBehind::WriteBatch(std::unique_lock<std::mutex>& lock) {
  std::vector<Item> batch;
  uint64_t bytes = 0;
  while (!queue_.empty() && batch.size() < kBatchItems && bytes < kBatchBytes) {
    bytes += QueueCost(queue_.front().value);
    batch.push_back(std::move(queue_.front()));
    queue_.pop_front();
  }
  lock.unlock();
  write_(batch);
  lock.lock();
  for (const Item& item : batch) {
    const auto found = unwritten_.find(item.key);
    if (found != unwritten_.end() && found->second == item.value) unwritten_.erase(found);
  }
  bytes_ -= bytes;
  finished_ += batch.size();
  progress_.notify_all();
}

}  // namespace foldry::cache
