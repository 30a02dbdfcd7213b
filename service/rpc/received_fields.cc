#include "service/rpc/received_fields.h"

#include <grpcpp/support/proto_buffer_reader.h>

#include <algorithm>
#include <tuple>

#include "service/rpc/outbox.h"

namespace foldry::rpc {

using google::protobuf::io::CodedInputStream;

bool ReadStart(CodedInputStream& input, FieldStart& field) {
  const uint32_t tag = input.ReadTag();
  field = {wire::NumberOf(tag), wire::TypeOf(tag)};
  if (field.type == wire::kVarint) {
    if (!input.ReadVarint64(&field.integer)) return false;
  } else if (field.type == wire::kLengthDelimited) {
    if (!input.ReadVarintSizeAsInt(&field.size)) return false;
  } else if (field.type == wire::kFixed32 || field.type == wire::kFixed64) {
    field.size = field.type == wire::kFixed32 ? 4 : 8;
  } else {
    return false;
  }
  return field.number != 0 && field.size <= input.BytesUntilLimit();
}

std::string ReadBytes(CodedInputStream& input, int size) {
  std::string bytes;
  bytes.reserve(size);
  // ReadString would first fill the string with zeros.
  const void* piece = nullptr;
  for (int length = 0; size > 0 && input.GetDirectBufferPointer(&piece, &length); size -= length) {
    length = std::min(length, size);
    bytes.append(static_cast<const char*>(piece), length);
    if (!input.Skip(length)) break;
  }
  return bytes;
}

ReceivedFields::ReceivedFields(grpc::ByteBuffer& buffer) : is_well_formed_(Read(buffer)) {
  buffer.Clear();
}

bool ReceivedFields::Read(grpc::ByteBuffer& buffer) {
  if (buffer.Length() == 0) return true;
  if (!buffer.Dump(&slices_).ok()) return false;
  grpc::ProtoBufferReader reader(&buffer);
  CodedInputStream input(&reader);
  std::ignore = input.PushLimit(static_cast<int>(buffer.Length()));
  auto slice = slices_.begin();
  size_t slice_start = 0;
  for (FieldStart field; input.BytesUntilLimit() > 0;) {
    if (!ReadStart(input, field)) return false;
    const auto start = static_cast<size_t>(input.CurrentPosition());
    while (slice + 1 != slices_.end() && start >= slice_start + slice->size()) {
      slice_start += slice++->size();
    }
    absl::string_view bytes = BytesOf(*slice).substr(start - slice_start, field.size);
    if (std::ssize(bytes) < field.size) {
      bytes = copies_.emplace_back(ReadBytes(input, field.size));
    } else if (!input.Skip(field.size)) {
      return false;
    }
    if (field.type == wire::kLengthDelimited) fields_.push_back({field.number, bytes});
  }
  return true;
}

}  // namespace foldry::rpc
