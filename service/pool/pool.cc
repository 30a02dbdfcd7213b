#include "service/pool/pool.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/container/inlined_vector.h"
#include "service/base/resources.h"

namespace foldry::pool {
namespace {

// How far into a client's queue a worker looks for a source that it holds, and how often the first
// in the queue may be passed over for that.
constexpr int kAffinityReach = 64;

// Under load a worker gets several brief jobs at once, and so need not wait for each.
constexpr size_t kMostInGroup = Mailboxes::kCount;

constexpr std::chrono::milliseconds kIdleCheckPeriod(250);

void CountDown(absl::flat_hash_map<const std::string*, size_t>& counts, const SourcePtr& source) {
  if (const auto count = counts.find(source.get()); --count->second == 0) counts.erase(count);
}

}  // namespace

Pool::Pool(Program program, uint32_t size, Limits limits, metrics::Metrics& metrics)
    : program_(std::move(program)),
      size_(size == 0 ? AvailableCores() : size),
      limits_(limits),
      allowance_(limits.pool_memory_bytes, size_, limits.job_memory_bytes),
      metrics_(metrics) {}

Pool::~Pool() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    for (Seat& seat : seats_) {
      for (const auto& work : seat.group) work->cancelled_ = true;
      seat.wake.notify_one();
    }
  }
  for (Seat& seat : seats_) seat.thread.join();
}

void Pool::KeepFull() {
  const std::lock_guard lock(mutex_);
  keep_full_ = true;
  while (seats_.size() < size_) AddSeat();
}

void Pool::AddSeat() {
  Seat& seat = seats_.emplace_back(program_, limits_, allowance_, metrics_);
  seat.thread = std::thread([this, &seat] { Drive(seat); });
}

void Pool::Enqueue(ClientId client, const std::shared_ptr<Work>& work, const SourcePtr& source) {
  std::unique_lock lock(mutex_);
  auto& clients = work->clients_;
  if (stopping_ || work->started_ || work->cancelled_ ||
      std::find(clients.begin(), clients.end(), client) != clients.end()) {
    return;
  }
  Queue& queue = queues_[client];
  if (queue.empty()) turns_.push_back(client);
  queue.push_back(work);
  clients.push_back(client);
  if (clients.size() > 1) return;
  work->source_ = source;
  ++queued_;
  ++waiting_[source.get()];

  if (idle_.empty()) {
    if (seats_.size() < size_) AddSeat();
    return;
  }
  auto chosen = std::find_if(idle_.rbegin(), idle_.rend(), [&](const Seat* seat) {
    return absl::c_linear_search(seat->worker.HeldSources(), source.get());
  });
  if (chosen == idle_.rend()) chosen = idle_.rbegin();
  Seat* seat = *chosen;
  idle_.erase(std::next(chosen).base());
  lock.unlock();
  seat->wake.notify_one();
}

void Pool::Cancel(Work& work) {
  work.cancelled_ = true;
  const std::lock_guard lock(mutex_);
  Dequeue(work);
}

void Pool::Dequeue(Work& work) {
  if (work.clients_.empty()) return;
  --queued_;
  CountDown(waiting_, work.source_);
  for (const ClientId client : std::exchange(work.clients_, {})) {
    Queue& queue = queues_[client];
    queue.erase(std::find_if(queue.begin(), queue.end(),
                             [&](const auto& queued) { return queued.get() == &work; }));
    if (queue.empty()) {
      queues_.erase(client);
      turns_.erase(std::find(turns_.begin(), turns_.end(), client));
    }
  }
}

