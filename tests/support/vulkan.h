// Runs SPIR-V compute kernels on lavapipe, with 8-, 16- and 64-bit types, subgroups and atomics.
#pragma once

#include <cstring>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tests/support/dispatch.h"

namespace foldry::test {

// Runs the dispatches in order, each seeing what the earlier ones wrote, and returns the buffers as
// they are afterwards. Each thread keeps one runner process, and starts another if it crashes.
absl::StatusOr<std::vector<std::string>> RunOnVulkan(const std::vector<std::string>& buffers,
                                                     const std::vector<Dispatch>& dispatches);

template <typename T>
std::string ToBytes(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

template <typename T>
std::vector<T> FromBytes(const std::string& bytes) {
  std::vector<T> values(bytes.size() / sizeof(T));
  if (!values.empty()) std::memcpy(values.data(), bytes.data(), values.size() * sizeof(T));
  return values;
}

}  // namespace foldry::test
