#include "service/jobs/names.h"

#include <map>
#include <tuple>
#include <vector>

#include "absl/strings/str_cat.h"
#include "foldry/v1/signature.pb.h"

namespace foldry::jobs {
namespace {

using google::protobuf::RepeatedPtrField;

// Calls `name(old, new)` for the items that have equal keys. Where several share a key, as buffers
// that alias one binding do, they pair up in order, and only if spirv-opt has kept them all.
template <typename Item, typename Key, typename Name>
void ForEachPair(const RepeatedPtrField<Item>& before, RepeatedPtrField<Item>& after, Key key,
                 Name name) {
  std::map<decltype(key(Item())), std::pair<std::vector<const Item*>, std::vector<Item*>>> groups;
  for (const Item& item : before) groups[key(item)].first.push_back(&item);
  for (Item& item : after) groups[key(item)].second.push_back(&item);
  for (const auto& group : groups) {
    const auto& [old_items, new_items] = group.second;
    if (old_items.size() != new_items.size()) continue;
    for (size_t i = 0; i < new_items.size(); ++i) name(*old_items[i], *new_items[i]);
  }
}

auto PlaceOf(const v1::Field& field) {
  return std::tuple(field.offset(), field.type(), field.dimensions_size());
}

// The signature calls a resource that has no name by its place.
bool HasOwnName(const v1::Resource& resource) {
  return resource.name() != "push" &&
         resource.name() != absl::StrCat("set", resource.set(), ".binding", resource.binding());
}

void NameResources(const RepeatedPtrField<v1::Resource>& before,
                   RepeatedPtrField<v1::Resource>& after) {
  // The first field tells apart most of the buffers that share a binding.
  const auto key = [](const v1::Resource& resource) {
    const v1::Field first = resource.fields().empty() ? v1::Field() : resource.fields(0);
    return std::tuple(resource.set(), resource.binding(), resource.kind(), PlaceOf(first),
                      first.dimensions().empty() ? 0 : first.dimensions(0).stride());
  };
  ForEachPair(before, after, key, [](const v1::Resource& old, v1::Resource& resource) {
    if (HasOwnName(resource)) return;
    resource.set_name(old.name());
    ForEachPair(old.fields(), *resource.mutable_fields(), PlaceOf,
                [](const v1::Field& from, v1::Field& to) { to.set_path(from.path()); });
  });
}

void NameVariables(const RepeatedPtrField<v1::StageVariable>& before,
                   RepeatedPtrField<v1::StageVariable>& after) {
  const auto key = [](const v1::StageVariable& variable) {
    return std::tuple(variable.built_in(), variable.has_location(), variable.location(),
                      variable.component(), variable.index(), variable.patch());
  };
  ForEachPair(before, after, key, [](const v1::StageVariable& old, v1::StageVariable& variable) {
    if (variable.name().empty()) variable.set_name(old.name());
    NameVariables(old.members(), *variable.mutable_members());
  });
}

}  // namespace

std::string WithNamesOf(absl::string_view before, absl::string_view after) {
  v1::Signature old;
  v1::Signature signature;
  if (!old.ParseFromString(std::string(before)) || !signature.ParseFromString(std::string(after))) {
    return std::string(after);
  }
  NameResources(old.resources(), *signature.mutable_resources());
  NameResources(old.push_constants(), *signature.mutable_push_constants());
  ForEachPair(
      old.spec_constants(), *signature.mutable_spec_constants(),
      [](const v1::SpecConstant& constant) { return constant.id(); },
      [](const v1::SpecConstant& from, v1::SpecConstant& to) {
        if (to.name().empty()) to.set_name(from.name());
      });
  ForEachPair(
      old.entry_points(), *signature.mutable_entry_points(),
      [](const v1::EntryPoint& entry) { return std::pair(entry.name(), entry.stage()); },
      [](const v1::EntryPoint& from, v1::EntryPoint& to) {
        NameVariables(from.inputs(), *to.mutable_inputs());
        NameVariables(from.outputs(), *to.mutable_outputs());
      });
  return signature.SerializeAsString();
}

}  // namespace foldry::jobs
