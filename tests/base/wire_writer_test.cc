#include "core/base/wire_writer.h"

#include <gtest/gtest.h>

#include "foldry/v1/signature.pb.h"

namespace foldry {
namespace {

// The sizes lie on both sides of where the length of a text, or of a message around it, grows.
TEST(WireWriterTest, WritesTheBytesThatProtobufWrites) {
  for (const uint32_t size : {0, 1, 118, 119, 120, 121, 127, 128, 16370, 16376, 16384, 1 << 21}) {
    const std::string name(size, 'n');
    v1::Signature signature;
    v1::EntryPoint& entry = *signature.add_entry_points();
    entry.add_workgroup_size(0);
    entry.add_workgroup_size(UINT32_MAX);
    v1::StageVariable& input = *entry.add_inputs();
    input.set_name(name);
    input.set_location(0);
    signature.add_capabilities(name);
    signature.set_instruction_count(size);
    signature.set_untraced_access(size % 2 == 1);

    WireWriter writer(0);
    writer.Nested(v1::Signature::kEntryPointsFieldNumber, [&] {
      writer.Nested(v1::EntryPoint::kWorkgroupSizeFieldNumber, [&] {
        writer.Varint(0);
        writer.Varint(UINT32_MAX);
      });
      writer.Nested(v1::EntryPoint::kInputsFieldNumber, [&] {
        writer.Text(v1::StageVariable::kNameFieldNumber, name);
        writer.OptionalInteger(v1::StageVariable::kLocationFieldNumber, 0);
      });
    });
    writer.RepeatedText(v1::Signature::kCapabilitiesFieldNumber, name);
    writer.Integer(v1::Signature::kInstructionCountFieldNumber, size);
    writer.Bool(v1::Signature::kUntracedAccessFieldNumber, size % 2 == 1);
    EXPECT_TRUE(writer.Finish() == signature.SerializeAsString()) << size;
  }
}

}  // namespace
}  // namespace foldry
