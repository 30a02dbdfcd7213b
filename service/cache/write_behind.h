// The queue and the thread that keep a tier's writes and upkeep off the path of requests.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "service/cache/store.h"

namespace foldry::cache {

// Thread-safe. The thread starts with the first piece of work.
class WriteBehind {
 public:
  // The most that waits or is being written. A larger value is taken only if it is the only one.
  static constexpr uint64_t kQueueBytes = uint64_t{48} << 20;

  struct Item {
    Digest key;
    // Null for a note that the entry was used.
    Value value;
  };
  using Write = std::function<void(absl::Span<const Item> batch)>;
  // Does one short step, and returns the pause before the next if there is more to do.
  using Upkeep = std::function<std::optional<std::chrono::milliseconds>()>;

  // Both are called on the queue's thread only.
  WriteBehind(Write write, Upkeep upkeep);
  // Writes what is queued, and leaves upkeep unfinished.
  ~WriteBehind();

  // False if the queue is full.
  bool Push(const Digest& key, Value value);
  void WaitAndPush(const Digest& key, Value value);
  // The value that waits to be written under this key, or null.
  Value Find(const Digest& key) const;
  void Flush();
  // Does nothing if a step is already planned.
  void PlanUpkeep(std::chrono::milliseconds pause);

 private:
  using Clock = std::chrono::steady_clock;

  // These three need the mutex.
  bool HasRoomFor(const Value& value) const;
  void Append(const Digest& key, Value value);
  void Wake();
  void Run();
  void WriteBatch(std::unique_lock<std::mutex>& lock);

  const Write write_;
  const Upkeep upkeep_;

  mutable std::mutex mutex_;
  std::condition_variable work_;
  std::condition_variable progress_;
  std::deque<Item> queue_;
  // These two include the batch that is being written.
  absl::flat_hash_map<Digest, Value> unwritten_;
  uint64_t bytes_ = 0;
  uint64_t pushed_ = 0;
  uint64_t finished_ = 0;
  int flushing_ = 0;
  bool stopping_ = false;
  std::optional<Clock::time_point> next_upkeep_;
  std::thread thread_;
};

}  // namespace foldry::cache
