/* Reads packs (.fpk): many SPIR-V modules in one small file, each of which can be read alone.
 *
 *   FoldryPack* pack;
 *   const FoldryPackEntry* entry;
 *   foldry_pack_open_file("shaders.fpk", &pack);
 *   foldry_pack_find(pack, "blur.comp.spv", &entry);
 *   uint32_t* code = malloc(entry->size);
 *   foldry_pack_read(pack, entry, code, entry->size);
 *   foldry_pack_close(pack);
 *
 * An open pack never changes, so any number of threads may use it at once. Damage is reported as
 * FOLDRY_PACK_DAMAGED, by opening or by the reads that it affects. */
#ifndef FOLDRY_PACK_H_
#define FOLDRY_PACK_H_

#include <stddef.h>

#if defined(FOLDRY_PACK_EXPORTS)
#define FOLDRY_PACK_API __attribute__((visibility("default")))
#else
#define FOLDRY_PACK_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-use-using): this is C. */

typedef struct FoldryPack FoldryPack;

typedef enum FoldryPackStatus {
  FOLDRY_PACK_OK = 0,
  FOLDRY_PACK_NOT_FOUND = 1,
  FOLDRY_PACK_AMBIGUOUS = 2,
  FOLDRY_PACK_NOT_A_PACK = 3,
  FOLDRY_PACK_NEWER_VERSION = 4,
  FOLDRY_PACK_DAMAGED = 5,
  FOLDRY_PACK_BUFFER_TOO_SMALL = 6,
  FOLDRY_PACK_OUT_OF_MEMORY = 7,
  FOLDRY_PACK_CANNOT_OPEN = 8 /* errno has the cause */
} FoldryPackStatus;

/* A macro, a specialisation constant or a bound field, spelled as `foldry compile` was given it. */
typedef struct FoldryPackValue {
  const char* name;
  const char* value;
} FoldryPackValue;

/* An entry and all that it points to belong to the pack, and last until that is closed. */
typedef struct FoldryPackEntry {
  /* A relative path, with no "." or ".." in it. */
  const char* name;
  /* The input that it was compiled from, such as "post/blur.comp". Otherwise its own name. */
  const char* source;
  const FoldryPackValue* values;
  size_t value_count;
  /* In bytes. The second is 0 for an entry without a signature. */
  size_t size;
  size_t signature_size;
} FoldryPackEntry;

/* NOLINTEND(modernize-use-using) */

/* Opens a pack in memory, of any alignment. `data` is not copied, and must outlive the pack. After
 * a failure, *pack is NULL. */
FOLDRY_PACK_API FoldryPackStatus foldry_pack_open(const void* data, size_t size, FoldryPack** pack);

/* The same for a file, which is mapped. While it is open, it may be replaced but not rewritten. */
FOLDRY_PACK_API FoldryPackStatus foldry_pack_open_file(const char* path, FoldryPack** pack);

/* `pack` may be NULL. */
FOLDRY_PACK_API void foldry_pack_close(FoldryPack* pack);

FOLDRY_PACK_API size_t foldry_pack_count(const FoldryPack* pack);

/* Entries are sorted by name. NULL past the last. */
FOLDRY_PACK_API const FoldryPackEntry* foldry_pack_entry(const FoldryPack* pack, size_t index);

/* After a failure of either lookup, *entry is NULL. */
FOLDRY_PACK_API FoldryPackStatus foldry_pack_find(const FoldryPack* pack, const char* name,
                                                  const FoldryPackEntry** entry);

/* Finds the entry of `source` that has all these values, given in any order and compared as text.
 * Where several have them, it is the one that has no others, or else FOLDRY_PACK_AMBIGUOUS. */
FOLDRY_PACK_API FoldryPackStatus foldry_pack_find_variant(const FoldryPack* pack,
                                                          const char* source,
                                                          const FoldryPackValue* values,
                                                          size_t value_count,
                                                          const FoldryPackEntry** entry);

/* Writes entry->size bytes. `entry` is a pointer that this pack gave, not a copy of the struct.
 * After a failure, the buffer holds nothing of use. */
FOLDRY_PACK_API FoldryPackStatus foldry_pack_read(const FoldryPack* pack,
                                                  const FoldryPackEntry* entry, void* buffer,
                                                  size_t capacity);

/* The same for entry->signature_size bytes: a foldry.v1.Signature in protobuf's wire format.
 * FOLDRY_PACK_NOT_FOUND if the entry has none. */
FOLDRY_PACK_API FoldryPackStatus foldry_pack_read_signature(const FoldryPack* pack,
                                                            const FoldryPackEntry* entry,
                                                            void* buffer, size_t capacity);

/* A static text for a person, such as "the pack is damaged or cut short". */
FOLDRY_PACK_API const char* foldry_pack_status_text(FoldryPackStatus status);

#ifdef __cplusplus
}
#endif

#endif /* FOLDRY_PACK_H_ */
