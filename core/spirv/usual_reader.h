// The reader's fast paths, which keep their state in registers. They stop at an unusual
// instruction, and at a fault, which the reader then finds again.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/spirv/header.h"
#include "core/spirv/module.h"

namespace foldry::spirv {

// Marks an id's count of uses while the module is read, so that one sweep of the counts finds the
// ids that are used and not defined.
inline constexpr uint32_t kDefined = uint32_t{1} << 31;

// Where the reading stands.
struct ReadCursor {
  uint32_t at = kHeaderWords;
  BlockIndex block = 0;
  uint32_t line = 0;
};

inline TypeIndex TypeNamed(const Def& def) { return def.Is(Def::kType) ? def.type : TypeIndex{}; }

// Sets all but the type, the result and what follows the leading ids.
inline void BeginInst(Inst& inst, const OpInfo& info, uint32_t first_word, ReadCursor cursor) {
  const uint32_t size = (first_word >> 16) - info.fixed_words;
  inst = {.op = static_cast<Op>(first_word & 0xFFFF),
          .at = cursor.at + info.fixed_words,
          .size = static_cast<uint16_t>(size),
          .ids = static_cast<uint16_t>(std::min<uint32_t>(size, info.leading_ids)),
          .block = cursor.block,
          .line = cursor.line,
          .flags = info.flags,
          .access = info.access,
          .family = info.family,
          .place = info.place};
}

// Ids above `most_id` are unusual.
void ReadUsualGlobals(Module& module, uint32_t most_id, ReadCursor& cursor);
// It starts and ends inside a block.
void ReadUsualCode(Module& module, uint32_t most_id, ReadCursor& cursor);

}  // namespace foldry::spirv
