#include "pack/decode_module.h"

#include <stdlib.h>

#include "pack/cursor.h"
#include "pack/module_coding.h"

typedef struct {
  Cursor code;
  Cursor ids;
  uint32_t last_id;
  struct FpkResults* results;
} Decoder;

static uint8_t* StoreWord(uint8_t* to, uint32_t word) {
  to[0] = (uint8_t)word;
  to[1] = (uint8_t)(word >> 8);
  to[2] = (uint8_t)(word >> 16);
  to[3] = (uint8_t)(word >> 24);
  return to + 4;
}

static uint32_t NextId(Decoder* decoder) {
  const uint32_t zigzag = NextNumber(&decoder->ids);
  return decoder->last_id += (zigzag >> 1) ^ (0U - (zigzag & 1));
}

static uint32_t NextOperand(Decoder* decoder) {
  const struct FpkResults* results = decoder->results;
  const uint32_t tag = NextByte(&decoder->code);
  if (tag >= kFpkTagSlot) {
    return results->slots[(tag - kFpkTagSlot) << 8 | NextByte(&decoder->code)];
  }
  if (tag < kFpkRecentCount) return results->recent[(results->count - 1 - tag) % kFpkRecentCount];
  if (tag == kFpkTagId) return NextId(decoder);
  return tag == kFpkTagWord ? NextNumber(&decoder->code) : tag - kFpkTagSmall;
}

static bool DecodeWords(Decoder* decoder, uint8_t* to, size_t words_left) {
  Cursor* code = &decoder->code;
  for (int word = 0; word < kFpkHeaderWords; ++word) to = StoreWord(to, NextNumber(code));
  words_left -= kFpkHeaderWords;

  while (words_left > 0) {
    const uint8_t* start = code->at;
    const uint32_t opcode = NextNumber(code);
    const uint32_t shape = NextNumber(code);
    const uint32_t word_count = shape / 3;
    const uint32_t result_at = shape % 3;
    if ((opcode | word_count) > 0xFFFF || word_count <= result_at || word_count > words_left) {
      return false;
    }
    words_left -= word_count;

    to = StoreWord(to, word_count << 16 | opcode);
    uint32_t result = 0;
    for (uint32_t at = 1; at < word_count; ++at) {
      if (at == result_at) result = NextId(decoder);
      to = StoreWord(to, at == result_at ? result : NextOperand(decoder));
    }
    if (result_at != 0) FpkAddResult(decoder->results, result, start, (size_t)(code->at - start));
  }
  return EndedWell(code) && EndedWell(&decoder->ids);
}

FoldryPackStatus FpkDecodeModule(const uint8_t* coded, size_t coded_size, uint8_t* module,
                                 size_t size) {
  Cursor all = {coded, coded + coded_size, false};
  const uint32_t code_size = NextNumber(&all);
  if (code_size > BytesLeft(&all) || size % 4 != 0 || size / 4 < kFpkHeaderWords) {
    return FOLDRY_PACK_DAMAGED;
  }
  Decoder decoder = {.code = {all.at, all.at + code_size, false},
                     .ids = {all.at + code_size, all.end, false},
                     .results = calloc(1, sizeof(struct FpkResults))};
  if (decoder.results == NULL) return FOLDRY_PACK_OUT_OF_MEMORY;
  const bool is_whole = DecodeWords(&decoder, module, size / 4);
  free(decoder.results);
  return is_whole ? FOLDRY_PACK_OK : FOLDRY_PACK_DAMAGED;
}