// Best is a variant of a source that this worker holds; next, a source that no other is on.
std::shared_ptr<Work> Pool::Choose(const Seat& seat, const Queue& queue) const {
  if (queue.front()->times_passed_over_++ >= kAffinityReach) return queue.front();
  const auto reach = queue.begin() + std::min<ptrdiff_t>(std::ssize(queue), kAffinityReach);
  // Most sources have one job, and then the search would only read the whole queue.
  const auto is_queued = [&](const std::string* source) { return waiting_.contains(source); };
  absl::InlinedVector<const std::string*, kMostInGroup + worker::kSlots> wanted;
  std::ranges::copy_if(seat.worker.HeldSources(), std::back_inserter(wanted), is_queued);
  for (const auto& work : seat.group) {
    if (is_queued(work->source_.get())) wanted.push_back(work->source_.get());
  }
  auto chosen = wanted.empty() ? reach : std::find_if(queue.begin(), reach, [&](const auto& work) {
    return absl::c_linear_search(wanted, work->source_.get());
  });
  if (chosen == reach) {
    chosen = std::find_if(queue.begin(), reach,
                          [&](const auto& work) { return !claims_.contains(work->source_.get()); });
  }
  return chosen == reach ? queue.front() : *chosen;
}

bool Pool::Claim(Seat& seat, bool only_brief) {
  const ClientId client = turns_.front();
  std::shared_ptr<Work> work = Choose(seat, queues_[client]);
  if (only_brief && !work->BriefRequest()) return false;
  turns_.pop_front();
  turns_.push_back(client);
  Dequeue(*work);
  work->started_ = true;
  ++claims_[work->source_.get()];
  seat.group.push_back(std::move(work));
  return true;
}

// Only this thread changes the group, so it may read it without the lock.
void Pool::RunGroup(Seat& seat, std::unique_lock<std::mutex>& lock) {
  if (seat.group.size() > 1) {
    lock.unlock();
    absl::InlinedVector<Request, kMostInGroup> requests;
    for (const auto& work : seat.group) requests.push_back(*work->BriefRequest());
    seat.worker.SendAhead(requests);
    lock.lock();
  }
  std::shared_ptr<Work> finished;
  while (!seat.group.empty()) {
    std::shared_ptr<Work> work = seat.group.front();
    lock.unlock();
    finished = nullptr;
    seat.worker.BeginJob(work->cancelled_);
    work->Run(seat.worker);
    seat.worker.ShedMemory();
    lock.lock();
    seat.group.erase(seat.group.begin());
    CountDown(claims_, work->source_);
    // To free a job takes longer than all else that is done under the lock.
    finished = std::move(work);
  }
}

void Pool::Tend(Seat& seat, std::unique_lock<std::mutex>& lock) const {
  const bool must_run = keep_full_;
  lock.unlock();
  seat.worker.Rest();
  // A job tries again, and reports the failure.
  if (must_run) seat.worker.EnsureRunning().IgnoreError();
  lock.lock();
}

void Pool::Drive(Seat& seat) {
  // Neither this thread nor its process, which inherits the policy, preempts another on waking.
  // That would cost both their caches, for every job.
  if (const sched_param none{}; sched_getscheduler(0) == SCHED_OTHER) {
    pthread_setschedparam(pthread_self(), SCHED_BATCH, &none);
  }
  std::unique_lock lock(mutex_);
  if (keep_full_) Tend(seat, lock);
  for (bool was_busy = false; !stopping_;) {
    if (turns_.empty()) {
      was_busy = false;
      idle_.push_back(&seat);
      seat.wake.wait_for(lock, kIdleCheckPeriod);
      // Whoever woke it has taken it off the list.
      if (std::erase(idle_, &seat) != 0 && !stopping_) Tend(seat, lock);
      continue;
    }
    Claim(seat, /*only_brief=*/false);
    // Only after a job has shown that the process answers, and while enough is left for the others.
    if (std::exchange(was_busy, true) && seat.group.front()->BriefRequest()) {
      while (seat.group.size() < kMostInGroup && queued_ > size_ &&
             Claim(seat, /*only_brief=*/true)) {
      }
    }
    RunGroup(seat, lock);
  }
}

Pool::Load Pool::CurrentLoad() const {
  const std::lock_guard lock(mutex_);
  Load load{.workers = size_, .queued = queued_};
  for (const Seat& seat : seats_) {
    if (seat.group.empty()) continue;
    ++load.busy;
    load.queued += seat.group.size() - 1;
  }
  return load;
}

}  // namespace foldry::pool
