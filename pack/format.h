// The layout of a pack, version 1, for the reader in C and the writer in C++.
//
//   header  the magic number, then the version and the index's stored size as 32-bit little-endian
//   index   one zstd frame
//   blocks  one zstd frame each, up to the end of the file
//
// Every frame has a content size and a checksum. An item is a distinct module or signature, and a
// block holds items that are likely to be alike. In the index, a number is a 32-bit varint and a
// text ends in a zero byte:
//
//   the numbers of blocks, items, entries and values
//   each block: its stored size, its frame's checksum, and its number of items
//     each of its items: its coding, its size in the block, and its own size
//   each entry, by name: its name, its source, its item, its signature's item + 1 or else 0, and
//   its number of values
//     each of its values: a name and a value
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define FPK_MAGIC "\x89\x46PK\r\n\x1A\n"

enum {
  kFpkMagicSize = 8,
  kFpkHeaderSize = 16,
  kFpkVersion = 1,
  // Of an item, a block and the index, once decompressed.
  kFpkMaxSize = 1 << 28,
};

enum FpkCoding {
  kFpkPlain = 0,
  // See module_coding.h.
  kFpkModule = 1,
};

static inline uint32_t FpkLoadWord(const uint8_t* bytes) {
  return (uint32_t)bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 |
         (uint32_t)bytes[3] << 24;
}

// Whether a file of this name would lie below the folder that it is unpacked to.
static inline bool FpkIsEntryName(const char* name) {
  for (;; ++name) {
    const size_t length = strcspn(name, "/");
    if (length <= 2 && strspn(name, ".") >= length) return false;
    name += length;
    if (*name == '\0') return true;
  }
}
