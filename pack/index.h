// A pack's index, checked and in memory.
#pragma once

#include <foldry/pack.h>
#include <stdbool.h>
#include <stdint.h>

// NOLINTBEGIN(modernize-use-using): this is C.

typedef struct {
  const uint8_t* frame;
  uint32_t frame_size;
  uint32_t checksum;
  uint32_t size;
} FpkBlock;

typedef struct {
  const FpkBlock* block;
  uint32_t offset;
  uint32_t coding;
  uint32_t coded_size;
  uint32_t size;
} FpkItem;

typedef struct {
  // First, so that a pointer to it leads back here.
  FoldryPackEntry shown;
  const FpkItem* content;
  // May be NULL.
  const FpkItem* signature;
} FpkEntry;

typedef struct {
  uint32_t block_count;
  uint32_t item_count;
  uint32_t entry_count;
  uint32_t value_count;
  FpkBlock* blocks;
  FpkItem* items;
  FpkEntry* entries;
  FoldryPackValue* values;
} FpkIndex;

// NOLINTEND(modernize-use-using)

// `index` starts as zeros, and points into both arrays afterwards. Free it after a failure too.
FoldryPackStatus FpkParseIndex(const uint8_t* bytes, size_t size, const uint8_t* frames,
                               size_t frames_size, FpkIndex* index);

void FpkFreeIndex(FpkIndex* index);
