#include "service/jobs/caches.h"

#include <utility>

#include "service/base/clock.h"
#include "service/base/result.h"
#include "service/cache/decorators.h"
#include "service/cache/memory.h"

namespace foldry::jobs {
namespace {

// Released clients know no other tier, so the protocol calls a bucket shared, as it does Redis.
v1::Tier ToProto(cache::Tier tier) {
  switch (tier) {
    case cache::Tier::kMemory:
      return v1::TIER_MEMORY;
    case cache::Tier::kDisk:
      return v1::TIER_DISK;
    case cache::Tier::kShared:
    case cache::Tier::kBucket:
      return v1::TIER_SHARED;
  }
  return v1::TIER_UNSPECIFIED;
}

Answer AnswerOf(cache::Hit hit) {
  const double saved = hit.tier == cache::Tier::kMemory ? hit.worth : CompileSeconds(*hit.value);
  return {.result = std::move(hit.value), .tier = ToProto(hit.tier), .saved_seconds = saved};
}

std::optional<Answer> ToAnswer(std::optional<cache::Hit> hit) {
  return hit ? std::optional(AnswerOf(*std::move(hit))) : std::nullopt;
}

}  // namespace

Caches::Caches(uint64_t memory_bytes, const std::vector<std::shared_ptr<cache::Store>>& slow,
               metrics::Metrics& metrics)
    : metrics_(metrics),
      memory_(cache::NewMemoryStore(memory_bytes, CompileSeconds)),
      has_slow_tiers_(!slow.empty()) {
  const auto meter = [&metrics](cache::Tier tier, bool hit, std::chrono::nanoseconds took) {
    metrics.Lookup(tier, hit, std::chrono::duration<double>(took).count());
  };
  metered_memory_ = cache::Metered(memory_, meter);
  std::vector<std::shared_ptr<cache::Store>> metered = slow;
  for (auto& tier : metered) tier = cache::Metered(tier, meter);
  slow_ = cache::Tiered(std::move(metered));
}

std::optional<Answer> Caches::FromMemory(const Digest& key) {
  return ToAnswer(metered_memory_->Get(key));
}

std::optional<Answer> Caches::PeekMemory(const Digest& key) { return ToAnswer(memory_->Get(key)); }

std::vector<std::optional<Answer>> Caches::HitsInMemory(absl::Span<const Digest> keys) {
  const Clock::time_point start = Clock::now();
  std::vector<std::optional<cache::Hit>> hits = memory_->GetMany(keys);
  const double seconds_each = SecondsSince(start) / static_cast<double>(keys.size());
  std::vector<std::optional<Answer>> answers(keys.size());
  for (size_t i = 0; i < keys.size(); ++i) {
    if (hits[i]) metrics_.Lookup(cache::Tier::kMemory, true, seconds_each);
    answers[i] = ToAnswer(std::move(hits[i]));
  }
  return answers;
}

void Caches::EachFromSlowTiers(absl::Span<const Digest> keys, Found found) {
  slow_->GetEach(keys, [&](size_t index, cache::Hit hit) {
    memory_->Put(keys[index], hit.value);
    found(index, AnswerOf(std::move(hit)));
  });
}

std::vector<std::optional<Answer>> Caches::FromSlowTiers(absl::Span<const Digest> keys) {
  std::vector<std::optional<Answer>> answers(keys.size());
  EachFromSlowTiers(keys, [&](size_t index, Answer answer) { answers[index] = std::move(answer); });
  return answers;
}

void Caches::Put(const Digest& key, const cache::Value& result) {
  memory_->Put(key, result);
  slow_->Put(key, result);
}

std::vector<cache::TierStats> Caches::Stats() const {
  std::vector<cache::TierStats> stats = memory_->Stats();
  for (const cache::TierStats& tier : slow_->Stats()) stats.push_back(tier);
  return stats;
}

void Caches::Describe(v1::GetStatsResponse& response) const {
  v1::TierStats* row = nullptr;
  for (const cache::TierStats& stats : Stats()) {
    if (row == nullptr || row->tier() != ToProto(stats.tier)) row = response.add_tiers();
    row->set_tier(ToProto(stats.tier));
    row->set_hits(row->hits() + metrics_.Lookups(stats.tier, true));
    // Where two tiers share a row, the second was asked for what the first missed.
    row->set_misses(metrics_.Lookups(stats.tier, false));
    row->set_errors(row->errors() + stats.errors);
    row->set_entries(stats.entries);
    row->set_size_bytes(stats.bytes);
    row->set_capacity_bytes(stats.capacity);
  }
}

void Caches::RefreshMetrics() const {
  for (const cache::TierStats& stats : Stats()) metrics_.SetTier(stats);
}

}  // namespace foldry::jobs
