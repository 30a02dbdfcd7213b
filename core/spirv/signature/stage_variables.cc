#include "core/spirv/signature/stage_variables.h"

#include <algorithm>
#include <optional>

#include "core/base/printable.h"
#include "core/spirv/signature/type_names.h"
#include "core/spirv/stage_places.h"
#include "foldry/v1/signature.pb.h"

namespace foldry::spirv {
namespace {

// Structs that hold each other twice over have exponentially many members. No device has nearly
// this many locations.
constexpr int kMostListedMembers = 4096;
constexpr int kMostListedDepth = 16;

class StageWriter {
 public:
  StageWriter(const Module& module, const Types& types, WireWriter& out)
      : module_(module), types_(types), out_(out) {}

  void WriteVariable(int list, const Inst& variable) {
    const TypeIndex content = module_.ContentOf(variable);
    const bool patch = module_.defs[variable.result].Is(Def::kPatch);
    const Type* block = &types_[content];
    if (block->is_array()) block = &types_[block->element];
    const absl::Span<const Member> members = types_.MembersOf(*block);
    if (!members.empty() && members[0].built_in != kAbsent) {
      for (const Member& member : members) Write(list, ItemOf(member, kAbsent, patch), 0);
      return;
    }
    const Annotation& annotation = module_.AnnotationOf(variable.result);
    // Front ends may put a block's Patch on its members alone.
    const bool all_patch = !members.empty() && std::ranges::all_of(members, &Member::patch);
    Write(list,
          {module_.NameOf(variable.result), content, annotation.location, annotation.built_in,
           annotation.component, annotation.index, patch || all_patch},
          0);
  }

 private:
  using Message = v1::StageVariable;

  struct Item {
    absl::string_view name;
    TypeIndex type;
    uint32_t location;
    uint32_t built_in;
    uint32_t component;
    uint32_t index;
    bool patch;
  };

  Item ItemOf(const Member& member, uint32_t location, bool patch) const {
    const absl::string_view name = module_.StringAt(module_.insts[member.name], 2);
    return {name, member.type,          location, member.built_in, member.component,
            0,    patch || member.patch};
  }

  // NOLINTBEGIN(misc-no-recursion): the depth is bounded.
  void Write(int list, const Item& item, int depth) {
    out_.Nested(list, [&] {
      const Type& type = types_[item.type];
      out_.Text(Message::kNameFieldNumber, Printable(item.name));
      out_.Text(Message::kTypeFieldNumber, StageTypeName(types_, &type));
      if (item.location != kAbsent)
        out_.OptionalInteger(Message::kLocationFieldNumber, item.location);
      if (item.built_in != kAbsent)
        out_.Text(Message::kBuiltInFieldNumber, EnumerantName(NamedKind::kBuiltIn, item.built_in));
      out_.Integer(Message::kComponentFieldNumber, item.component);
      out_.Integer(Message::kIndexFieldNumber, item.index);
      out_.Bool(Message::kPatchFieldNumber, item.patch);
      if (type.is_aggregate() && depth < kMostListedDepth) WriteMembers(item, depth);
    });
  }

  void WriteMembers(const Item& item, int depth) {
    const Layout& layout = layout_ ? *layout_ : layout_.emplace(module_, types_);
    ForEachMemberPlace(layout, layout.Innermost(item.type), item.location,
                       [&](const Member& member, uint32_t location) {
                         if (listed_members_ == kMostListedMembers) return;
                         ++listed_members_;
                         Write(Message::kMembersFieldNumber, ItemOf(member, location, item.patch),
                               depth + 1);
                       });
  }
  // NOLINTEND(misc-no-recursion)

  const Module& module_;
  const Types& types_;
  WireWriter& out_;
  std::optional<Layout> layout_;
  int listed_members_ = 0;
};

}  // namespace

void WriteStageVariables(const Module& module, const Types& types, const EntryPoint& entry,
                         WireWriter& out) {
  StageWriter writer(module, types, out);
  ForEachStageVariable(module, entry, spv::StorageClass::Input, [&](const Inst& variable) {
    writer.WriteVariable(v1::EntryPoint::kInputsFieldNumber, variable);
  });
  ForEachStageVariable(module, entry, spv::StorageClass::Output, [&](const Inst& variable) {
    writer.WriteVariable(v1::EntryPoint::kOutputsFieldNumber, variable);
  });
}

}  // namespace foldry::spirv
