// Fields are written in the order of their numbers, as protobuf writes them.

#include "core/signature_wire.h"

#include <span>

#include "core/base/wire_writer.h"
#include "foldry/v1/signature.pb.h"

namespace foldry {
namespace {

void Write(const FoldryDimension& dimension, WireWriter& out);
void Write(const FoldryField& field, WireWriter& out);
void Write(const FoldryResource& resource, WireWriter& out);
void Write(const FoldryResourceUse& use, WireWriter& out);
void Write(const FoldryStageVariable& variable, WireWriter& out);
void Write(const FoldryEntryPoint& entry, WireWriter& out);
void Write(const FoldrySpecConstant& constant, WireWriter& out);

// NOLINTBEGIN(misc-no-recursion): a signature lists members only to a bounded depth.
template <typename Item>
void WriteList(int field, const Item* items, uint32_t count, WireWriter& out) {
  for (const Item& item : std::span(items, count)) out.Nested(field, [&] { Write(item, out); });
}

void Write(const FoldryStageVariable& variable, WireWriter& out) {
  using Message = v1::StageVariable;
  out.Text(Message::kNameFieldNumber, variable.name);
  out.Text(Message::kTypeFieldNumber, variable.type);
  if (variable.location != FOLDRY_NONE)
    out.OptionalInteger(Message::kLocationFieldNumber, variable.location);
  out.Text(Message::kBuiltInFieldNumber, variable.built_in);
  out.Integer(Message::kComponentFieldNumber, variable.component);
  out.Integer(Message::kIndexFieldNumber, variable.index);
  out.Bool(Message::kPatchFieldNumber, variable.patch);
  WriteList(Message::kMembersFieldNumber, variable.members, variable.member_count, out);
}
// NOLINTEND(misc-no-recursion)

template <typename Message>
void WriteAccess(FoldryAccess access, WireWriter& out) {
  out.Bool(Message::kLoadedFieldNumber, access.loaded);
  out.Bool(Message::kStoredFieldNumber, access.stored);
  out.Bool(Message::kAtomicFieldNumber, access.atomic);
  out.Bool(Message::kOutputFieldNumber, access.output);
}

void Write(const FoldryDimension& dimension, WireWriter& out) {
  out.Integer(v1::Dimension::kCountFieldNumber, dimension.count);
  out.Integer(v1::Dimension::kStrideFieldNumber, dimension.stride);
}

void Write(const FoldryField& field, WireWriter& out) {
  using Message = v1::Field;
  out.Text(Message::kPathFieldNumber, field.path);
  out.Text(Message::kTypeFieldNumber, field.type);
  out.Integer(Message::kOffsetFieldNumber, field.offset);
  out.Integer(Message::kSizeFieldNumber, field.size);
  WriteList(Message::kDimensionsFieldNumber, field.dimensions, field.dimension_count, out);
  out.Bool(Message::kUsedFieldNumber, field.used);
}

void Write(const FoldryResource& resource, WireWriter& out) {
  using Message = v1::Resource;
  static_assert(int{FOLDRY_RESOURCE_PUSH_CONSTANT} == int{v1::ResourceKind_MAX},
                "both list the same kinds, under the same numbers");
  out.Integer(Message::kSetFieldNumber, resource.set);
  out.Integer(Message::kBindingFieldNumber, resource.binding);
  out.Text(Message::kNameFieldNumber, resource.name);
  out.Integer(Message::kKindFieldNumber, resource.kind);
  out.Integer(Message::kArraySizeFieldNumber, resource.array_size);
  out.Bool(Message::kUsedFieldNumber, resource.used);
  WriteAccess<Message>(resource.access, out);
  out.Integer(Message::kSizeFieldNumber, resource.size);
  WriteList(Message::kFieldsFieldNumber, resource.fields, resource.field_count, out);
}

void Write(const FoldryResourceUse& use, WireWriter& out) {
  out.Integer(v1::ResourceUse::kResourceFieldNumber, use.resource);
  WriteAccess<v1::ResourceUse>(use.access, out);
}

void Write(const FoldryEntryPoint& entry, WireWriter& out) {
  using Message = v1::EntryPoint;
  out.Text(Message::kNameFieldNumber, entry.name);
  out.Text(Message::kStageFieldNumber, entry.stage);
  if (entry.has_workgroup_size) {
    out.Nested(Message::kWorkgroupSizeFieldNumber, [&] {
      for (const uint32_t extent : entry.workgroup_size) out.Varint(extent);
    });
  }
  WriteList(Message::kResourcesFieldNumber, entry.resources, entry.resource_count, out);
  out.Integer(Message::kPushConstantSizeFieldNumber, entry.push_constant_size);
  out.Integer(Message::kWorkgroupMemorySizeFieldNumber, entry.workgroup_memory_size);
  WriteList(Message::kInputsFieldNumber, entry.inputs, entry.input_count, out);
  WriteList(Message::kOutputsFieldNumber, entry.outputs, entry.output_count, out);
  out.Bool(Message::kUntracedAccessFieldNumber, entry.untraced_access);
}

void Write(const FoldrySpecConstant& constant, WireWriter& out) {
  using Message = v1::SpecConstant;
  out.Integer(Message::kIdFieldNumber, constant.id);
  out.Text(Message::kNameFieldNumber, constant.name);
  out.Text(Message::kTypeFieldNumber, constant.type);
  out.Text(Message::kDefaultValueFieldNumber, constant.default_value);
}

}  // namespace

std::string SerializeSignature(const FoldrySignature& signature) {
  using Message = v1::Signature;
  WireWriter out(4096);
  WriteList(Message::kEntryPointsFieldNumber, signature.entry_points, signature.entry_point_count,
            out);
  WriteList(Message::kResourcesFieldNumber, signature.resources, signature.resource_count, out);
  WriteList(Message::kSpecConstantsFieldNumber, signature.spec_constants,
            signature.spec_constant_count, out);
  WriteList(Message::kPushConstantsFieldNumber, signature.push_constants,
            signature.push_constant_count, out);
  for (const char* name : std::span(signature.capabilities, signature.capability_count))
    out.RepeatedText(Message::kCapabilitiesFieldNumber, name);
  for (const char* name : std::span(signature.extensions, signature.extension_count))
    out.RepeatedText(Message::kExtensionsFieldNumber, name);
  out.Text(Message::kSpirvVersionFieldNumber, signature.spirv_version);
  out.Integer(Message::kInstructionCountFieldNumber, signature.instruction_count);
  out.Bool(Message::kUntracedAccessFieldNumber, signature.untraced_access);
  return out.Finish();
}

}  // namespace foldry
