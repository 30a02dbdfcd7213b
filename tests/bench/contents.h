// ReadFile for the benchmarks, which must not link foldry_test_support; see CMakeLists.txt.
#pragma once

#include <fstream>
#include <iterator>
#include <string>

namespace foldry::test {

inline std::string Contents(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

}  // namespace foldry::test
