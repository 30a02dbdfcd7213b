#include "service/base/wire.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/stubs/common.h>
#include <google/protobuf/wire_format_lite.h>

#include <algorithm>
#include <array>
#include <climits>

namespace foldry::wire {
namespace {

using google::protobuf::internal::WireFormatLite;
using google::protobuf::io::CodedOutputStream;

void AppendTagged(std::string& message, int number, WireFormatLite::WireType type, uint64_t value) {
  std::array<uint8_t, 16> buffer{};
  uint8_t* end = WireFormatLite::WriteTagToArray(number, type, buffer.data());
  end = CodedOutputStream::WriteVarint64ToArray(value, end);
  message.append(reinterpret_cast<const char*>(buffer.data()), end - buffer.data());
}

// A CodedInputStream takes longer to set up than most of our messages take to read.
bool TakeVarint(const char*& next, const char* end, uint64_t& value) {
  value = 0;
  for (int shift = 0; next != end && shift < 64; shift += 7) {
    const auto byte = static_cast<uint8_t>(*next++);
    value |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return true;
  }
  return false;
}

// For the wire types that none of our fields has.
[[gnu::cold]] bool SkipValue(const char*& next, const char* end, uint32_t tag) {
  google::protobuf::io::CodedInputStream input(reinterpret_cast<const uint8_t*>(next),
                                               std::min<ptrdiff_t>(end - next, INT_MAX));
  if (!WireFormatLite::SkipField(&input, tag)) return false;
  next += input.CurrentPosition();
  return true;
}

}  // namespace

bool TakeField(absl::string_view& message, Field& field) {
  const char* next = message.data();
  const char* const end = next + message.size();
  uint64_t tag = 0;
  if (!TakeVarint(next, end, tag) || tag > UINT32_MAX) return false;
  field = {.number = WireFormatLite::GetTagFieldNumber(tag)};
  const WireFormatLite::WireType type = WireFormatLite::GetTagWireType(tag);
  if (type == WireFormatLite::WIRETYPE_VARINT) {
    if (!TakeVarint(next, end, field.integer)) return false;
  } else if (type == WireFormatLite::WIRETYPE_LENGTH_DELIMITED) {
    uint64_t size = 0;
    if (!TakeVarint(next, end, size) || size > static_cast<uint64_t>(end - next)) return false;
    field.bytes = {next, size};
    next += size;
  } else if (!SkipValue(next, end, tag)) {
    return false;
  }
  field.raw = {message.data(), static_cast<size_t>(next - message.data())};
  message.remove_prefix(field.raw.size());
  return field.number != 0;
}

void AppendInteger(std::string& message, int number, uint64_t value) {
  AppendTagged(message, number, WireFormatLite::WIRETYPE_VARINT, value);
}

void AppendPrefix(std::string& message, int number, uint64_t size) {
  AppendTagged(message, number, WireFormatLite::WIRETYPE_LENGTH_DELIMITED, size);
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
  google::protobuf::internal::UTF8CoerceToStructurallyValid(valid, valid.data(), '?');
  if (text.size() > max_bytes) valid += "...";
  return valid;
}

}  // namespace foldry::wire
