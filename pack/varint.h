#pragma once

#include <cstdint>
#include <string>

namespace foldry::pack {

inline void AppendNumber(std::string& bytes, uint32_t number) {
  for (; number >= 0x80; number >>= 7) bytes += static_cast<char>(number | 0x80);
  bytes += static_cast<char>(number);
}

}  // namespace foldry::pack
