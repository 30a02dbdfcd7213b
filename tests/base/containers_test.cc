#include <gtest/gtest.h>

#include <map>
#include <numeric>
#include <random>

#include "core/base/arena.h"
#include "core/base/hash_map.h"
#include "core/base/plain_vector.h"

namespace foldry {
namespace {

TEST(HashMap, AgreesWithAnOrderedMap) {
  HashMap<uint32_t, int> ours;
  std::map<uint32_t, int> theirs;
  std::mt19937 random(1);
  for (int step = 0; step < 5000; ++step) {
    const uint32_t key = random() % 2000 << 12;
    ASSERT_EQ(ours.contains(key), theirs.contains(key));
    ASSERT_EQ(ours.try_emplace(key, step).second, theirs.try_emplace(key, step).second);
    ASSERT_EQ(++ours[key], ++theirs[key]);
  }
  EXPECT_EQ(ours.size(), theirs.size());
  for (const auto& [key, value] : theirs) ASSERT_EQ(*ours.Find(key), value);
  ours.clear();
  EXPECT_EQ(ours.Find(theirs.begin()->first), nullptr);
}

TEST(Arena, KeepsWhatItGaveAlignedAndInPlaceWhileItGrowsAndMoves) {
  Arena first(16);
  std::vector<std::pair<const char*, uint64_t*>> given;
  for (uint64_t i = 0; i < 300; ++i) {
    given.emplace_back(first.CopyText(std::string(i, 'x')), first.Allocate<uint64_t>());
    ASSERT_EQ(reinterpret_cast<uintptr_t>(given.back().second) % alignof(uint64_t), 0);
    *given.back().second = i;
  }
  const Arena second = std::move(first);
  for (uint64_t i = 0; i < given.size(); ++i) {
    ASSERT_EQ(given[i].first, std::string(i, 'x'));
    ASSERT_EQ(*given[i].second, i);
  }
}

TEST(Arena, AVectorOutgrowsItWithoutTouchingItsNeighbour) {
  Arena arena(1024);
  PlainVector<int> growing(4, arena);
  const PlainVector<int> neighbour(4, arena);
  for (int i = 1; i <= 100; ++i) growing.push_back(i);
  EXPECT_EQ(std::accumulate(growing.begin(), growing.end(), 0), 5050);
  EXPECT_EQ(std::count(neighbour.begin(), neighbour.end(), 0), 4);
}

}  // namespace
}  // namespace foldry
