#include "pack/index.h"

#include <stdlib.h>

#include "pack/cursor.h"
#include "pack/format.h"

static bool ParseItem(Cursor* cursor, FpkBlock* block, FpkItem* item) {
  item->block = block;
  item->offset = block->size;
  item->coding = NextNumber(cursor);
  item->coded_size = NextNumber(cursor);
  item->size = NextNumber(cursor);
  if (item->size > kFpkMaxSize || item->coded_size > kFpkMaxSize - block->size) return false;
  block->size += item->coded_size;
  return item->coding == kFpkModule ||
         (item->coding == kFpkPlain && item->coded_size == item->size);
}

static bool ParseBlocks(Cursor* cursor, const uint8_t* frames, size_t frames_size,
                        FpkIndex* index) {
  uint32_t items_read = 0;
  for (uint32_t at = 0; at < index->block_count; ++at) {
    FpkBlock* block = &index->blocks[at];
    block->frame = frames;
    block->frame_size = NextNumber(cursor);
    block->checksum = NextNumber(cursor);
    uint32_t count = NextNumber(cursor);
    if (block->frame_size > frames_size || count > index->item_count - items_read) return false;
    frames += block->frame_size;
    frames_size -= block->frame_size;
    for (; count > 0; --count) {
      if (!ParseItem(cursor, block, &index->items[items_read++])) return false;
    }
  }
  return frames_size == 0 && items_read == index->item_count;
}

static bool ParseEntries(Cursor* cursor, FpkIndex* index) {
  uint32_t values_read = 0;
  const char* previous_name = "";
  for (uint32_t at = 0; at < index->entry_count; ++at) {
    FpkEntry* entry = &index->entries[at];
    FoldryPackEntry* shown = &entry->shown;
    shown->name = NextText(cursor);
    shown->source = NextText(cursor);
    const uint32_t content = NextNumber(cursor);
    const uint32_t signature = NextNumber(cursor);
    shown->value_count = NextNumber(cursor);
    if (!FpkIsEntryName(shown->name) || strcmp(previous_name, shown->name) >= 0 ||
        content >= index->item_count || signature > index->item_count ||
        shown->value_count > index->value_count - values_read) {
      return false;
    }
    previous_name = shown->name;

    entry->content = &index->items[content];
    shown->size = entry->content->size;
    if (signature != 0) {
      entry->signature = &index->items[signature - 1];
      shown->signature_size = entry->signature->size;
    }
    shown->values = &index->values[values_read];
    for (size_t left = shown->value_count; left > 0; --left, ++values_read) {
      index->values[values_read].name = NextText(cursor);
      index->values[values_read].value = NextText(cursor);
    }
  }
  return values_read == index->value_count;
}

FoldryPackStatus FpkParseIndex(const uint8_t* bytes, size_t size, const uint8_t* frames,
                               size_t frames_size, FpkIndex* index) {
  Cursor cursor = {bytes, bytes + size, false};
  index->block_count = NextNumber(&cursor);
  index->item_count = NextNumber(&cursor);
  index->entry_count = NextNumber(&cursor);
  index->value_count = NextNumber(&cursor);
  // Each takes at least this many bytes, so a false count cannot claim much memory.
  const uint64_t least_size = 3ULL * index->block_count + 3ULL * index->item_count +
                              6ULL * index->entry_count + 2ULL * index->value_count;
  if (least_size > size) return FOLDRY_PACK_DAMAGED;

  // One more of each, since calloc may give NULL for none.
  index->blocks = calloc(index->block_count + 1, sizeof(FpkBlock));
  index->items = calloc(index->item_count + 1, sizeof(FpkItem));
  index->entries = calloc(index->entry_count + 1, sizeof(FpkEntry));
  index->values = calloc(index->value_count + 1, sizeof(FoldryPackValue));
  if (!index->blocks || !index->items || !index->entries || !index->values) {
    return FOLDRY_PACK_OUT_OF_MEMORY;
  }
  const bool is_whole = ParseBlocks(&cursor, frames, frames_size, index) &&
                        ParseEntries(&cursor, index) && EndedWell(&cursor);
  return is_whole ? FOLDRY_PACK_OK : FOLDRY_PACK_DAMAGED;
}

void FpkFreeIndex(FpkIndex* index) {
  free(index->blocks);
  free(index->items);
  free(index->entries);
  free(index->values);
}
