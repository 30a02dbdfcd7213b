#include "service/cache/bucket.h"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <random>
#include <thread>
#include <utility>

#include "absl/strings/ascii.h"
#include "core/base/status.h"
#include "service/cache/bucket_url.h"
#include "service/cache/envelope.h"
#include "service/cache/http.h"
#include "service/cache/tally.h"
#include "service/cache/write_behind.h"

namespace foldry::cache {
namespace {

// Few enough that all are answered well within one timeout.
constexpr size_t kObjectsPerWait = 64;
// How long a failing bucket is left alone.
constexpr std::chrono::milliseconds kBucketCooldown{2000};
constexpr std::chrono::milliseconds kFirstBackoff{40};

struct Persistence {
  int attempts;
  // As a multiple of the timeout.
  double time;
};
// A job waits for a lookup, and can be compiled instead. None waits for an upload.
constexpr Persistence kLookup{.attempts = 3, .time = 1};
constexpr Persistence kUpload{.attempts = 7, .time = 4};

// The word in S3's <Code>NoSuchBucket</Code>. The rest of the body may quote credentials.
absl::string_view S3Code(absl::string_view body) {
  constexpr absl::string_view kTag = "<Code>";
  const size_t tag = body.find(kTag);
  if (tag == body.npos) return {};
  body = body.substr(tag + kTag.size(), 40);
  return body.substr(
      0, std::find_if_not(body.begin(), body.end(), absl::ascii_isalnum) - body.begin());
}

// ABORTED is worth another attempt.
absl::Status RefusalOf(const HttpResponse& response, const BucketOptions& options) {
  const int status = response.status;
  const absl::string_view code = S3Code(response.body);
  const std::string text = absl::StrCat("HTTP ", status, code.empty() ? "" : " ", code);
  if (status == 408 || status == 429 || (status >= 500 && status != 501) ||
      code == "RequestTimeout") {
    return absl::AbortedError(text);
  }
  const char* advice = "check its URL";
  if (code == "RequestTimeTooSkewed") {
    advice = "check this machine's clock";
  } else if (IsS3(options) && (status == 301 || code == "AuthorizationHeaderMalformed")) {
    advice = "check AWS_REGION";
  } else if (status == 401 || status == 403 || code == "ExpiredToken") {
    advice = IsS3(options) ? "check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and their rights"
                           : "check --bucket-token-file";
  }
  return absl::FailedPreconditionError(absl::StrCat(text, ": ", advice));
}

// Clients that were throttled together must not come back together.
Clock::duration Backoff(int attempt) {
  thread_local std::minstd_rand random{std::random_device()()};
  const Clock::duration longest = kFirstBackoff * (1 << attempt);
  return longest * std::uniform_int_distribution(50, 100)(random) / 100;
}

class BucketStore final : public Store {
 public:
  BucketStore(const Libcurl& curl, BucketOptions options, std::string folder,
              WhenBehind when_behind, Warn warn)
      : options_(std::move(options)),
        folder_(std::move(folder)),
        when_behind_(when_behind),
        warn_(std::move(warn)),
        http_(curl, options_),
        queue_([this](auto batch) { Write(batch); }, [this] { return Probe(); }) {}

  void GetEach(absl::Span<const Digest> keys, Found found) override {
    for (size_t first = 0; first < keys.size() && !is_down_; first += kObjectsPerWait) {
      Read(keys.subspan(first, kObjectsPerWait),
           [&](size_t index, Hit hit) { found(first + index, std::move(hit)); });
    }
  }

  void Put(const Digest& key, Value value) override {
    if (options_.read_only) return;
    if (when_behind_ == WhenBehind::kWait) return queue_.WaitAndPush(key, std::move(value));
    if (!queue_.Push(key, std::move(value))) tally_.AddWrites(0, 1);
  }

  void Flush() override { queue_.Flush(); }

  std::vector<TierStats> Stats() const override {
    return {tally_.Stats(is_down_ || refuses_writes_)};
  }

 private:
  // Says whether a response is an answer, and not a refusal.
  using Accept = absl::FunctionRef<bool(size_t index, const HttpResponse& response)>;

  // The 1 is the envelope's format, so that releases with different ones can share a bucket. The
  // name has no slash, since not every HTTP server makes folders.
  std::string UrlOf(const Digest& key) const {
    return absl::StrCat(folder_, "foldry-v1-", ToHex(key));
  }

  void Read(absl::Span<const Digest> keys, Found found) {
    std::vector<HttpRequest> requests;
    for (const Digest& key : keys) requests.push_back({UrlOf(key)});
    const absl::Status status = Send(requests, kLookup, [&](size_t i, const HttpResponse& reply) {
      if (reply.status != 200) return IsMiss(reply);
      if (Value value = Unseal(keys[i], reply.body)) {
        found(i, Hit{std::move(value), Tier::kBucket});
      } else {
        tally_.Add(&TierStats::damaged);
      }
      return true;
    });
    Report(is_down_, status, "is failing", "works again");
    if (!status.ok()) queue_.PlanUpkeep(kBucketCooldown);
  }

