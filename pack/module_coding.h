// How a SPIR-V module is stored, so that equal code in two modules is equal bytes.
//
// One more constant or instruction shifts every id after it, and a compressor then finds few
// matches. So an operand names an earlier result by how far back it is, or else by a hash of the
// instruction that made it. The ids themselves go in a stream of their own, as differences.
//
//   the size of the code stream
//   code stream  the header's five words; then for each instruction its opcode, 3 * its word count
//                + the index of its result word or else 0, and a tag for each other word
//   id stream    each result and each kFpkTagId, as a zigzag difference from the one before
//
// All but the tags are varints. The bytes say what each word is, so a reader needs no grammar. A
// writer that takes a literal for an id, or does not know an opcode, loses only some compression.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
  kFpkHeaderWords = 5,

  // A tag below this counts back from the latest result.
  kFpkRecentCount = 32,
  // The word is the tag minus this.
  kFpkTagSmall = kFpkRecentCount,
  // The word follows.
  kFpkTagWord = 126,
  // The word is the next of the id stream.
  kFpkTagId = 127,
  // The tag's other seven bits and the next byte are a slot.
  kFpkTagSlot = 128,

  kFpkSlotBits = 15,
  kFpkSlotProbes = 16,
};

// The results so far, which the reader and the writer keep alike. It starts as zeros.
struct FpkResults {
  uint32_t count;
  uint32_t recent[kFpkRecentCount];
  uint32_t slots[1 << kFpkSlotBits];
};

// `code` is the instruction's part of the code stream. Returns the slot that `id` now has.
static inline uint32_t FpkAddResult(struct FpkResults* results, uint32_t id, const uint8_t* code,
                                    size_t code_size) {
  // FNV-1a.
  uint32_t hash = 2166136261U;
  for (size_t at = 0; at < code_size; ++at) hash = (hash ^ code[at]) * 16777619U;
  uint32_t slot = hash >> (32 - kFpkSlotBits);
  // Equal instructions, such as variables of one type, take neighbouring slots.
  for (int probe = 0; probe < kFpkSlotProbes && results->slots[slot] != 0; ++probe) {
    slot = (slot + 1) % (1U << kFpkSlotBits);
  }
  results->slots[slot] = id;
  results->recent[results->count++ % kFpkRecentCount] = id;
  return slot;
}
