#include "service/cache/disk.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <filesystem>
#include <mutex>
#include <utility>

#include "core/base/status.h"
#include "service/cache/database.h"
#include "service/cache/envelope.h"
#include "service/cache/readers.h"
#include "service/cache/tally.h"
#include "service/cache/write_behind.h"

namespace foldry::cache {
namespace {

constexpr std::chrono::milliseconds kReadPatience{1000};
constexpr std::chrono::milliseconds kWritePatience{5000};
// After a failure, so that a stopped process with the lock does not cost every request its wait.
constexpr std::chrono::milliseconds kDiskCooldown{2000};
constexpr std::chrono::milliseconds kShrinkPause{10};
// Below SQLite's limit on a blob.
constexpr uint64_t kLargestRowBytes = uint64_t{512} << 20;
// Free pages beyond the quota that are kept, since the next batch will use them.
constexpr uint64_t kSpareBytes = uint64_t{256} << 10;
// A lookup holds off other processes' commits, so a long one lets go now and then.
constexpr size_t kKeysPerRead = 256;
// What one lookup holds of the file at a time. Larger entries are read one by one.
constexpr uint64_t kBytesPerRead = uint64_t{2} << 20;

class DiskStore final : public Store {
 public:
  explicit DiskStore(DiskOptions options)
      : options_(std::move(options)),
        tally_(Tier::kDisk, options_.capacity_bytes),
        readers_(options_.directory, kReadPatience),
        writer_(options_.directory, kWritePatience),
        queue_([this](auto batch) { Write(batch); }, [this] { return Shrink(); }) {
    readers_.Lend([&](Database& reader) {
      if (MeasureAndCompare(reader, reading_)) queue_.PlanUpkeep(kShrinkPause);
    });
  }

  void GetEach(absl::Span<const Digest> keys, Found found) override {
    for (size_t first = 0; first < keys.size();) {
      const auto rest = keys.subspan(first, kKeysPerRead);
      const auto pass_on = [&](size_t index, Hit hit) { found(first + index, std::move(hit)); };
      size_t count = Read(rest, kBytesPerRead, pass_on);
      if (count == 0) {
        const std::lock_guard one_at_a_time(large_read_mutex_);
        count = std::max<size_t>(Read(rest.first(1), kLargestRowBytes, pass_on), 1);
      }
      first += count;
    }
  }

  void Put(const Digest& key, Value value) override {
    if (!queue_.Push(key, std::move(value))) tally_.AddWrites(0, 1);
  }

  void Flush() override { queue_.Flush(); }

  std::vector<TierStats> Stats() const override { return {tally_.Stats(is_failing_)}; }

 private:
  // How reading goes, or writing.
  struct Health {
    std::atomic<Clock::time_point> rest_until{};
    // Guarded by health_mutex_.
    bool failing = false;
  };

  // Looks up the first keys, as far as their values fit in `room` bytes, and returns how many.
  size_t Read(absl::Span<const Digest> keys, uint64_t room, Found found) {
    // The queue first: an entry leaves it only after it has reached the file.
    std::vector<Value> queued(keys.size());
    for (size_t i = 0; i < keys.size(); ++i) queued[i] = queue_.Find(keys[i]);
    absl::StatusOr<std::vector<std::string>> rows;
    readers_.Lend([&](Database& reader) {
      rows = Attempt(reader, reading_, [&] { return reader.Read(keys, room); });
    });
    if (!rows.ok()) rows = std::vector<std::string>(keys.size());
    for (size_t i = 0; i < rows->size(); ++i) {
      const std::string sealed = std::move((*rows)[i]);
      if (queued[i] != nullptr) {
        found(i, Hit{std::move(queued[i]), Tier::kDisk});
      } else if (Value value = Unseal(keys[i], sealed)) {
        queue_.Push(keys[i], nullptr);
        found(i, Hit{std::move(value), Tier::kDisk});
      } else if (!sealed.empty()) {
        // The compile that follows the miss replaces it.
        tally_.Add(&TierStats::damaged);
      }
    }
    return rows->size();
  }

