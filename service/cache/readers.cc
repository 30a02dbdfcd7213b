#include "service/cache/readers.h"

namespace foldry::cache {
namespace {

// Each has 2 MiB of pages.
constexpr int kMostReaders = 8;
// A process has one lock on the file, so reads that always overlap would keep others from writing.
constexpr int kMostOverlappingReads = 64;

}  // namespace

void Readers::Lend(absl::FunctionRef<void(Database&)> read) {
  std::unique_lock lock(mutex_);
  returned_.wait(
      lock, [&] { return lent_ < kMostReaders && overlapping_reads_ < kMostOverlappingReads; });
  ++lent_;
  ++overlapping_reads_;
  if (idle_.empty()) idle_.push_back(std::make_unique<Database>(directory_, patience_));
  std::unique_ptr<Database> database = std::move(idle_.back());
  idle_.pop_back();
  lock.unlock();

  read(*database);

  lock.lock();
  idle_.push_back(std::move(database));
  if (--lent_ == 0) overlapping_reads_ = 0;
  returned_.notify_all();
}

}  // namespace foldry::cache