  bool IsMiss(const HttpResponse& response) {
    const absl::string_view code = S3Code(response.body);
    if (response.status == 404) return code != "NoSuchBucket";
    // S3 says this of an absent object too, to whoever may not list the bucket.
    if (response.status != 403 || code != "AccessDenied") return false;
    if (!was_denied_.exchange(true)) {
      Say("denied a lookup, which counts as a miss; check AWS_ACCESS_KEY_ID, and that it has ",
          "s3:GetObject and s3:ListBucket");
    }
    return true;
  }

  std::optional<std::chrono::milliseconds> Probe() {
    const Digest absent{};
    if (is_down_) Read({&absent, 1}, [](size_t, const Hit&) {});
    if (is_down_) return kBucketCooldown;
    tally_.NoteRecovery();
    return std::nullopt;
  }

  void Write(absl::Span<const WriteBehind::Item> batch) {
    for (size_t first = 0; first < batch.size(); first += kObjectsPerWait) {
      const auto items = batch.subspan(first, kObjectsPerWait);
      // So a bucket that has stopped answering holds up an exit once, and not for each batch.
      const uint64_t kept = is_down_ || Clock::now() < next_upload_ ? 0 : Upload(items);
      tally_.AddWrites(kept, items.size() - kept);
    }
  }

  // Returns how many the bucket took.
  uint64_t Upload(absl::Span<const WriteBehind::Item> items) {
    std::vector<std::string> bodies(items.size());
    std::vector<HttpRequest> requests;
    for (size_t i = 0; i < items.size(); ++i) {
      bodies[i] = Seal(items[i].key, *items[i].value);
      if (bodies[i].empty() || bodies[i].size() > options_.max_value_bytes) continue;
      requests.push_back({UrlOf(items[i].key), bodies[i]});
    }
    if (requests.empty()) return 0;
    uint64_t kept = 0;
    const absl::Status status = Send(requests, kUpload, [&](size_t, const HttpResponse& reply) {
      const bool is_kept = reply.status / 100 == 2;
      kept += is_kept ? 1 : 0;
      // A server may have a limit of its own on one object's size.
      return is_kept || reply.status == 413;
    });
    if (!status.ok()) next_upload_ = Clock::now() + kBucketCooldown;
    Report(refuses_writes_, status, "takes no writes", "takes writes again");
    return kept;
  }

  // Sends each request until it is answered or refused for good. It fails if none was answered.
  absl::Status Send(std::vector<HttpRequest> requests, Persistence persistence, Accept accept) {
    const Clock::time_point deadline =
        Clock::now() + FromSeconds(options_.timeout_seconds * persistence.time);
    std::vector<size_t> indices(requests.size());
    std::iota(indices.begin(), indices.end(), 0);
    size_t unanswered = requests.size();
    const size_t count = unanswered;
    absl::Status failure;
    for (int attempt = 0;; ++attempt) {
      std::vector<HttpRequest> again;
      std::vector<size_t> indices_again;
      http_.Run(requests, deadline, [&](size_t i, const absl::StatusOr<HttpResponse>& response) {
        if (response.ok() ? accept(indices[i], *response) : absl::IsOutOfRange(response.status())) {
          --unanswered;
          return;
        }
        failure = response.ok() ? RefusalOf(*response, options_) : response.status();
        if (!absl::IsAborted(failure)) return;
        again.push_back(requests[i]);
        indices_again.push_back(indices[i]);
      });
      const Clock::time_point retry = Clock::now() + Backoff(attempt);
      if (again.empty() || attempt + 1 == persistence.attempts || retry >= deadline) break;
      std::this_thread::sleep_until(retry);
      requests = std::move(again);
      indices = std::move(indices_again);
    }
    tally_.Add(&TierStats::errors, unanswered);
    return unanswered == count ? failure : absl::OkStatus();
  }

  void Report(std::atomic<bool>& is_failing, const absl::Status& status, const char* fails,
              const char* recovers) const {
    if (is_failing.exchange(!status.ok()) == !status.ok()) return;
    if (status.ok()) return Say(recovers);
    Say(fails, " (", status.message(), "); jobs go on");
  }

  template <typename... Pieces>
  void Say(const Pieces&... pieces) const {
    if (warn_) warn_(absl::StrCat("the bucket at ", folder_, " ", pieces...));
  }

  const BucketOptions options_;
  const std::string folder_;
  const WhenBehind when_behind_;
  const Warn warn_;
  HttpClient http_;
  Tally tally_{Tier::kBucket};
  // While it is set, no lookup waits: only Probe tries the bucket.
  std::atomic<bool> is_down_ = false;
  std::atomic<bool> refuses_writes_ = false;
  std::atomic<bool> was_denied_ = false;
  // Used by the queue's thread alone.
  Clock::time_point next_upload_;
  // Last, so that it is drained while the rest still stands.
  WriteBehind queue_;
};

}  // namespace

absl::StatusOr<std::shared_ptr<Store>> OpenBucketStore(BucketOptions options,
                                                       WhenBehind when_behind, Warn warn) {
  FOLDRY_ASSIGN_OR_RETURN(std::string folder, BucketFolderUrl(options));
  FOLDRY_ASSIGN_OR_RETURN(const Libcurl* curl, LoadLibcurl());
  return std::make_shared<BucketStore>(*curl, std::move(options), std::move(folder), when_behind,
                                       std::move(warn));
}

}  // namespace foldry::cache
