#include "core/spirv/signature/stage_variables.h"

#include <algorithm>
#include <optional>

#include "absl/container/inlined_vector.h"
#include "core/base/printable.h"
#include "core/spirv/layout.h"
#include "core/spirv/signature/type_names.h"
#include "core/spirv/stage_places.h"

namespace foldry::spirv {
namespace {

// Structs that hold each other twice over have exponentially many members. No device has nearly
// this many locations.
constexpr int kMostListedMembers = 4096;
constexpr int kMostListedDepth = 16;

class StageLister {
 public:
  StageLister(const Module& module, const Types& types, Arena& arena)
      : module_(module), types_(types), arena_(arena) {}

  void Run(const EntryPoint& entry, spv::StorageClass storage, const FoldryStageVariable*& first,
           uint32_t& count) {
    List list;
    ForEachStageVariable(module_, entry, storage,
                         [&](const Inst& variable) { AddVariable(variable, list); });
    first = arena_.Copy<FoldryStageVariable>(list);
    count = list.size();
  }

 private:
  using List = absl::InlinedVector<FoldryStageVariable, 8>;

  struct Item {
    absl::string_view name;
    TypeIndex type;
    uint32_t location;
    uint32_t built_in;
    uint32_t component;
    uint32_t index;
    bool patch;
  };

  void AddVariable(const Inst& variable, List& list) {
    const TypeIndex content = module_.ContentOf(variable);
    const bool patch = module_.defs[variable.result].Is(Def::kPatch);
    const Type* block = &types_[content];
    if (block->is_array()) block = &types_[block->element];
    const absl::Span<const Member> members = types_.MembersOf(*block);
    if (!members.empty() && members[0].built_in != kAbsent) {
      for (const Member& member : members)
        list.push_back(Convert(ItemOf(member, kAbsent, patch), 0));
      return;
    }
    const Annotation& annotation = module_.AnnotationOf(variable.result);
    // Front ends may put a block's Patch on its members alone.
    const bool all_patch = !members.empty() && std::ranges::all_of(members, &Member::patch);
    list.push_back(
        Convert({module_.NameOf(variable.result), content, annotation.location, annotation.built_in,
                 annotation.component, annotation.index, patch || all_patch},
                0));
  }

  Item ItemOf(const Member& member, uint32_t location, bool patch) const {
    const absl::string_view name = module_.StringAt(module_.insts[member.name], 2);
    return {name, member.type,          location, member.built_in, member.component,
            0,    patch || member.patch};
  }

  // NOLINTBEGIN(misc-no-recursion): the depth is bounded.
  FoldryStageVariable Convert(const Item& item, int depth) {
    const Type& type = types_[item.type];
    List members;
    if (type.is_aggregate() && depth < kMostListedDepth) AddMembers(item, depth, members);
    const bool is_built_in = item.built_in != kAbsent;
    return {.name = arena_.CopyText(Printable(item.name)),
            .type = arena_.CopyText(StageTypeName(types_, &type)),
            .built_in = is_built_in
                            ? arena_.CopyText(EnumerantName(NamedKind::kBuiltIn, item.built_in))
                            : "",
            .location = item.location,
            .component = item.component,
            .index = item.index,
            .patch = item.patch,
            .members = arena_.Copy<FoldryStageVariable>(members),
            .member_count = static_cast<uint32_t>(members.size())};
  }

  void AddMembers(const Item& item, int depth, List& list) {
    const Layout& layout = layout_ ? *layout_ : layout_.emplace(module_, types_);
    ForEachMemberPlace(layout, layout.Innermost(item.type), item.location,
                       [&](const Member& member, uint32_t location) {
                         if (listed_members_ == kMostListedMembers) return;
                         ++listed_members_;
                         list.push_back(Convert(ItemOf(member, location, item.patch), depth + 1));
                       });
  }
  // NOLINTEND(misc-no-recursion)

  const Module& module_;
  const Types& types_;
  Arena& arena_;
  std::optional<Layout> layout_;
  int listed_members_ = 0;
};

}  // namespace

void ListStageVariables(const Module& module, const Types& types, const EntryPoint& entry,
                        Arena& arena, FoldryEntryPoint& out) {
  StageLister lister(module, types, arena);
  lister.Run(entry, spv::StorageClass::Input, out.inputs, out.input_count);
  lister.Run(entry, spv::StorageClass::Output, out.outputs, out.output_count);
}

}  // namespace foldry::spirv
