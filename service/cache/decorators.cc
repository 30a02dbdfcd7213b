#include "service/cache/decorators.h"

#include <numeric>
#include <utility>

namespace foldry::cache {
namespace {

class TieredStore final : public Store {
 public:
  explicit TieredStore(std::vector<std::shared_ptr<Store>> tiers) : tiers_(std::move(tiers)) {}

  std::optional<Hit> Get(const Digest& key) override {
    for (size_t level = 0; level < tiers_.size(); ++level) {
      if (std::optional<Hit> hit = tiers_[level]->Get(key)) {
        PutAbove(level, key, hit->value);
        return hit;
      }
    }
    return std::nullopt;
  }

  std::vector<std::optional<Hit>> GetMany(absl::Span<const Digest> keys) override {
    std::vector<std::optional<Hit>> hits(keys.size());
    std::vector<Digest> missing(keys.begin(), keys.end());
    std::vector<size_t> positions(keys.size());
    std::iota(positions.begin(), positions.end(), 0);
    for (size_t level = 0; level < tiers_.size() && !missing.empty(); ++level) {
      std::vector<std::optional<Hit>> answers = tiers_[level]->GetMany(missing);
      size_t kept = 0;
      for (size_t i = 0; i < answers.size(); ++i) {
        if (std::optional<Hit>& answer = answers[i]) {
          PutAbove(level, missing[i], answer->value);
          hits[positions[i]] = std::move(answer);
        } else {
          missing[kept] = missing[i];
          positions[kept++] = positions[i];
        }
      }
      missing.resize(kept);
    }
    return hits;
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

  std::vector<std::optional<Hit>> GetMany(absl::Span<const Digest> keys) override {
    const auto start = std::chrono::steady_clock::now();
    std::vector<std::optional<Hit>> hits = store_->GetMany(keys);
    // Each key waited for the whole batch.
    const auto took = std::chrono::steady_clock::now() - start;
    for (const std::optional<Hit>& hit : hits) meter_(tier_, hit.has_value(), took);
    return hits;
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
