// The digest, the envelope, the memory tier and the decorators.
#include "service/cache/memory.h"

#include <gtest/gtest.h>

#include <thread>

#include "service/cache/decorators.h"
#include "service/cache/disk.h"
#include "service/cache/envelope.h"
#include "tests/service/cache/fixtures.h"

namespace foldry::cache::test {
namespace {

TEST(DigestTest, MatchesFips180AndSeparatesFields) {
  EXPECT_EQ(ToHex(Sha256("abc")),
            "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_NE(Hasher().AddField("ab").AddField("c").Finish(),
            Hasher().AddField("a").AddField("bc").Finish());
  EXPECT_FALSE(DigestFromBytes("short"));
}

TEST(EnvelopeTest, RefusesEveryFlippedByteEveryCutAndAnotherKey) {
  const std::string value = *ValueOf(1, 100) + std::string(1000, 'x');
  const std::string sealed = Seal(KeyOf(1), value);
  ASSERT_LT(sealed.size(), 200);
  ASSERT_EQ(*Unseal(KeyOf(1), sealed), value);
  EXPECT_EQ(Unseal(KeyOf(2), sealed), nullptr);
  for (size_t i = 0; i < sealed.size(); ++i) {
    std::string flipped = sealed;
    flipped[i] ^= 1;
    EXPECT_EQ(Unseal(KeyOf(1), flipped), nullptr) << i;
    EXPECT_EQ(Unseal(KeyOf(1), sealed.substr(0, i)), nullptr) << i;
  }
  EXPECT_EQ(*Unseal(KeyOf(1), Seal(KeyOf(1), "")), "");
}

TEST(MemoryTest, SharesValuesAndEvictsTheOldestWithoutAHit) {
  const auto store = NewMemoryStore(3 * 1300);
  const Value first = ValueOf(0);
  store->Put(KeyOf(0), first);
  Fill(*store, 1, 3);
  EXPECT_EQ(store->Get(KeyOf(0))->value, first);
  Fill(*store, 3, 4);
  EXPECT_FALSE(store->Get(KeyOf(1)));
  EXPECT_EQ(CountHits(*store, 0, 4), 3);
  EXPECT_EQ(StatsOf(*store).evictions, 1);
}

TEST(MemoryTest, AHitSparesAnEntryOnlyOnce) {
  const auto store = NewMemoryStore(3 * 1300);
  Fill(*store, 0, 3);
  ASSERT_EQ(CountHits(*store, 0, 3), 3);
  Fill(*store, 3, 6);
  EXPECT_EQ(CountHits(*store, 0, 3), 0);
  EXPECT_EQ(CountHits(*store, 3, 6), 3);
}

TEST(MemoryTest, HitsComeInTheOrderOfTheirKeysWithTheirWorth) {
  const auto store =
      NewMemoryStore(1 << 20, [](absl::string_view value) -> double { return value.size(); });
  store->Put(KeyOf(0), ValueOf(0, 10));
  store->Put(KeyOf(1), ValueOf(1, 20));
  const auto hits = store->GetMany({KeyOf(1), KeyOf(2), KeyOf(0)});
  EXPECT_EQ(*hits[0]->value, *ValueOf(1, 20));
  EXPECT_EQ(hits[0]->worth, 20);
  EXPECT_FALSE(hits[1]);
  EXPECT_EQ(hits[2]->worth, 10);
}

TEST(MemoryTest, AValueOverTheQuotaDisplacesOnlyItsOwnKey) {
  const auto store = NewMemoryStore(10'000);
  Fill(*store, 0, 3);
  store->Put(KeyOf(0), ValueOf(0, 20'000));
  EXPECT_EQ(CountHits(*store, 0, 3), 2);
  EXPECT_EQ(StatsOf(*store).dropped_writes, 1);
}

TEST(TieredTest, NamesTheTierThatAnsweredAndFillsThoseAbove) {
  const TemporaryFolder folder;
  const auto disk = *OpenDiskStore({.directory = folder.path()});
  std::string log;
  const auto meter = [&log](Tier tier, bool hit, std::chrono::nanoseconds) {
    log += std::string(tier == Tier::kDisk ? "disk" : "memory") + (hit ? "+ " : "- ");
  };
  const auto store = Tiered({Metered(NewMemoryStore(1 << 20), meter), Metered(disk, meter)});
  Fill(*disk, 0, 2);

  EXPECT_EQ(store->Get(KeyOf(0))->tier, Tier::kDisk);
  EXPECT_EQ(store->Get(KeyOf(0))->tier, Tier::kMemory);
  EXPECT_EQ(log, "memory- disk+ memory+ ");

  const auto hits = store->GetMany({KeyOf(9), KeyOf(0), KeyOf(1)});
  EXPECT_FALSE(hits[0]);
  EXPECT_EQ(hits[1]->tier, Tier::kMemory);
  EXPECT_EQ(hits[2]->tier, Tier::kDisk);
  EXPECT_EQ(*hits[2]->value, *ValueOf(1));
  EXPECT_EQ(store->Stats().size(), 2);
}

TEST(TieredTest, ThreadsShareIt) {
  const TemporaryFolder folder;
  const auto store = Tiered({NewMemoryStore(50'000), *OpenDiskStore({.directory = folder.path()})});
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int i = 0; i < 4; ++i) {
    threads.emplace_back([&store, i] {
      for (int first = i * 50; first < 500; first += 100) {
        Fill(*store, first, first + 100);
        EXPECT_EQ(CountHits(*store, first, first + 100), 100);
      }
    });
  }
}

}  // namespace
}  // namespace foldry::cache::test
