// Fuzzes the reader of .kg files, and the whole pipeline behind it.
#include <algorithm>
#include <cstdint>
#include <cstring>
#include <random>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "core/graph/ops.h"
#include "tests/fuzz/graph_checks.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  foldry::graph::CheckGraph({reinterpret_cast<const char*>(data), size});
  return 0;
}

// Changes whole lines and words, which more often leaves a valid graph than changing bytes does.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned int seed) {
  std::minstd_rand random(seed);
  if (random() % 4 == 0) return LLVMFuzzerMutate(data, size, max_size);
  using Words = std::vector<std::string>;
  const auto any = [&](auto& items) { return items.begin() + random() % items.size(); };
  Words lines = absl::StrSplit(absl::string_view(reinterpret_cast<char*>(data), size), '\n');
  const auto line = any(lines);
  const std::string other = *any(lines);
  Words words = absl::StrSplit(*line, ' '), other_words = absl::StrSplit(other, ' ');
  switch (random() % 6) {
    case 0:
      words = {other, "\n", *line};
      break;
    case 1:
      words.clear();
      break;
    case 2:
      *any(words) =
          Info(static_cast<foldry::graph::Op>(random() % foldry::graph::kOpCount)).mnemonic;
      break;
    case 3:
      words.back() = absl::StrCat(static_cast<int>(random() % 20) - 4);
      break;
    case 4:
      words.back() = other_words.back();
      break;
    default:
      *any(words) = *any(other_words);
  }
  *line = absl::StrJoin(words, " ");
  const std::string text = absl::StrJoin(lines, "\n");
  size = std::min(text.size(), max_size);
  std::memcpy(data, text.data(), size);
  return size;
}
