#include "service/base/wire.h"

#include <google/protobuf/unknown_field_set.h>
#include <google/protobuf/wrappers.pb.h>
#include <gtest/gtest.h>

#include <random>
#include <vector>

#include "absl/strings/escaping.h"

namespace foldry::wire {
namespace {

using google::protobuf::UnknownField;
using google::protobuf::UnknownFieldSet;

void ExpectReadAsProtobufReads(const std::string& message) {
  SCOPED_TRACE(absl::BytesToHexString(message));
  UnknownFieldSet theirs;
  std::vector<Field> ours;
  const bool is_sound = ForEachField(message, [&](const Field& field) { ours.push_back(field); });
  ASSERT_EQ(is_sound, theirs.ParseFromString(message));
  if (!is_sound) return;
  ASSERT_EQ(ours.size(), theirs.field_count());
  std::string joined;
  for (int i = 0; i < theirs.field_count(); ++i) {
    const UnknownField& field = theirs.field(i);
    EXPECT_EQ(ours[i].number, field.number());
    EXPECT_EQ(ours[i].integer, field.type() == UnknownField::TYPE_VARINT ? field.varint() : 0);
    EXPECT_EQ(ours[i].bytes,
              field.type() == UnknownField::TYPE_LENGTH_DELIMITED ? field.length_delimited() : "");
    joined += std::string(ours[i].raw);
  }
  EXPECT_EQ(joined, message);
}

std::string MessageWithEveryWireType() {
  UnknownFieldSet fields;
  fields.AddVarint(1, 5);
  fields.AddVarint(300, UINT64_MAX);
  fields.AddLengthDelimited(2, "");
  fields.AddFixed32(3, 1);
  fields.AddFixed64(4, 2);
  fields.AddGroup(5)->AddVarint(1, 1);
  fields.AddLengthDelimited((1 << 29) - 1, std::string(130, 'x'));
  std::string message;
  fields.SerializeToString(&message);
  return message;
}

TEST(WireTest, AgreesWithProtobufOnEveryCut) {
  const std::string message = MessageWithEveryWireType();
  for (size_t size = 0; size <= message.size(); ++size) {
    ExpectReadAsProtobufReads(message.substr(0, size));
  }
}

TEST(WireTest, AgreesWithProtobufOnNoise) {
  std::mt19937 random(1);
  for (int round = 0; round < 20'000; ++round) {
    // Too short for a tag of over 32 bits, which protobuf would cut down.
    std::string message(1 + random() % 4, '\0');
    for (char& byte : message) byte = static_cast<char>(random() >> (24 + random() % 8));
    ExpectReadAsProtobufReads(message);
  }
}

TEST(WireTest, ValidTextChangesOnlyWhatProtobufRefuses) {
  const auto is_accepted = [](const std::string& text) {
    std::string message;
    AppendBytes(message, google::protobuf::StringValue::kValueFieldNumber, text);
    return google::protobuf::StringValue().ParseFromString(message);
  };
  const std::string edges = absl::HexStringToBytes("007f808f909fa0bfc0c1c2dfe0e1edeff0f1f4f5ff");
  std::mt19937 random(1);
  for (int round = 0; round < 5000; ++round) {
    std::string text(1 + random() % 4, '\0');
    for (char& byte : text) byte = edges[random() % edges.size()];
    const std::string valid = ValidText(text, text.size());
    EXPECT_TRUE(is_accepted(valid)) << absl::BytesToHexString(text);
    EXPECT_EQ(valid == text, is_accepted(text)) << absl::BytesToHexString(text);
  }
}

TEST(WireTest, RefusesNumbersThatOverflow) {
  for (const char* hex : {"0affffffffffffffffff01", "088080808080808080808001", "888080801001"}) {
    EXPECT_FALSE(ForEachField(absl::HexStringToBytes(hex), [](const Field&) {})) << hex;
  }
}

}  // namespace
}  // namespace foldry::wire