  void Write(absl::Span<const WriteBehind::Item> batch) {
    std::vector<Database::Row> rows;
    uint64_t values = 0;
    uint64_t bytes = 0;
    for (const WriteBehind::Item& item : batch) {
      std::string sealed;
      if (item.value) {
        if (!IsResting(writing_)) sealed = Seal(item.key, *item.value);
        if (sealed.empty() || sealed.size() > std::min(options_.capacity_bytes, kLargestRowBytes)) {
          tally_.AddWrites(0, 1);
          continue;
        }
        ++values;
        bytes += sealed.size();
      }
      rows.push_back({item.key, std::move(sealed)});
    }
    if (rows.empty()) return;
    const auto evicted = Attempt(writer_, writing_, [&] {
      absl::StatusOr<uint64_t> result = writer_.Write(rows, options_.capacity_bytes);
      if (!absl::IsResourceExhausted(result.status())) return result;
      // On a disk that is smaller than the quota, new entries must still displace old ones.
      tally_.Add(&TierStats::errors);
      tally_.Add(&TierStats::evictions, writer_.MakeRoom(2 * bytes).value_or(0));
      return writer_.Write(rows, options_.capacity_bytes);
    });
    if (!evicted.ok()) return tally_.AddWrites(0, values);
    tally_.AddWrites(values, 0);
    tally_.Add(&TierStats::evictions, *evicted);
    if (MeasureAndCompare(writer_, writing_)) queue_.PlanUpkeep(kShrinkPause);
  }

  std::optional<std::chrono::milliseconds> Shrink() {
    const auto before = writer_.Measure();
    const auto evicted =
        Attempt(writer_, writing_, [&] { return writer_.Shrink(options_.capacity_bytes); });
    if (!evicted.ok()) return kDiskCooldown;
    tally_.Add(&TierStats::evictions, *evicted);
    if (!MeasureAndCompare(writer_, writing_)) return std::nullopt;
    const auto after = writer_.Measure();
    const bool stuck =
        *evicted == 0 && before.ok() && after.ok() && after->file_bytes >= before->file_bytes;
    return stuck ? std::nullopt : std::optional(kShrinkPause);
  }

  // Whether the cache is too large.
  bool MeasureAndCompare(Database& database, Health& health) {
    const auto usage = Attempt(database, health, [&] { return database.Measure(); });
    if (!usage.ok()) return false;
    tally_.SetContents(usage->entries, usage->bytes);
    const uint64_t capacity = options_.capacity_bytes;
    return (usage->entries > 0 && usage->bytes > capacity) ||
           (usage->file_bytes > capacity && usage->file_bytes - usage->bytes > kSpareBytes);
  }

  static bool IsResting(const Health& health) { return Clock::now() < health.rest_until.load(); }

  // Runs an operation, and once more on a new file if the old one turns out to be damaged.
  template <typename Operation>
  std::invoke_result_t<Operation> Attempt(Database& database, Health& health, Operation operation) {
    if (IsResting(health)) return absl::UnavailableError("resting after a failure");
    auto result = operation();
    if (absl::IsDataLoss(result.status())) {
      Say("is damaged (", result.status().message(), "), so it starts again empty");
      tally_.Add(&TierStats::damaged);
      database.Discard();
      result = operation();
    }
    Record(health, result.status());
    return result;
  }

  void Record(Health& health, const absl::Status& status) {
    const bool failing = !status.ok();
    if (failing) health.rest_until = Clock::now() + kDiskCooldown;
    if (failing) tally_.Add(&TierStats::errors);
    std::unique_lock lock(health_mutex_);
    health.failing = failing;
    const bool healthy = !reading_.failing && !writing_.failing;
    if (is_failing_.exchange(!healthy) != healthy) return;
    lock.unlock();
    if (!healthy) return Say("is failing (", status.message(), "); jobs go on without it");
    tally_.NoteRecovery();
    Say("works again");
  }

  template <typename... Pieces>
  void Say(const Pieces&... pieces) const {
    if (!options_.warn) return;
    options_.warn(absl::StrCat("the disk cache in ", options_.directory, " ", pieces...));
  }

  const DiskOptions options_;
  Tally tally_;
  std::mutex health_mutex_;
  std::atomic<bool> is_failing_ = false;
  std::mutex large_read_mutex_;
  Health reading_;
  Health writing_;
  Readers readers_;
  // Used by the queue's thread alone.
  Database writer_;
  // Last, so that it is drained while the rest still stands.
  WriteBehind queue_;
};

}  // namespace

absl::StatusOr<std::shared_ptr<Store>> OpenDiskStore(DiskOptions options) {
  std::error_code error;
  // SQLite would read a name that starts with "file:" as a URI.
  const std::string directory = std::filesystem::absolute(options.directory, error);
  if (!error) std::filesystem::create_directories(directory, error);
  if (!error && access(directory.c_str(), R_OK | W_OK | X_OK) != 0) {
    error.assign(errno, std::generic_category());
  }
  if (error && error.value() != ENOSPC && error.value() != EDQUOT) {
    return absl::FailedPreconditionError(
        absl::StrCat("cannot use '", options.directory, "' as the cache folder: ", error.message(),
                     "; name a folder that this user may write to"));
  }
  options.directory = directory;
  return std::make_shared<DiskStore>(std::move(options));
}

absl::Status ClearDiskStore(const std::string& directory) { return Database::Remove(directory); }

}  // namespace foldry::cache
