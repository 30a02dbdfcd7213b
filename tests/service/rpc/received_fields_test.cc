#include "service/rpc/received_fields.h"

#include <google/protobuf/unknown_field_set.h>
#include <gtest/gtest.h>

#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace foldry::rpc {
namespace {

using google::protobuf::UnknownField;
using google::protobuf::UnknownFieldSet;
using Fields = std::optional<std::vector<std::pair<int, std::string>>>;

Fields AsProtobufReads(const std::string& message) {
  UnknownFieldSet set;
  if (!set.ParseFromString(message)) return std::nullopt;
  Fields::value_type fields;
  for (int i = 0; i < set.field_count(); ++i) {
    const UnknownField& field = set.field(i);
    if (field.type() != UnknownField::TYPE_LENGTH_DELIMITED) continue;
    fields.emplace_back(field.number(), field.length_delimited());
  }
  return fields;
}

Fields AsReceived(const std::vector<grpc::Slice>& slices) {
  grpc::ByteBuffer buffer(slices.data(), slices.size());
  const ReceivedFields received(buffer);
  if (!received.is_well_formed()) return std::nullopt;
  Fields::value_type fields;
  for (const auto& [number, bytes] : received.fields()) fields.emplace_back(number, bytes);
  return fields;
}

std::string Message() {
  UnknownFieldSet set;
  set.AddLengthDelimited(1, "short");
  set.AddVarint(2, 300);
  set.AddLengthDelimited(20, std::string(70, 'a') + std::string(70, 'b'));
  set.AddFixed64(3, 7);
  set.AddFixed32(4, 8);
  set.AddLengthDelimited(1, "");
  std::string message;
  set.SerializeToString(&message);
  return message;
}

TEST(ReceivedFields, AreTheSameWhereverTheSlicesEnd) {
  const std::string message = Message();
  const Fields expected = AsProtobufReads(message);
  ASSERT_EQ(expected.value_or(Fields::value_type()).size(), 3U);
  for (size_t first = 0; first <= message.size(); ++first) {
    for (size_t second = first; second <= message.size(); ++second) {
      ASSERT_EQ(AsReceived({message.substr(0, first), message.substr(first, second - first),
                            message.substr(second)}),
                expected)
          << first << " " << second;
    }
  }
}

TEST(ReceivedFields, OfAMessageThatIsCutShortAreAsProtobufReadsThem) {
  for (std::string message = Message(); !message.empty();) {
    message.pop_back();
    const size_t half = message.size() / 2;
    ASSERT_EQ(AsReceived({message.substr(0, half), message.substr(half)}), AsProtobufReads(message))
        << message.size();
  }
}

}  // namespace
}  // namespace foldry::rpc
