#include "service/base/wire.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <algorithm>
#include <array>

namespace foldry::wire {
namespace {

using google::protobuf::io::CodedOutputStream;

// As deep as protobuf's parser goes.
constexpr int kMaxGroupDepth = 100;

// A CodedInputStream takes longer to set up than most of our messages take to read.
bool TakeVarint(const char*& next, const char* end, uint64_t& value) {
  if (next != end && static_cast<uint8_t>(*next) < 0x80) [[likely]] {
    value = static_cast<uint8_t>(*next++);
    return true;
  }
  value = 0;
  for (int shift = 0; next != end && shift < 64; shift += 7) {
    const auto byte = static_cast<uint8_t>(*next++);
    value |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return true;
  }
  return false;
}

bool TakeBytes(const char*& next, const char* end, uint64_t size) {
  if (size > static_cast<uint64_t>(end - next)) return false;
  next += size;
  return true;
}

bool TakeGroup(const char*& next, const char* end, int depth, int number);

// Reads a field's tag and its value. The end of a group counts as a field without a value.
inline bool TakeTagged(const char*& next, const char* end, int depth, Field& field, Type& type) {
  uint64_t tag = 0;
  if (!TakeVarint(next, end, tag) || tag > UINT32_MAX || NumberOf(tag) == 0) return false;
  field = {.number = NumberOf(tag)};
  type = TypeOf(tag);
  switch (type) {
    case kVarint:
      return TakeVarint(next, end, field.integer);
    case kLengthDelimited: {
      uint64_t size = 0;
      if (!TakeVarint(next, end, size) || !TakeBytes(next, end, size)) return false;
      field.bytes = {next - size, size};
      return true;
    }
    case kFixed32:
      return TakeBytes(next, end, 4);
    case kFixed64:
      return TakeBytes(next, end, 8);
    case kStartGroup:
      return depth < kMaxGroupDepth && TakeGroup(next, end, depth + 1, field.number);
    case kEndGroup:
      return depth > 0;
  }
  return false;
}

// Apart, so that the usual fields are read without a call.
[[gnu::noinline]] bool TakeGroup(const char*& next, const char* end, int depth, int number) {
  Field member;
  for (Type type = kVarint; type != kEndGroup;) {
    if (!TakeTagged(next, end, depth, member, type)) return false;
  }
  return member.number == number;
}

// The length of the UTF-8 sequence that starts the text, or 0 if that is malformed. The ranges are
// those of RFC 3629, which exclude overlong forms, surrogates and what lies past U+10FFFF.
size_t SequenceLength(absl::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  if (lead < 0x80) return 1;
  const size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  if (lead < 0xC2 || lead > 0xF4 || text.size() < length) return 0;
  uint8_t least = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  uint8_t most = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  for (size_t i = 1; i < length; ++i, least = 0x80, most = 0xBF) {
    if (const auto byte = static_cast<uint8_t>(text[i]); byte < least || byte > most) return 0;
  }
  return length;
}

}  // namespace

bool TakeField(absl::string_view& message, Field& field) {
  const char* next = message.data();
  Type type = kVarint;
  if (!TakeTagged(next, next + message.size(), 0, field, type)) return false;
  field.raw = {message.data(), static_cast<size_t>(next - message.data())};
  message.remove_prefix(field.raw.size());
  return true;
}

void AppendStart(std::string& message, int number, Type type, uint64_t value) {
  std::array<uint8_t, 16> buffer{};
  uint8_t* end = CodedOutputStream::WriteTagToArray(
      static_cast<uint32_t>(number) << kTypeBits | type, buffer.data());
  if (type == kVarint || type == kLengthDelimited) {
    end = CodedOutputStream::WriteVarint64ToArray(value, end);
  }
  message.append(reinterpret_cast<const char*>(buffer.data()), end - buffer.data());
}

void AppendInteger(std::string& message, int number, uint64_t value) {
  AppendStart(message, number, kVarint, value);
}

void AppendPrefix(std::string& message, int number, uint64_t size) {
  AppendStart(message, number, kLengthDelimited, size);
}

void AppendBytes(std::string& message, int number, absl::string_view bytes) {
  AppendPrefix(message, number, bytes.size());
  message.append(bytes.data(), bytes.size());
}

std::string SerializeInOrder(const google::protobuf::MessageLite& message) {
  std::string bytes;
  {
    google::protobuf::io::StringOutputStream string(&bytes);
    CodedOutputStream output(&string);
    output.SetSerializationDeterministic(true);
    message.SerializeToCodedStream(&output);
  }
  return bytes;
}

std::string ValidText(absl::string_view text, size_t max_bytes) {
  std::string valid(text.substr(0, max_bytes));
  for (size_t at = 0; at < valid.size();) {
    const size_t length = SequenceLength(absl::string_view(valid).substr(at));
    if (length == 0) valid[at] = '?';
    at += std::max<size_t>(length, 1);
  }
  if (text.size() > max_bytes) valid += "...";
  return valid;
}

}  // namespace foldry::wire
