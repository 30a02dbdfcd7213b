#include "core/base/plain_vector.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

namespace foldry {
namespace {

TEST(PlainVectorTest, AgreesWithStdVector) {
  std::mt19937 random(1);
  PlainVector<uint32_t> plain;
  std::vector<uint32_t> standard;
  for (int step = 0; step < 3000; ++step) {
    const uint32_t value = random();
    const size_t size = random() % (size_t{2} << (random() % 12));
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

}  // namespace
}  // namespace foldry
