// Divides one amount of memory among a server's caches, its queues and its workers.
#pragma once

#include <cstddef>
#include <cstdint>

namespace foldry::jobs {

// Room in a message, beside the largest source, for the jobs that come with it.
inline constexpr uint64_t kMessageSlack = uint64_t{4} << 20;

// All but `workers` are bytes. The defaults are what a server takes if its budget allows.
struct MemorySizes {
  uint64_t memory_cache = uint64_t{512} << 20;
  uint64_t source_cache = uint64_t{128} << 20;
  // Requests whose jobs have not ended.
  uint64_t queue = uint64_t{512} << 20;
  // Results that clients have yet to take.
  uint64_t unsent = uint64_t{256} << 20;
  uint64_t max_source = uint64_t{64} << 20;
  uint64_t job = uint64_t{2} << 30;
  // 0 stands for one a core, or as many as the budget can feed.
  uint32_t workers = 0;
};

struct MemoryPlan {
  MemorySizes sizes;
  // Large sources that have been asked for.
  uint64_t uploads = 0;
  // Messages on their way in, those sources among them.
  uint64_t network = 0;
  // The workers and their tools together.
  uint64_t pool = 0;
  // The budget, or more if that is too small for these workers and tiers.
  uint64_t total = 0;
};

// The number of caches behind memory.
struct TierCount {
  size_t disk = 0;
  size_t shared = 0;
};

// Sizes that do not fit shrink in proportion.
MemoryPlan PlanMemory(uint64_t budget, MemorySizes wanted, uint32_t cores, TierCount tiers);

}  // namespace foldry::jobs
