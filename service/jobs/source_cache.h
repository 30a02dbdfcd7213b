// The sources that clients have sent, kept so that further variants need no upload.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "service/cache/store.h"
#include "service/jobs/job.h"
#include "service/jobs/key.h"

namespace foldry::jobs {

// A job that takes a source from here keeps it alive past its eviction, so such loans may together
// be as large as the cache and no larger. Beyond that a source counts as missing, and the client's
// upload is charged to the queue. Thread-safe. It must outlive the jobs that it has filled.
class SourceCache {
 public:
  // A capacity of 0 keeps nothing.
  SourceCache(const Keys& keys, uint64_t capacity_bytes);

  // Keeps the sources that the job has. Equal ones become one pointer, by which the pool knows a
  // worker's sources.
  void Keep(Job& job);

  // Fills in what the job lacks from earlier jobs of its namespace. Returns whether it is whole.
  bool Fill(Job& job);

 private:
  // Null if there is no room. The loan ends with the last copy of what it returns.
  std::shared_ptr<const void> Lend(const SourcePtr& source);

  const Keys& keys_;
  const uint64_t capacity_;
  const std::shared_ptr<cache::Store> store_;
  std::mutex mutex_;
  // The number of loans of each source, and the bytes of those sources.
  absl::flat_hash_map<const std::string*, size_t> loans_;
  uint64_t lent_bytes_ = 0;
};

}  // namespace foldry::jobs
