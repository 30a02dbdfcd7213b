#include "core/graph/word_map.h"

#include <gtest/gtest.h>

#include <string>
#include <vector>

namespace foldry::graph {
namespace {

TEST(WordMap, TellsWordsApartByTheirLengthAndByEachByte) {
  std::vector<std::string> words;
  for (size_t size = 0; size <= 40; ++size) {
    words.emplace_back(size, '\0');
    for (size_t i = 0; i < size; ++i) words.emplace_back(size, '\0')[i] = 'x';
  }
  WordMap<size_t> map;
  for (size_t i = 0; i < words.size(); ++i) map[absl::string_view{words[i]}] = i;
  ASSERT_EQ(map.size(), words.size());
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string copy = words[i];
    EXPECT_EQ(map.at(absl::string_view{copy}), i);
    for (size_t j = 0; j < i; ++j) ASSERT_FALSE(WordKey(copy) == WordKey(words[j]));
  }
}

}  // namespace
}  // namespace foldry::graph
