#include "service/base/wire.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/stubs/common.h>
#include <google/protobuf/wire_format_lite.h>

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

}  // namespace

bool ForEachField(absl::string_view message, absl::FunctionRef<void(const Field&)> visit, int end) {
  if (message.size() > INT_MAX) return false;
  const int size = static_cast<int>(message.size());
  google::protobuf::io::CodedInputStream input(reinterpret_cast<const uint8_t*>(message.data()),
                                               size);
  while (input.CurrentPosition() < size) {
    const int start = input.CurrentPosition();
    const uint32_t tag = input.ReadTag();
    Field field{.number = WireFormatLite::GetTagFieldNumber(tag)};
    if (field.number == 0) return false;
    if (field.number == end) return true;
    const WireFormatLite::WireType type = WireFormatLite::GetTagWireType(tag);
    if (type == WireFormatLite::WIRETYPE_VARINT) {
      if (!input.ReadVarint64(&field.integer)) return false;
    } else if (type == WireFormatLite::WIRETYPE_LENGTH_DELIMITED) {
      int length = 0;
      if (!input.ReadVarintSizeAsInt(&length) || !input.Skip(length)) return false;
      field.bytes = message.substr(input.CurrentPosition() - length, length);
    } else if (!WireFormatLite::SkipField(&input, tag)) {
      return false;
    }
    field.raw = message.substr(start, input.CurrentPosition() - start);
    visit(field);
  }
  return true;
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
