#include "service/cache/redis.h"

#include <atomic>
#include <utility>

#include "absl/strings/match.h"
#include "core/base/status.h"
#include "service/cache/envelope.h"
#include "service/cache/redis_router.h"
#include "service/cache/write_behind.h"

namespace foldry::cache {
namespace {

// Few enough that their values arrive well within one timeout.
constexpr size_t kKeysPerExchange = 128;
// No request waits for a write, and a batch of them is megabytes.
constexpr int kWriteTimeoutFactor = 4;
constexpr std::chrono::seconds kComplaintInterval{60};

// The 1 is the envelope's format, so that releases with different ones can share a Redis.
std::string RedisKey(const Digest& key) { return absl::StrCat("foldry:1:", ToHex(key)); }

class RedisStore final : public Store {
 public:
  RedisStore(RedisUrl url, RedisOptions options)
      : options_(std::move(options)),
        router_(std::move(url), options_),
        queue_([this](auto batch) { Write(batch); }, [this] { return Probe(); }) {}

  std::optional<Hit> Get(const Digest& key) override { return GetMany({&key, 1})[0]; }

  std::vector<std::optional<Hit>> GetMany(absl::Span<const Digest> keys) override {
    std::vector<std::optional<Hit>> hits(keys.size());
    for (size_t first = 0; first < keys.size() && !router_.AllDown(); first += kKeysPerExchange) {
      Read(keys.subspan(first, kKeysPerExchange), absl::MakeSpan(hits).subspan(first));
    }
    return hits;
  }

  void Put(const Digest& key, Value value) override {
    if (!queue_.Push(key, std::move(value))) ++dropped_writes_;
  }

  void Flush() override { queue_.Flush(); }

  std::vector<TierStats> Stats() const override {
    return {{.tier = Tier::kShared,
             .damaged = damaged_,
             .errors = errors_,
             .dropped_writes = dropped_writes_,
             .healthy = !router_.AnyDown()}};
  }

 private:
  void Read(absl::Span<const Digest> keys, absl::Span<std::optional<Hit>> hits) {
    std::vector<std::string> names(keys.size());
    std::vector<RedisRouter::Command> commands;
    for (size_t i = 0; i < keys.size(); ++i) {
      names[i] = RedisKey(keys[i]);
      commands.push_back({"GET", names[i]});
    }
    const std::vector<RedisReply> replies = Run(commands, options_.timeout);
    for (size_t i = 0; i < keys.size(); ++i) {
      const redisReply* reply = replies[i].get();
      if (reply == nullptr || reply->type != REDIS_REPLY_STRING) continue;
      if (reply->len > options_.max_value_bytes) continue;
      if (Value value = Unseal(keys[i], TextOf(*reply))) {
        hits[i] = Hit{std::move(value), Tier::kShared};
      } else {
        ++damaged_;
      }
    }
  }

  void Write(absl::Span<const WriteBehind::Item> batch) {
    const std::string seconds = absl::StrCat(options_.time_to_live.count());
    std::vector<std::string> names(batch.size());
    std::vector<std::string> values(batch.size());
    std::vector<RedisRouter::Command> commands;
    for (size_t i = 0; i < batch.size() && !router_.AllDown(); ++i) {
      values[i] = Seal(batch[i].key, *batch[i].value);
      if (values[i].empty() || values[i].size() > options_.max_value_bytes) continue;
      names[i] = RedisKey(batch[i].key);
      commands.push_back({"SET", names[i], values[i]});
      if (options_.time_to_live.count() > 0) {
        commands.back().insert(commands.back().end(), {"EX", seconds});
      }
    }
    uint64_t written = 0;
    for (const RedisReply& reply : Run(commands, options_.timeout * kWriteTimeoutFactor)) {
      if (reply != nullptr && reply->type == REDIS_REPLY_STATUS) ++written;
    }
    dropped_writes_ += batch.size() - written;
  }

  std::vector<RedisReply> Run(absl::Span<const RedisRouter::Command> commands,
                              std::chrono::milliseconds timeout) {
    RedisRouter::Outcome outcome = router_.Run(commands, timeout);
    if (outcome.failed_exchanges > 0) {
      errors_ += outcome.failed_exchanges;
      queue_.PlanUpkeep(options_.cooldown);
    }
    for (const RedisReply& reply : outcome.replies) {
      if (reply != nullptr && reply->type == REDIS_REPLY_ERROR) Complain(TextOf(*reply));
    }
    return std::move(outcome.replies);
  }

  // A node that is full, read-only or loading answers at once, so it needs no breaker.
  void Complain(absl::string_view refusal) {
    ++errors_;
    const auto now = std::chrono::steady_clock::now();
    auto due = next_complaint_.load();
    if (now >= due && next_complaint_.compare_exchange_strong(due, now + kComplaintInterval) &&
        options_.warn) {
      options_.warn(absl::StrCat("Redis refused a command: ", refusal.substr(0, 200)));
    }
  }

  std::optional<std::chrono::milliseconds> Probe() {
    router_.Probe();
    return router_.AnyDown() ? std::optional(options_.cooldown) : std::nullopt;
  }

  const RedisOptions options_;
  RedisRouter router_;
  std::atomic<uint64_t> damaged_ = 0;
  std::atomic<uint64_t> errors_ = 0;
  std::atomic<uint64_t> dropped_writes_ = 0;
  std::atomic<std::chrono::steady_clock::time_point> next_complaint_{};
  // Last, so that it is drained while the rest still stands.
  WriteBehind queue_;
};

}  // namespace

absl::StatusOr<std::shared_ptr<Store>> OpenRedisStore(RedisOptions options) {
  FOLDRY_ASSIGN_OR_RETURN(RedisUrl url, ParseRedisUrl(options.url));
  if (!options.password.empty()) {
    // With the password given apart, the lone word in redis://WORD@HOST can only be a user.
    if (url.user.empty() && !absl::StrContains(options.url, "//:")) url.user = url.password;
    url.password = options.password;
  }
  return std::make_shared<RedisStore>(std::move(url), std::move(options));
}

}  // namespace foldry::cache
