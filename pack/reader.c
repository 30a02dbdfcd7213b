// The functions of <foldry/pack.h>.

#include <errno.h>
#include <fcntl.h>
#include <foldry/pack.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "pack/decode_module.h"
#include "pack/format.h"
#include "pack/index.h"

struct FoldryPack {
  FpkIndex index;
  uint8_t* index_bytes;
  // Only for a file.
  void* mapping;
  size_t mapping_size;
};

// The caller frees *bytes, after a failure too.
static FoldryPackStatus Decompress(const uint8_t* frame, size_t frame_size, size_t size,
                                   uint8_t** bytes) {
  // zstd checks a frame only if this bit of its header asks for it.
  const bool has_checksum =
      frame_size >= 8 && FpkLoadWord(frame) == ZSTD_MAGICNUMBER && (frame[4] & 4) != 0;
  if (!has_checksum) return FOLDRY_PACK_DAMAGED;
  *bytes = malloc(size + 1);
  if (*bytes == NULL) return FOLDRY_PACK_OUT_OF_MEMORY;
  const size_t result = ZSTD_decompress(*bytes, size, frame, frame_size);
  if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation) return FOLDRY_PACK_OUT_OF_MEMORY;
  return result == size ? FOLDRY_PACK_OK : FOLDRY_PACK_DAMAGED;
}

static FoldryPackStatus ReadIndex(const uint8_t* data, size_t size, FoldryPack* pack) {
  if (size < kFpkMagicSize || memcmp(data, FPK_MAGIC, kFpkMagicSize) != 0) {
    return FOLDRY_PACK_NOT_A_PACK;
  }
  if (size < kFpkHeaderSize) return FOLDRY_PACK_DAMAGED;
  const uint32_t version = FpkLoadWord(data + kFpkMagicSize);
  const uint32_t frame_size = FpkLoadWord(data + kFpkMagicSize + 4);
  if (version > kFpkVersion) return FOLDRY_PACK_NEWER_VERSION;
  if (version == 0 || frame_size > size - kFpkHeaderSize) return FOLDRY_PACK_DAMAGED;

  const uint8_t* frame = data + kFpkHeaderSize;
  // Its values for an error are above the limit too.
  const unsigned long long index_size = ZSTD_getFrameContentSize(frame, frame_size);
  if (index_size > kFpkMaxSize) return FOLDRY_PACK_DAMAGED;
  const FoldryPackStatus status = Decompress(frame, frame_size, index_size, &pack->index_bytes);
  if (status != FOLDRY_PACK_OK) return status;
  return FpkParseIndex(pack->index_bytes, index_size, frame + frame_size,
                       size - kFpkHeaderSize - frame_size, &pack->index);
}

FoldryPackStatus foldry_pack_open(const void* data, size_t size, FoldryPack** pack) {
  *pack = calloc(1, sizeof(FoldryPack));
  if (*pack == NULL) return FOLDRY_PACK_OUT_OF_MEMORY;
  const FoldryPackStatus status = ReadIndex(data, size, *pack);
  if (status != FOLDRY_PACK_OK) {
    foldry_pack_close(*pack);
    *pack = NULL;
  }
  return status;
}

static FoldryPackStatus OpenMapped(int file, FoldryPack** pack) {
  struct stat info;
  if (fstat(file, &info) != 0) return FOLDRY_PACK_CANNOT_OPEN;
  if (!S_ISREG(info.st_mode)) {
    errno = S_ISDIR(info.st_mode) ? EISDIR : ESPIPE;
    return FOLDRY_PACK_CANNOT_OPEN;
  }
  const size_t size = (size_t)info.st_size;
  if (size == 0) return FOLDRY_PACK_NOT_A_PACK;
  void* mapping = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
  if (mapping == MAP_FAILED) return FOLDRY_PACK_CANNOT_OPEN;
  const FoldryPackStatus status = foldry_pack_open(mapping, size, pack);
  if (status == FOLDRY_PACK_OK) {
    (*pack)->mapping = mapping;
    (*pack)->mapping_size = size;
  } else {
    munmap(mapping, size);
  }
  return status;
}

FoldryPackStatus foldry_pack_open_file(const char* path, FoldryPack** pack) {
  *pack = NULL;
  // Opening a pipe would otherwise wait for its writer.
  const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return FOLDRY_PACK_CANNOT_OPEN;
  const FoldryPackStatus status = OpenMapped(file, pack);
  const int cause = errno;
  close(file);
  errno = cause;
  return status;
}

void foldry_pack_close(FoldryPack* pack) {
  if (pack == NULL) return;
  if (pack->mapping != NULL) munmap(pack->mapping, pack->mapping_size);
  FpkFreeIndex(&pack->index);
  free(pack->index_bytes);
  free(pack);
}

size_t foldry_pack_count(const FoldryPack* pack) { return pack->index.entry_count; }

const FoldryPackEntry* foldry_pack_entry(const FoldryPack* pack, size_t index) {
  return index < pack->index.entry_count ? &pack->index.entries[index].shown : NULL;
}

