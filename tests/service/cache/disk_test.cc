#include "service/cache/disk.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sqlite3.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <random>
#include <thread>
#include <utility>

#include "tests/service/cache/fixtures.h"

namespace foldry::cache::test {
namespace {

namespace fs = std::filesystem;

class DiskTest : public testing::Test {
 protected:
  std::shared_ptr<Store> Open(uint64_t capacity = 1 << 30) const {
    return *OpenDiskStore({.directory = folder_.path(), .capacity_bytes = capacity});
  }

  std::string File() const { return folder_.path() + "/cache-v1.sqlite"; }

  using Connection = std::unique_ptr<sqlite3, decltype(&sqlite3_close)>;
  Connection Execute(const char* sql) const {
    sqlite3* connection = nullptr;
    sqlite3_open(File().c_str(), &connection);
    sqlite3_busy_timeout(connection, 60'000);
    EXPECT_EQ(sqlite3_exec(connection, sql, nullptr, nullptr, nullptr), SQLITE_OK);
    return {connection, sqlite3_close};
  }

  void Overwrite(size_t offset, const std::string& bytes) const {
    std::fstream(File(), std::ios::in | std::ios::out | std::ios::binary).seekp(offset) << bytes;
  }

  // Whatever was done to the files, the store keeps and returns new values in the end.
  static void ExpectRecovery(Store& store) {
    EXPECT_TRUE(Eventually([&] {
      Fill(store, 0, 100);
      return CountHits(store, 0, 100) == 100;
    }));
  }

  template <typename Body>
  static pid_t InAnotherProcess(Body body) {
    const pid_t child = fork();
    if (child != 0) return child;
    alarm(120);
    body();
    _exit(HasFailure() ? 1 : 0);
  }

  const TemporaryFolder folder_;
};

TEST_F(DiskTest, AnswersAtOnceAndWritesOnExit) {
  {
    const auto store = Open();
    for (int i = 0; i < 2000; ++i) store->Put(KeyOf(i), ValueOf(i));
    EXPECT_EQ(CountHits(*store, 0, 2000), 2000);
  }
  const auto store = Open();
  EXPECT_EQ(StatsOf(*store).entries, 2000);
  EXPECT_EQ(CountHits(*store, 0, 2100), 2000);
}

TEST_F(DiskTest, ReplacesAValue) {
  const auto store = Open();
  Fill(*store, 0, 10, 50);
  Fill(*store, 0, 10);
  EXPECT_EQ(CountHits(*store, 0, 10), 10);
  EXPECT_EQ(StatsOf(*store).entries, 10);
}

// If this fails, folders that users have are no longer read: a new format needs a new file name.
TEST_F(DiskTest, ReadsFormatOne) {
  Execute(R"(
    CREATE TABLE entries (
      used INTEGER PRIMARY KEY, key BLOB NOT NULL UNIQUE, value INTEGER NOT NULL);
    CREATE TABLE sealed_values (id INTEGER PRIMARY KEY, bytes BLOB NOT NULL);
    CREATE TABLE totals (id INTEGER PRIMARY KEY, entries INTEGER NOT NULL);
    INSERT INTO totals VALUES (1, 1);
    INSERT INTO entries
      VALUES (1, x'6b86b273ff34fce19d6b804eff5a3f5747ada4eaa22f1d49c01e52ddb7875b4b', 7);
    INSERT INTO sealed_values
      VALUES (7, x'011105ced489594e542e27286e89a8805428b52ffd20042100006b657074');
    PRAGMA user_version = 1;)");
  const std::optional<Hit> hit = Open()->Get(KeyOf(1));
  ASSERT_TRUE(hit);
  EXPECT_EQ(*hit->value, "kept");
}

TEST_F(DiskTest, EvictsTheLeastRecentlyUsedAcrossRestarts) {
  constexpr uint64_t kQuota = 1 << 20;
  for (int first = 0; first < 3000; first += 200) {
    const auto store = Open(kQuota);
    Fill(*store, first, first + 200);
    EXPECT_EQ(CountHits(*store, 0, 10), 10);
    EXPECT_LE(StatsOf(*store).bytes, kQuota);
  }
  const auto store = Open(kQuota);
  EXPECT_EQ(CountHits(*store, 10, 1500), 0);
  EXPECT_EQ(CountHits(*store, 2600, 3000), 400);
  EXPECT_EQ(StatsOf(*store).entries, CountHits(*store, 0, 3000));
}

TEST_F(DiskTest, ShrinksToALoweredQuotaByItself) {
  Fill(*Open(), 0, 5000);
  const auto store = Open(1 << 20);
  EXPECT_TRUE(Eventually([&] { return fs::file_size(File()) < (1 << 20) + 300'000; }));
  EXPECT_EQ(CountHits(*store, 4800, 5000), 200);
}

TEST_F(DiskTest, AValueOverTheQuotaEvictsNothing) {
  const auto store = Open(100'000);
  Fill(*store, 0, 10);
  Fill(*store, 10, 11, 200'000);
  EXPECT_EQ(CountHits(*store, 0, 11), 10);
  EXPECT_EQ(StatsOf(*store).dropped_writes, 1);
}

TEST_F(DiskTest, SoundValuesUnderOtherKeysAreMisses) {
  Fill(*Open(), 0, 100);
  Execute("UPDATE entries SET value = 101 - value");
  const auto store = Open();
  EXPECT_EQ(CountHits(*store, 0, 100), 0);
  EXPECT_EQ(StatsOf(*store).damaged, 100);
}

TEST_F(DiskTest, SurvivesRandomDamage) {
  std::minstd_rand random(1);
  for (int round = 0; round < 60; ++round) {
    SCOPED_TRACE(round);
    fs::remove(File());
    Fill(*Open(), 0, 100);
    // Every third round aims at the first pages, which hold the schema and the trees' roots.
    const size_t span = round % 3 == 0 ? 6 * 4096 : fs::file_size(File());
    for (int i = 0; i < 5; ++i) Overwrite(random() % span, *ValueOf(i + round, 1 + random() % 600));
    const auto store = Open();
    CountHits(*store, 0, 100);
    ExpectRecovery(*store);
  }
}

TEST_F(DiskTest, SurvivesDamageToEachFieldOfTheHeader) {
  for (size_t offset = 15; offset < 100; offset += offset < 23 ? 1 : 4) {
    SCOPED_TRACE(offset);
    fs::remove(File());
    Fill(*Open(), 0, 20);
    Overwrite(offset, "\x7F");
    ExpectRecovery(*Open());
  }
}

TEST_F(DiskTest, SurvivesLosingItsFilesWhileOpen) {
  const auto store = Open();
  const auto neighbour = Open();
  const std::vector<std::function<void()>> mishaps = {
      [&] { fs::resize_file(File(), fs::file_size(File()) / 2); },
      [&] { fs::resize_file(File(), 0); },
      [&] { Overwrite(0, *ValueOf(0, 50'000)); },
      [&] { std::ofstream(File() + "-journal") << *ValueOf(0, 50'000); },
      [&] { Execute("DROP TABLE totals"); },
      [&] { fs::remove_all(folder_.path()); },
  };
  for (const auto& mishap : mishaps) {
    ExpectRecovery(*store);
    EXPECT_EQ(CountHits(*neighbour, 0, 100), 100);
    store->Flush();
    neighbour->Flush();
    mishap();
    CountHits(*store, 0, 100);
  }
  ExpectRecovery(*store);
}

// A disk on which the cache's file cannot grow past `room`, made through SQLite's own hook.
class SmallDisk {
 public:
  static inline std::atomic<off_t> room;

  SmallDisk() { Hook(reinterpret_cast<sqlite3_syscall_ptr>(&Write)); }
  ~SmallDisk() { Hook(nullptr); }

 private:
  static void Hook(sqlite3_syscall_ptr call) {
    sqlite3_vfs* files = sqlite3_vfs_find(nullptr);
    files->xSetSystemCall(files, "pwrite", call);
    files->xSetSystemCall(files, "pwrite64", call);
  }

  static ssize_t Write(int file, const void* bytes, size_t size, off_t offset) {
    if (offset + static_cast<off_t>(size) <= room) return pwrite(file, bytes, size, offset);
    errno = ENOSPC;
    return -1;
  }
};

TEST_F(DiskTest, StartsOnAFullDiskAndRecoversWhenThereIsRoom) {
  const SmallDisk disk;
  SmallDisk::room = 0;
  const auto store = Open();
  Fill(*store, 0, 100);
  EXPECT_EQ(CountHits(*store, 0, 100), 0);
  EXPECT_FALSE(StatsOf(*store).healthy);
  EXPECT_EQ(StatsOf(*store).dropped_writes, 100);
  SmallDisk::room = 1 << 30;
  ExpectRecovery(*store);
  EXPECT_TRUE(StatsOf(*store).healthy);
}

TEST_F(DiskTest, NewEntriesDisplaceOldOnesOnADiskSmallerThanTheQuota) {
  const SmallDisk disk;
  SmallDisk::room = 1 << 20;
  const auto store = Open();
  for (int first = 0; first < 2000; first += 50) Fill(*store, first, first + 50);
  EXPECT_EQ(CountHits(*store, 0, 500), 0);
  EXPECT_EQ(CountHits(*store, 1800, 2000), 200);
  EXPECT_GT(StatsOf(*store).errors, 0);
}

// A disk on which a read returns only once reads from four threads have begun.
class GatedDisk {
 public:
  static inline std::atomic<int> threads;
  static inline std::atomic<bool> has_given_up;

  GatedDisk() { Hook(reinterpret_cast<sqlite3_syscall_ptr>(&Read)); }
  ~GatedDisk() { Hook(nullptr); }

 private:
  static void Hook(sqlite3_syscall_ptr call) {
    sqlite3_vfs* files = sqlite3_vfs_find(nullptr);
    files->xSetSystemCall(files, "pread", call);
    files->xSetSystemCall(files, "pread64", call);
  }

  static ssize_t Read(int file, void* bytes, size_t size, off_t offset) {
    thread_local bool has_begun = false;
    if (!std::exchange(has_begun, true)) ++threads;
    if (!has_given_up && !Eventually([] { return threads >= 4; })) has_given_up = true;
    return pread(file, bytes, size, offset);
  }
};

TEST_F(DiskTest, ThreadsReadAtOnce) {
  Fill(*Open(), 0, 100);
  const auto store = Open();
  const GatedDisk disk;
  std::vector<std::jthread> readers(4);
  for (std::jthread& reader : readers) {
    reader = std::jthread([&] { EXPECT_EQ(CountHits(*store, 0, 100), 100); });
  }
  readers.clear();
  store->Flush();
  EXPECT_FALSE(GatedDisk::has_given_up);
}

TEST_F(DiskTest, ALockThatIsNeverReleasedCostsOneWait) {
  const auto store = Open();
  Fill(*store, 0, 10);
  {
    const Connection holder = Execute("BEGIN EXCLUSIVE");
    for (int i = 0; i < 10; ++i) EXPECT_FALSE(store->Get(KeyOf(i)));
    EXPECT_EQ(StatsOf(*store).errors, 1);
  }
  EXPECT_TRUE(Eventually([&] { return CountHits(*store, 0, 10) == 10; }));
}

TEST_F(DiskTest, OnlyTheFirstProcessWaitsForOneThatWasStoppedWithTheLock) {
  Fill(*Open(), 0, 10);
  const auto warning_of_a_write = [&] {
    std::string warning;
    const auto store =
        *OpenDiskStore({.directory = folder_.path(),
                        .warn = [&](absl::string_view line) { warning = std::string(line); }});
    Fill(*store, 10, 20);
    return warning;
  };
  // It was reading, had begun to write, or was committing.
  for (const char* sql : {"BEGIN; SELECT * FROM totals", "BEGIN IMMEDIATE", "BEGIN EXCLUSIVE"}) {
    SCOPED_TRACE(sql);
    const pid_t holder = InAnotherProcess([&] {
      const Connection connection = Execute(sql);
      raise(SIGSTOP);
    });
    waitpid(holder, nullptr, WUNTRACED);
    EXPECT_THAT(warning_of_a_write(), testing::HasSubstr("holds its lock and does nothing"));
    EXPECT_THAT(warning_of_a_write(), testing::HasSubstr("its lock is still held"));
    kill(holder, SIGKILL);
    waitpid(holder, nullptr, 0);
    EXPECT_EQ(warning_of_a_write(), "");
  }
}

TEST_F(DiskTest, ReadsEntriesThatAreLargerThanOneRead) {
  const auto store = Open();
  Fill(*store, 0, 2, 3'000'000);
  Fill(*store, 3, 8, 900'000);
  EXPECT_EQ(CountHits(*store, 0, 3, 3'000'000), 2);
  EXPECT_EQ(CountHits(*store, 2, 9, 900'000), 5);
}

TEST_F(DiskTest, ProcessesShareANewFolder) {
  std::vector<pid_t> children(6);
  for (int i = 0; i < 6; ++i) {
    children[i] = InAnotherProcess([&] {
      for (int first = i * 200; first < (i + 1) * 200; first += 20) {
        const auto store = Open();
        Fill(*store, first, first + 20);
        CountHits(*store, first - 200, first);
        EXPECT_EQ(StatsOf(*store).damaged, 0);
      }
    });
  }
  for (const pid_t child : children) {
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
  const auto store = Open();
  EXPECT_EQ(CountHits(*store, 0, 1200), 1200);
  EXPECT_EQ(StatsOf(*store).entries, 1200);
}

TEST_F(DiskTest, KillsInMidWriteLoseNothingThatWasWritten) {
  Fill(*Open(), 0, 100);
  std::vector<Value> values(400);
  for (int i = 0; i < 400; ++i) values[i] = ValueOf(i);
  for (int round = 0; round < 25; ++round) {
    const pid_t child = InAnotherProcess([&] {
      for (const auto store = Open();; store->Flush()) {
        for (int i = 0; i < 400; ++i) store->Put(KeyOf(i), values[i]);
      }
    });
    std::this_thread::sleep_for(std::chrono::milliseconds(10 + round));
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
    const auto store = Open();
    EXPECT_GE(CountHits(*store, 0, 400), 100);
    EXPECT_EQ(StatsOf(*store).damaged, 0);
  }
}

TEST_F(DiskTest, AFolderThatCannotBeMadeIsAnError) {
  std::ofstream(File()) << "a file";
  EXPECT_THAT(OpenDiskStore({.directory = File() + "/below"}).status().ToString(),
              testing::HasSubstr("/below' as the cache folder: Not a directory"));
}

}  // namespace
}  // namespace foldry::cache::test
