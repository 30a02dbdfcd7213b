#include "core/base/plain_vector.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <random>
#include <thread>
#include <vector>

namespace foldry {
namespace {

// Many at once, so that a block handed out twice, or one too small, spoils another's values.
TEST(PlainVectorTest, AgreesWithStdVectorWhileBlocksAreRecycled) {
  std::mt19937 random(1);
  std::array<PlainVector<uint32_t>, 16> ours;
  std::array<std::vector<uint32_t>, 16> theirs;
  for (int step = 0; step < 3000; ++step) {
    const size_t which = random() % ours.size();
    PlainVector<uint32_t>& plain = ours[which];
    std::vector<uint32_t>& standard = theirs[which];
    const uint32_t value = random();
    const size_t size = random() % (size_t{2} << (random() % 17));
    switch (random() % 4) {
      case 0:
        plain = PlainVector<uint32_t>(size);
        standard.assign(size, 0);
        break;
      case 1:
        plain.resize(size, value);
        standard.resize(size, value);
        break;
      case 2:
        plain.Append({value, value + 1});
        standard.insert(standard.end(), {value, value + 1});
        break;
      default:
        plain.push_back(value);
        standard.push_back(value);
    }
    ASSERT_TRUE(std::equal(plain.begin(), plain.end(), standard.begin(), standard.end())) << step;
  }
}

TEST(PlainVectorTest, OutlivesTheThreadThatFilledIt) {
  PlainVector<int> numbers;
  std::thread([&] {
    for (int i = 0; i < 1000; ++i) numbers.push_back(i);
  }).join();
  numbers.resize(5000, -1);
  EXPECT_EQ(numbers[999], 999);
  EXPECT_EQ(numbers.back(), -1);
}

}  // namespace
}  // namespace foldry
