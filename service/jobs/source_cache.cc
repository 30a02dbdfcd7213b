#include "service/jobs/source_cache.h"

#include <utility>

#include "service/cache/memory.h"

namespace foldry::jobs {

SourceCache::SourceCache(const Keys& keys, uint64_t capacity_bytes)
    : keys_(keys), capacity_(capacity_bytes), store_(cache::NewMemoryStore(capacity_bytes)) {}

void SourceCache::Keep(Job& job) {
  if (capacity_ == 0) return;
  const auto keep = [&](const Digest& digest, SourcePtr& bytes) {
    if (bytes == nullptr) return;
    const Digest key = keys_.OfSource(*job.task, digest);
    if (auto kept = store_->Get(key)) {
      bytes = std::move(kept->value);
    } else {
      store_->Put(key, bytes);
    }
  };
  keep(job.digest, job.source);
  for (size_t i = 0; i < job.files.size(); ++i) keep(job.task->files[i], job.files[i]);
}

bool SourceCache::Fill(Job& job) {
  return job.Fill([&](const Digest& digest) -> SourcePtr {
    const auto hit = store_->Get(keys_.OfSource(*job.task, digest));
    std::shared_ptr<const void> loan = hit ? Lend(hit->value) : nullptr;
    if (loan == nullptr) return nullptr;
    job.loans.push_back(std::move(loan));
    return hit->value;
  });
}

std::shared_ptr<const void> SourceCache::Lend(const SourcePtr& source) {
  {
    const std::lock_guard lock(mutex_);
    if (!loans_.contains(source.get())) {
      if (lent_bytes_ + source->size() > capacity_) return nullptr;
      lent_bytes_ += source->size();
    }
    ++loans_[source.get()];
  }
  return {source.get(), [this, source](const void* /*unused*/) {
            const std::lock_guard lock(mutex_);
            const auto loans = loans_.find(source.get());
            if (--loans->second > 0) return;
            loans_.erase(loans);
            lent_bytes_ -= source->size();
          }};
}

}  // namespace foldry::jobs
