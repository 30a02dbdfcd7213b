// Reads and writes the top level of a serialized message. Results and sources pass through the
// service as bytes: parsing a signature only to serialize it again would cost more than a hit does.
#pragma once

#include <google/protobuf/message_lite.h>

#include <cstdint>
#include <string>

#include "absl/strings/string_view.h"

namespace foldry::wire {

// A field starts with a tag, which holds its number and the way its value is written.
enum Type : uint8_t { kVarint, kFixed64, kLengthDelimited, kStartGroup, kEndGroup, kFixed32 };
inline constexpr int kTypeBits = 3;

constexpr int NumberOf(uint32_t tag) { return static_cast<int>(tag >> kTypeBits); }
constexpr Type TypeOf(uint32_t tag) { return static_cast<Type>(tag % (1U << kTypeBits)); }

struct Field {
  int number = 0;
  // Of a varint field, else 0.
  uint64_t integer = 0;
  // Of a length-delimited field, else empty.
  absl::string_view bytes;
  // The whole field as it was serialized.
  absl::string_view raw;
};

// Takes the first field off a message. Returns false if it is malformed.
bool TakeField(absl::string_view& message, Field& field);

// Returns false if the message is malformed. It stops before a field with the number `end`.
template <typename Visit>
bool ForEachField(absl::string_view message, Visit visit, int end = 0) {
  for (Field field; !message.empty(); visit(field)) {
    if (!TakeField(message, field)) return false;
    if (field.number == end) break;
  }
  return true;
}

void AppendInteger(std::string& message, int number, uint64_t value);
void AppendBytes(std::string& message, int number, absl::string_view bytes);
// All of a length-delimited field but its `size` bytes.
void AppendPrefix(std::string& message, int number, uint64_t size);
// A tag, and `value` if the type is one that a number follows: a varint or a length.
void AppendStart(std::string& message, int number, Type type, uint64_t value);

// With maps in the order of their keys, so that one build gives equal messages equal bytes.
std::string SerializeInOrder(const google::protobuf::MessageLite& message);

// Text that a `string` field can hold: one bad byte there makes a client refuse the whole message.
// Past `max_bytes` it is cut short.
std::string ValidText(absl::string_view text, size_t max_bytes);

}  // namespace foldry::wire
