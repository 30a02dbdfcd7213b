// Idioms of Vulkan's C interface. Failures are std::runtime_error.
#pragma once

#include <vulkan/vulkan.h>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

namespace foldry::test {

inline void Check(VkResult result, const char* call) {
  if (result != VK_SUCCESS) {
    throw std::runtime_error(std::string(call) + " returned " + std::to_string(result));
  }
}
#define VK_CHECK(function, ...) Check(function(__VA_ARGS__), #function)

template <typename List>
uint32_t Count(const List& list) {
  return static_cast<uint32_t>(list.size());
}

// The two-call idiom: once for the count, once for the items.
template <typename Item, typename Function, typename... Leading>
std::vector<Item> Enumerate(Function function, Leading... leading) {
  uint32_t count = 0;
  function(leading..., &count, nullptr);
  std::vector<Item> items(count);
  function(leading..., &count, items.data());
  return items;
}

// An item whose index came with a request.
template <typename Item>
const Item& Requested(const std::vector<Item>& items, uint32_t index, const std::string& kind) {
  if (index >= items.size()) {
    throw std::runtime_error("there is no " + kind + " " + std::to_string(index));
  }
  return items[index];
}

}  // namespace foldry::test
