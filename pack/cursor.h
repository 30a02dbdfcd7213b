// Reads untrusted bytes. Past a fault every read gives zero, so a caller may check once at the end.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct {
  const uint8_t* at;
  const uint8_t* end;
  bool failed;
} Cursor;

static inline size_t BytesLeft(const Cursor* cursor) { return (size_t)(cursor->end - cursor->at); }

static inline bool EndedWell(const Cursor* cursor) {
  return !cursor->failed && cursor->at == cursor->end;
}

static inline uint32_t Fail(Cursor* cursor) {
  cursor->at = cursor->end;
  cursor->failed = true;
  return 0;
}

static inline uint32_t NextByte(Cursor* cursor) {
  return cursor->at < cursor->end ? *cursor->at++ : Fail(cursor);
}

static inline uint32_t NextNumber(Cursor* cursor) {
  uint32_t number = 0;
  for (int shift = 0; shift < 32; shift += 7) {
    const uint32_t byte = NextByte(cursor);
    number |= (byte & 0x7F) << shift;
    if (byte < 0x80) return number;
  }
  return Fail(cursor);
}

static inline const char* NextText(Cursor* cursor) {
  const char* text = (const char*)cursor->at;
  const uint8_t* zero = memchr(text, 0, BytesLeft(cursor));
  if (zero == NULL) {
    Fail(cursor);
    return "";
  }
  cursor->at = zero + 1;
  return text;
}
