#include "service/cache/redis.h"

#include <atomic>
#include <utility>

#include "absl/strings/match.h"
#include "core/base/status.h"
#include "service/cache/envelope.h"
#include "service/cache/redis_router.h"
#include "service/cache/tally.h"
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
  RedisStore(RedisUrl url, RedisOptions options, TlsContext tls)
      : shared_{std::move(url), std::move(options), std::move(tls)},
        router_(shared_),
        queue_([this](auto batch) { Write(batch); }, [this] { return Probe(); }) {}

  void GetEach(absl::Span<const Digest> keys, Found found) override {
    for (size_t first = 0; first < keys.size() && !router_.AllDown(); first += kKeysPerExchange) {
      Read(keys.subspan(first, kKeysPerExchange),
           [&](size_t index, Hit hit) { found(first + index, std::move(hit)); });
    }
  }

  void Put(const Digest& key, Value value) override {
    if (!queue_.Push(key, std::move(value))) tally_.AddWrites(0, 1);
  }

  void Flush() override { queue_.Flush(); }

  std::vector<TierStats> Stats() const override {
    return {tally_.Stats(refuses_writes_ || router_.AnyDown())};
  }

 private:
  void Read(absl::Span<const Digest> keys, Found found) {
    std::vector<std::string> names(keys.size());
    std::vector<RedisRouter::Command> commands;
    for (size_t i = 0; i < keys.size(); ++i) {
      names[i] = RedisKey(keys[i]);
      commands.push_back({"GET", names[i]});
    }
    Run(commands, options_.timeout, [&](size_t i, const redisReply& reply) {
      if (reply.type != REDIS_REPLY_STRING || reply.len > options_.max_value_bytes) return;
      if (Value value = Unseal(keys[i], TextOf(reply))) {
        found(i, Hit{std::move(value), Tier::kShared});
      } else {
        tally_.Add(&TierStats::damaged);
      }
    });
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
    uint64_t refused = 0;
    Run(commands, options_.timeout * kWriteTimeoutFactor, [&](size_t, const redisReply& reply) {
      ++(reply.type == REDIS_REPLY_STATUS ? written : refused);
    });
    if (written + refused > 0) refuses_writes_ = written == 0;
    tally_.AddWrites(written, batch.size() - written);
  }

  void Run(absl::Span<const RedisRouter::Command> commands, std::chrono::milliseconds timeout,
           TakeReply take) {
    const uint64_t failed = router_.Run(commands, timeout, [&](size_t i, const redisReply& reply) {
      if (reply.type == REDIS_REPLY_ERROR) Complain(TextOf(reply));
      take(i, reply);
    });
    if (failed == 0) return;
    tally_.Add(&TierStats::errors, failed);
    queue_.PlanUpkeep(options_.cooldown);
  }

  // A node that is full, read-only or loading answers at once, so it needs no breaker.
  void Complain(absl::string_view refusal) {
    tally_.Add(&TierStats::errors);
    const auto now = std::chrono::steady_clock::now();
    auto due = next_complaint_.load();
    if (now >= due && next_complaint_.compare_exchange_strong(due, now + kComplaintInterval) &&
        options_.warn) {
      options_.warn(absl::StrCat("Redis refused a command: ", refusal.substr(0, 200)));
    }
  }

  std::optional<std::chrono::milliseconds> Probe() {
    router_.Probe();
    if (router_.AnyDown()) return options_.cooldown;
    tally_.NoteRecovery();
    return std::nullopt;
  }

  RedisShared shared_;
  const RedisOptions& options_ = shared_.options;
  RedisRouter router_;
  Tally tally_{Tier::kShared};
  std::atomic<bool> refuses_writes_ = false;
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
  url.password_file = options.password_file;
  TlsContext tls;
  if (url.uses_tls) {
    FOLDRY_ASSIGN_OR_RETURN(tls, NewTlsContext(options.tls));
  } else if (!options.tls.ca.empty() || !options.tls.cert.empty()) {
    return Invalid(
        "certificates are given for Redis, but its URL asks for no TLS; write rediss://");
  }
  return std::make_shared<RedisStore>(std::move(url), std::move(options), std::move(tls));
}

}  // namespace foldry::cache
