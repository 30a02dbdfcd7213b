// Entries that release 0.1.0 stored. Both hold the result of compiling one empty graph.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>

#include "absl/strings/escaping.h"
#include "service/cache/disk.h"
#include "service/cache/redis.h"
#include "tests/service/cache/fixtures.h"

namespace foldry::cache::test {
namespace {

constexpr const char* kReleasedKey =
    "7a7d51eb65c7fbd1e551a7e00826c2becf6adc06f5c754231dc56c53830f1cbe";

void ExpectReleasedEntry(Store& store) {
  const auto hit = store.Get(DigestFromBytes(absl::HexStringToBytes(kReleasedKey)).value());
  ASSERT_TRUE(hit.has_value());
  EXPECT_THAT(*hit->value,
              testing::HasSubstr("foldry-graph 1\nname empty\n\nkernel k size 1 1 1\n"));
}

TEST(Released, TheCacheFileOpens) {
  const TemporaryFolder folder;
  std::filesystem::copy("tests/released/cache-v1.sqlite", folder.path());
  const std::shared_ptr<Store> store = *OpenDiskStore({folder.path()});
  ExpectReleasedEntry(*store);
  EXPECT_EQ(StatsOf(*store).entries, 2);
}

TEST(Released, TheRedisValueOpens) {
  const RedisServer server;
  OutputOf({"sh", "-c", R"(redis-cli -p "$0" -x set "foldry:1:$1" <tests/released/redis-value)",
            server.port(), kReleasedKey});
  ExpectReleasedEntry(**OpenRedisStore(
      {.url = "redis://" + server.address(), .timeout = std::chrono::seconds(30)}));
}

}  // namespace
}  // namespace foldry::cache::test
