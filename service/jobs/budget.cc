#include "service/jobs/budget.h"

#include <algorithm>

#include "service/cache/read_budget.h"
#include "service/cache/write_behind.h"
#include "service/pool/allowance.h"

namespace foldry::jobs {
namespace {

constexpr uint64_t kMebibyte = uint64_t{1} << 20;

// Threads, connections, gRPC's buffers for small messages, and the gaps in the heap.
constexpr uint64_t kProgramBytes = 32 * kMebibyte;
constexpr uint64_t kSmallMessageBytes = 16 * kMebibyte;
// A tier's queue of writes and its reads in flight.
constexpr uint64_t kDiskTierBytes = cache::WriteBehind::kQueueBytes + 24 * kMebibyte;
constexpr uint64_t kSharedTierBytes = cache::WriteBehind::kQueueBytes + cache::ReadBudget::kBytes;
// With this much of the budget, a worker can keep a shader compiler loaded.
constexpr uint64_t kAmpleBytesPerWorker = 512 * kMebibyte;
constexpr uint64_t kLeastBytesPerWorker = 16 * kMebibyte;
// Enough for one glslc job.
constexpr uint64_t kLeastPoolBytes = 96 * kMebibyte;

// Jobs may keep as much again as the source cache holds. A request is held twice while it is taken
// apart, and half as much again may be on its way in.
double CostOf(const MemorySizes& sizes) {
  const auto real = [](uint64_t bytes) { return static_cast<double>(bytes); };
  return real(sizes.memory_cache) + 2 * real(sizes.source_cache) + real(sizes.unsent) +
         2.5 * real(sizes.queue);
}

uint64_t Less(uint64_t bytes, uint64_t taken) { return bytes - std::min(bytes, taken); }

}  // namespace

MemoryPlan PlanMemory(uint64_t budget, MemorySizes wanted, uint32_t cores, TierCount tiers) {
  MemoryPlan plan{wanted};
  MemorySizes& sizes = plan.sizes;
  if (sizes.workers == 0) {
    sizes.workers = std::clamp<uint64_t>(budget / kAmpleBytesPerWorker, 1, cores);
  }
  const uint64_t idle = kProgramBytes + kSmallMessageBytes + tiers.disk * kDiskTierBytes +
                        tiers.shared * kSharedTierBytes;
  // A job needs many times its source, so a larger one could not be compiled anyway.
  sizes.max_source = std::min(sizes.max_source, std::max(Less(budget, idle) / 15, kMebibyte));
  const uint64_t message = sizes.max_source + kMessageSlack;
  // The uploads, the queue and the unsent results may each pass their limit by one message, or
  // none that large could ever get in.
  const uint64_t fixed = idle + 4 * message;

  const uint64_t for_workers =
      std::min(budget / 2, sizes.workers * kAmpleBytesPerWorker + std::min(sizes.job, budget));
  const uint64_t room = std::max(Less(budget, fixed + for_workers), budget / 16);
  if (const double share = static_cast<double>(room) / CostOf(sizes); share < 1) {
    for (uint64_t* size : {&sizes.memory_cache, &sizes.source_cache, &sizes.queue, &sizes.unsent}) {
      *size = static_cast<uint64_t>(share * static_cast<double>(*size));
    }
  }
  const uint64_t for_server = fixed + static_cast<uint64_t>(CostOf(sizes));

  plan.uploads = std::max<uint64_t>(sizes.queue / 2, 1);
  plan.network = plan.uploads + message + kSmallMessageBytes;
  plan.pool = std::max(Less(budget, for_server),
                       std::max(sizes.workers * kLeastBytesPerWorker, kLeastPoolBytes));
  plan.total = for_server + plan.pool;
  sizes.job = std::min(sizes.job, pool::Allowance::LargestJob(plan.pool, sizes.workers));
  return plan;
}

}  // namespace foldry::jobs
