#include "core/base/printable.h"

#include <bit>
#include <cstdint>

#include "absl/strings/escaping.h"

namespace foldry {

std::string Printable(absl::string_view text) {
  constexpr uint32_t kLowest[] = {0, 0, 0xA0, 0x800, 0x10000};  // by length; C1 controls aside
  for (size_t at = 0; at < text.size();) {
    const auto lead = static_cast<uint8_t>(text[at++]);
    if (lead >= 0x20 && lead < 0x7F) continue;
    const int length = std::countl_one(lead);
    bool valid = length >= 2 && length <= 4 && at + length - 1 <= text.size();
    uint32_t point = lead & (0x7F >> length);
    for (int i = 1; valid && i < length; ++i) {
      const auto next = static_cast<uint8_t>(text[at++]);
      valid = (next & 0xC0) == 0x80;
      point = point << 6 | (next & 0x3F);
    }
    if (!valid || point < kLowest[length] || point > 0x10FFFF || (point & ~0x7FFU) == 0xD800) {
      return absl::CHexEscape(text);
    }
  }
  return std::string(text);
}

}  // namespace foldry
