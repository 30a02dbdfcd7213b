#include "core/spirv/header.h"

#include <cstring>

#include "core/spirv/errors.h"

namespace foldry::spirv {

absl::Status LoadWords(absl::string_view bytes, Module& module) {
  if (bytes.size() % 4 != 0 || bytes.size() <= sizeof(uint32_t) * kHeaderWords) {
    return Malformed("the file is truncated, or was copied as text: ", bytes.size(),
                     " bytes are not a header and whole words");
  }
  PlainVector<uint32_t>& words = module.words;
  words.reserve(bytes.size() / 3, module.arena);  // with room for what the passes add
  std::memcpy(words.Extend(bytes.size() / 4), bytes.data(), bytes.size());
  if (words[0] != spv::MagicNumber) {
    for (uint32_t& word : words) word = __builtin_bswap32(word);
  }
  if (words[1] < 0x10000 || words[1] > 0x10600 || (words[1] & 0xFF) != 0) {
    return Invalid("SPIR-V version ", words[1] >> 16, ".", (words[1] >> 8) & 0xFF,
                   " is not supported; build it for 1.0 to 1.6");
  }
  if (words[3] > kIdLimit) {
    return Invalid("the id bound ", words[3], " is above the limit of ", kIdLimit,
                   "; run spirv-opt --compact-ids on it");
  }
  module.word_kinds = PlainVector<WordKind>(words.size(), module.arena);
  return absl::OkStatus();
}

}  // namespace foldry::spirv
