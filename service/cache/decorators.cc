#include "service/cache/decorators.h"

#include <numeric>
#include <utility>

namespace foldry::cache {
namespace {

class TieredStore final : public Store {
 public:
  explicit TieredStore(std::vector<std::shared_ptr<Store>> tiers) : tiers_(std::move(tiers)) {}

  void GetEach(absl::Span<const Digest> keys, Found found) override {
    std::vector<Digest> missing(keys.begin(), keys.end());
    std::vector<size_t> positions(keys.size());
    std::iota(positions.begin(), positions.end(), 0);
    for (size_t level = 0; level < tiers_.size() && !missing.empty(); ++level) {
      std::vector<bool> is_found(missing.size());
      tiers_[level]->GetEach(missing, [&](size_t i, Hit hit) {
        is_found[i] = true;
        PutAbove(level, missing[i], hit.value);
        found(positions[i], std::move(hit));
      });
      size_t kept = 0;
      for (size_t i = 0; i < missing.size(); ++i) {
        if (is_found[i]) continue;
        missing[kept] = missing[i];
        positions[kept++] = positions[i];
      }
      missing.resize(kept);
    }
  }

  void Put(const Digest& key, Value value) override { PutAbove(tiers_.size(), key, value); }

  void Flush() override {
    for (const auto& tier : tiers_) tier->Flush();
  }

  std::vector<TierStats> Stats() const override {
    std::vector<TierStats> all;
    for (const auto& tier : tiers_) {
      for (const TierStats& stats : tier->Stats()) all.push_back(stats);
    }
    return all;
  }

 private:
  void PutAbove(size_t level, const Digest& key, const Value& value) {
    for (size_t above = 0; above < level; ++above) tiers_[above]->Put(key, value);
  }

  const std::vector<std::shared_ptr<Store>> tiers_;
};

class MeteredStore final : public Store {
 public:
  MeteredStore(std::shared_ptr<Store> store, Meter meter)
      : store_(std::move(store)), meter_(std::move(meter)), tier_(store_->Stats().at(0).tier) {}

  std::optional<Hit> Get(const Digest& key) override {
    const auto start = std::chrono::steady_clock::now();
    std::optional<Hit> hit = store_->Get(key);
    meter_(tier_, hit.has_value(), std::chrono::steady_clock::now() - start);
    return hit;
  }

  void GetEach(absl::Span<const Digest> keys, Found found) override {
    const auto start = std::chrono::steady_clock::now();
    size_t misses = keys.size();
    store_->GetEach(keys, [&](size_t index, Hit hit) {
      --misses;
      meter_(tier_, true, std::chrono::steady_clock::now() - start);
      found(index, std::move(hit));
    });
    // Each miss waited for the whole batch.
    const auto took = std::chrono::steady_clock::now() - start;
    for (; misses > 0; --misses) meter_(tier_, false, took);
  }

  void Put(const Digest& key, Value value) override { store_->Put(key, std::move(value)); }

  void Flush() override { store_->Flush(); }

  std::vector<TierStats> Stats() const override { return store_->Stats(); }

 private:
  const std::shared_ptr<Store> store_;
  const Meter meter_;
  const Tier tier_;
};

}  // namespace

std::shared_ptr<Store> Tiered(std::vector<std::shared_ptr<Store>> fastest_first) {
  return std::make_shared<TieredStore>(std::move(fastest_first));
}

std::shared_ptr<Store> Metered(std::shared_ptr<Store> tier, Meter meter) {
  return std::make_shared<MeteredStore>(std::move(tier), std::move(meter));
}

}  // namespace foldry::cache
