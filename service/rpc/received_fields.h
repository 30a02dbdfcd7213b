// Reads the top level of a message that gRPC has received, which lies in several slices.
#pragma once

#include <google/protobuf/io/coded_stream.h>
#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/slice.h>

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "service/base/wire.h"

namespace foldry::rpc {

// A field up to its bytes, which the reader must then take or skip.
struct FieldStart {
  bool Is(int wanted_number, wire::Type wanted_type) const {
    return number == wanted_number && type == wanted_type;
  }

  int number = 0;
  wire::Type type = wire::kVarint;
  uint64_t integer = 0;
  int size = 0;
};

// `input` must have a limit. It refuses a group, which proto3 does not have.
bool ReadStart(google::protobuf::io::CodedInputStream& input, FieldStart& field);
// Takes the bytes of the field that ReadStart has begun.
std::string ReadBytes(google::protobuf::io::CodedInputStream& input, int size);

// Owns a message, and has views of its length-delimited fields. Only one that spans slices is
// copied.
class ReceivedFields {
 public:
  struct Field {
    int number = 0;
    absl::string_view bytes;
  };

  // It empties `buffer`.
  explicit ReceivedFields(grpc::ByteBuffer& buffer);
  ReceivedFields(const ReceivedFields&) = delete;
  ReceivedFields& operator=(const ReceivedFields&) = delete;

  bool is_well_formed() const { return is_well_formed_; }
  const std::vector<Field>& fields() const { return fields_; }

 private:
  bool Read(grpc::ByteBuffer& buffer);

  std::vector<grpc::Slice> slices_;
  std::deque<std::string> copies_;
  std::vector<Field> fields_;
  bool is_well_formed_;
};

}  // namespace foldry::rpc