static int CompareName(const void* name, const void* entry) {
  return strcmp(name, ((const FoldryPackEntry*)entry)->name);
}

FoldryPackStatus foldry_pack_find(const FoldryPack* pack, const char* name,
                                  const FoldryPackEntry** entry) {
  *entry =
      bsearch(name, pack->index.entries, pack->index.entry_count, sizeof(FpkEntry), CompareName);
  return *entry != NULL ? FOLDRY_PACK_OK : FOLDRY_PACK_NOT_FOUND;
}

static bool HasAll(const FoldryPackValue* values, size_t count, const FoldryPackValue* wanted,
                   size_t wanted_count) {
  for (size_t next = 0; next < wanted_count; ++next) {
    size_t at = 0;
    while (at < count && (strcmp(values[at].name, wanted[next].name) != 0 ||
                          strcmp(values[at].value, wanted[next].value) != 0)) {
      ++at;
    }
    if (at == count) return false;
  }
  return true;
}

FoldryPackStatus foldry_pack_find_variant(const FoldryPack* pack, const char* source,
                                          const FoldryPackValue* values, size_t value_count,
                                          const FoldryPackEntry** entry) {
  const FoldryPackEntry* found = NULL;
  size_t matches = 0;
  bool is_exact = false;
  for (size_t at = 0; at < pack->index.entry_count; ++at) {
    const FoldryPackEntry* next = &pack->index.entries[at].shown;
    if (strcmp(next->source, source) != 0 ||
        !HasAll(next->values, next->value_count, values, value_count)) {
      continue;
    }
    const bool has_no_others = HasAll(values, value_count, next->values, next->value_count);
    if (is_exact && !has_no_others) continue;
    matches = has_no_others == is_exact ? matches + 1 : 1;
    is_exact = has_no_others;
    found = next;
  }
  *entry = matches == 1 ? found : NULL;
  if (matches == 0) return FOLDRY_PACK_NOT_FOUND;
  return matches == 1 ? FOLDRY_PACK_OK : FOLDRY_PACK_AMBIGUOUS;
}

static FoldryPackStatus ReadItem(const FpkItem* item, void* buffer, size_t capacity) {
  if (item == NULL) return FOLDRY_PACK_NOT_FOUND;
  if (capacity < item->size) return FOLDRY_PACK_BUFFER_TOO_SMALL;
  if (item->size == 0) return FOLDRY_PACK_OK;
  const FpkBlock* block = item->block;
  // A frame that is sound in itself could still be another pack's, after a copy that stopped.
  if (block->frame_size < 4 ||
      FpkLoadWord(block->frame + block->frame_size - 4) != block->checksum) {
    return FOLDRY_PACK_DAMAGED;
  }
  uint8_t* bytes = NULL;
  FoldryPackStatus status = Decompress(block->frame, block->frame_size, block->size, &bytes);
  if (status == FOLDRY_PACK_OK && item->coding == kFpkModule) {
    status = FpkDecodeModule(bytes + item->offset, item->coded_size, buffer, item->size);
  } else if (status == FOLDRY_PACK_OK) {
    memcpy(buffer, bytes + item->offset, item->size);
  }
  free(bytes);
  return status;
}

FoldryPackStatus foldry_pack_read(const FoldryPack* pack, const FoldryPackEntry* entry,
                                  void* buffer, size_t capacity) {
  if (pack == NULL || entry == NULL) return FOLDRY_PACK_NOT_FOUND;
  return ReadItem(((const FpkEntry*)entry)->content, buffer, capacity);
}

FoldryPackStatus foldry_pack_read_signature(const FoldryPack* pack, const FoldryPackEntry* entry,
                                            void* buffer, size_t capacity) {
  if (pack == NULL || entry == NULL) return FOLDRY_PACK_NOT_FOUND;
  return ReadItem(((const FpkEntry*)entry)->signature, buffer, capacity);
}

const char* foldry_pack_status_text(FoldryPackStatus status) {
  switch (status) {
    case FOLDRY_PACK_OK:
      return "no error";
    case FOLDRY_PACK_NOT_FOUND:
      return "the pack has no such entry or signature";
    case FOLDRY_PACK_AMBIGUOUS:
      return "several variants have these values; give more of them";
    case FOLDRY_PACK_NOT_A_PACK:
      return "it is not a pack; foldry pack makes one";
    case FOLDRY_PACK_NEWER_VERSION:
      return "the pack's version is newer than this reader; upgrade Foldry";
    case FOLDRY_PACK_DAMAGED:
      return "the pack is damaged or cut short; copy or make it again";
    case FOLDRY_PACK_BUFFER_TOO_SMALL:
      return "the buffer is smaller than the entry";
    case FOLDRY_PACK_OUT_OF_MEMORY:
      return "there is not enough memory";
    case FOLDRY_PACK_CANNOT_OPEN:
      return "the file cannot be opened";
  }
  return "an unknown status";
}
