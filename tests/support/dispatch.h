// A compute dispatch, and how it travels to the vulkan_runner program.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace foldry::test {

// Several bindings with one set and number make an array of descriptors.
struct Binding {
  uint32_t set = 0;
  uint32_t binding = 0;
  uint32_t buffer = 0;   // an index into the run's buffers
  bool uniform = false;  // or else a storage buffer
};

struct Dispatch {
  std::string module;
  std::string entry = "main";
  std::vector<Binding> bindings;
  std::string push_constants;
  std::map<uint32_t, std::string> spec;  // a constant's bytes by SpecId; a bool has 4
  std::array<uint32_t, 3> groups = {1, 1, 1};
};

// The runner answers each request on its standard input with a reply on its standard output.
// A number is 4 bytes, little-endian. Bytes and lists follow their count.
//
//   request:  the members of Request in draw.h, and theirs, in the order of declaration
//   reply:    an error (bytes, empty on success), list of buffers (bytes)

}  // namespace foldry::test
