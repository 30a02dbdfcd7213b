// Worker processes, each driven by a thread, and the queue that they share.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "service/pool/worker.h"

namespace foldry::pool {

// Clients take turns, however many jobs each has queued.
using ClientId = uint64_t;

class Work {
 public:
  virtual ~Work() = default;

  // Called at most once, on the worker's thread.
  virtual void Run(Worker& worker) = 0;

  // The one call that Run makes, if that is sure to be brief. Such work may go to a worker in a
  // group. The request's text must last as long as the work.
  virtual std::optional<Request> BriefRequest() const { return std::nullopt; }

 private:
  friend class Pool;

  std::atomic<bool> cancelled_ = false;
  // The pool's lock guards the rest.
  SourcePtr source_;
  // Those in whose queues it stands.
  std::vector<ClientId> clients_;
  bool started_ = false;
  int times_passed_over_ = 0;
};

// Thread-safe.
class Pool {
 public:
  struct Load {
    uint32_t workers = 0;
    uint32_t busy = 0;
    uint64_t queued = 0;
  };

  // `size` 0 stands for one worker a core. Workers start as work arrives.
  Pool(Program program, uint32_t size, Limits limits, metrics::Metrics& metrics);
  // Cancels what runs, and drops what waits.
  ~Pool();

  // Starts every worker now, and from then on replaces those that die while idle.
  void KeepFull();

  // Work may be queued for several clients, and runs in the turn that comes first. A worker that
  // holds `source` is preferred.
  void Enqueue(ClientId client, const std::shared_ptr<Work>& work, const SourcePtr& source);

  // Work that waits never runs. Work that runs finds its calls to the worker failing.
  void Cancel(Work& work);

  uint32_t size() const { return size_; }
  Load CurrentLoad() const;

 private:
  struct Seat {
    Seat(const Program& program, Limits limits, Allowance& allowance, metrics::Metrics& metrics)
        : worker(program, limits, allowance, metrics) {}

    // Other threads look at it only while the seat is idle.
    Worker worker;
    // The first runs, and the others follow it.
    std::vector<std::shared_ptr<Work>> group;
    std::condition_variable wake;
    std::thread thread;
  };
  using Queue = std::deque<std::shared_ptr<Work>>;

  void Drive(Seat& seat);
  // These need the lock.
  void AddSeat();
  // Moves the work whose turn it is to the seat's group, unless it must be brief and is not.
  bool Claim(Seat& seat, bool only_brief);
  void RunGroup(Seat& seat, std::unique_lock<std::mutex>& lock);
  // Looks after a worker that has nothing to do.
  void Tend(Seat& seat, std::unique_lock<std::mutex>& lock) const;
  std::shared_ptr<Work> Choose(const Seat& seat, const Queue& queue) const;
  void Dequeue(Work& work);

  const Program program_;
  const uint32_t size_;
  const Limits limits_;
  Allowance allowance_;
  metrics::Metrics& metrics_;

  mutable std::mutex mutex_;
  std::list<Seat> seats_;
  // The most recently used is last, and is woken first: its caches are warm.
  std::vector<Seat*> idle_;
  absl::flat_hash_map<ClientId, Queue> queues_;
  // The keys of queues_, in the order of their turns.
  std::deque<ClientId> turns_;
  // For each source, the number of its jobs in the queues, and in the seats' groups.
  absl::flat_hash_map<const std::string*, size_t> waiting_;
  absl::flat_hash_map<const std::string*, size_t> claims_;
  uint64_t queued_ = 0;
  bool keep_full_ = false;
  bool stopping_ = false;
};

}  // namespace foldry::pool
