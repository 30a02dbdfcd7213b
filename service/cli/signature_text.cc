#include "service/cli/signature_text.h"

#include <initializer_list>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "service/cli/console.h"

namespace foldry::cli {
namespace {

using absl::StrCat;

std::string OrDash(const std::string& text) { return text.empty() ? "-" : text; }

std::string WordsThatHold(std::initializer_list<std::pair<bool, absl::string_view>> words) {
  std::vector<absl::string_view> held;
  for (const auto& word : words) {
    if (word.first) held.push_back(word.second);
  }
  return absl::StrJoin(held, ", ");
}

template <typename Use>
std::string AccessText(const Use& use, absl::string_view otherwise) {
  const std::string words = WordsThatHold({{use.loaded(), "loaded"},
                                           {use.stored(), "stored"},
                                           {use.atomic(), "atomic"},
                                           {use.output(), "output"}});
  return words.empty() ? std::string{otherwise} : words;
}

template <typename Sizes>
std::string GridText(const Sizes& sizes, const char* otherwise) {
  return sizes.empty() ? otherwise : absl::StrJoin(sizes, "x");
}

std::string PlaceText(const v1::StageVariable& variable) {
  std::string place = variable.has_location() ? StrCat("location ", variable.location())
                                              : OrDash(variable.built_in());
  if (variable.component() != 0) absl::StrAppend(&place, ", component ", variable.component());
  if (variable.index() != 0) absl::StrAppend(&place, ", index ", variable.index());
  return variable.patch() ? place + ", patch" : place;
}

// NOLINTNEXTLINE(misc-no-recursion): protobuf bounds the depth of what it parses.
void AddStageRows(Table& table, const std::string& entry, const char* direction,
                  const std::string& name, const v1::StageVariable& variable) {
  table.Add({entry, direction, name, variable.type(), PlaceText(variable)});
  for (int i = 0; i < variable.members_size(); ++i) {
    const v1::StageVariable& member = variable.members(i);
    AddStageRows(table, entry, direction,
                 StrCat(name, ".", member.name().empty() ? StrCat(i) : member.name()), member);
  }
}

std::string EntryPointTables(const v1::Signature& signature) {
  Table entries("Entry points",
                {"name", "stage", "workgroup", "workgroup memory", "push constants", "access"});
  Table uses("Resources by entry point", {"entry point", "resource", "access"});
  Table variables("Stage inputs and outputs",
                  {"entry point", "direction", "name", "type", "place"});
  for (const v1::EntryPoint& entry : signature.entry_points()) {
    entries.Add({entry.name(), entry.stage(), GridText(entry.workgroup_size(), "-"),
                 StrCat(entry.workgroup_memory_size(), " B"),
                 StrCat(entry.push_constant_size(), " B"),
                 entry.untraced_access() ? "partly untraced" : "traced"});
    for (const v1::ResourceUse& use : entry.resources()) {
      if (signature.entry_points_size() == 1 ||
          std::cmp_greater_equal(use.resource(), signature.resources_size())) {
        continue;
      }
      uses.Add({entry.name(), signature.resources(static_cast<int>(use.resource())).name(),
                AccessText(use, "used")});
    }
    for (const auto* list : {&entry.inputs(), &entry.outputs()}) {
      for (const v1::StageVariable& variable : *list) {
        AddStageRows(variables, entry.name(), list == &entry.inputs() ? "in" : "out",
                     OrDash(variable.name()), variable);
      }
    }
  }
  return entries.ToString() + uses.ToString() + variables.ToString();
}

std::string ResourceTables(const v1::Signature& signature) {
  Table resources("Resources", {"set", "binding", "name", "kind", "count", "size", "access"});
  Table fields("Fields", {"path", "type", "offset", "size", "count x stride", "used"});
  for (const auto* list : {&signature.push_constants(), &signature.resources()}) {
    const bool is_bound = list == &signature.resources();
    for (const v1::Resource& resource : *list) {
      resources.Add({is_bound ? StrCat(resource.set()) : "-",
                     is_bound ? StrCat(resource.binding()) : "-", resource.name(),
                     EnumWord(v1::ResourceKind_Name(resource.kind()), "RESOURCE_KIND_"),
                     is_bound && resource.array_size() == 0 ? "any" : StrCat(resource.array_size()),
                     resource.size() == 0 ? "-" : StrCat(resource.size(), " B"),
                     AccessText(resource, resource.used() ? "used" : "unused")});
      for (const v1::Field& field : resource.fields()) {
        std::string shape;
        for (const v1::Dimension& level : field.dimensions()) {
          absl::StrAppend(&shape, "[", level.count() == 0 ? "any" : StrCat(level.count()), " x ",
                          level.stride(), "]");
        }
        fields.Add({field.path(), field.type(), StrCat(field.offset()), StrCat(field.size()),
                    OrDash(shape), field.used() ? "yes" : "no"});
      }
    }
  }
  return resources.ToString() + fields.ToString();
}

std::string ModuleText(absl::string_view file, const v1::Signature& signature) {
  std::string head = StrCat(
      file, ": SPIR-V ", signature.spirv_version(), ", ", signature.instruction_count(),
      " instructions\n", "Capabilities: ", OrDash(absl::StrJoin(signature.capabilities(), ", ")),
      "\nExtensions: ", OrDash(absl::StrJoin(signature.extensions(), ", ")), "\n");
  if (signature.untraced_access()) {
    head += "Some accesses cannot be traced, so any buffer may be read or written.\n";
  }
  Table constants("Specialisation constants", {"id", "name", "type", "default"});
  for (const v1::SpecConstant& constant : signature.spec_constants()) {
    constants.Add({StrCat(constant.id()), OrDash(constant.name()), constant.type(),
                   constant.default_value()});
  }
  return WithoutControls(head) + EntryPointTables(signature) + constants.ToString() +
         ResourceTables(signature);
}

std::string TypeText(v1::ScalarType type, uint32_t lanes = 1) {
  return EnumWord(v1::ScalarType_Name(type), "SCALAR_TYPE_") +
         (lanes > 1 ? StrCat("x", lanes) : "");
}

std::string ArgumentTables(const v1::GraphSignature& graph) {
  Table buffers("Buffers", {"slot", "name", "type", "rank", "access", "fields", "bound"});
  for (const v1::BufferSignature& use : graph.buffers()) {
    const v1::GraphBuffer& buffer = use.buffer();
    const auto bound_text = [](std::string* text, const v1::BoundField& bound) {
      absl::StrAppend(text, EnumWord(v1::BufferField_Name(bound.field()), "BUFFER_FIELD_"),
                      bound.field() >= v1::BUFFER_FIELD_MIN ? StrCat(".", bound.dimension()) : "",
                      "=", bound.value());
    };
    buffers.Add({StrCat(buffer.slot()), buffer.name(), TypeText(buffer.type(), buffer.lanes()),
                 StrCat(buffer.rank()), AccessText(use, "unused"),
                 OrDash(absl::StrJoin(use.fields(), " ")),
                 OrDash(absl::StrJoin(buffer.bound(), " ", bound_text))});
  }
  Table temporaries("Temporaries", {"slot", "name", "type", "elements", "access"});
  for (const v1::BufferSignature& use : graph.temporaries()) {
    const v1::GraphBuffer& buffer = use.buffer();
    temporaries.Add({StrCat(buffer.slot()), buffer.name(), TypeText(buffer.type(), buffer.lanes()),
                     buffer.size_nodes().empty() ? StrCat(buffer.size()) : "at run time",
                     AccessText(use, "unused")});
  }
  Table shared("Workgroup buffers", {"name", "type", "elements", "access"});
  for (const v1::BufferSignature& use : graph.workgroup_buffers()) {
    const v1::GraphBuffer& buffer = use.buffer();
    shared.Add({buffer.name(), TypeText(buffer.type(), buffer.lanes()), StrCat(buffer.size()),
                AccessText(use, "unused")});
  }
  Table scalars("Scalars", {"name", "type", "min", "max", "bound bits"});
  for (const v1::GraphScalar& scalar : graph.scalars()) {
    scalars.Add({scalar.name(), TypeText(scalar.type()),
                 scalar.has_min() ? StrCat(scalar.min()) : "-",
                 scalar.has_max() ? StrCat(scalar.max()) : "-",
                 scalar.has_bound_bits() ? StrCat("0x", absl::Hex(scalar.bound_bits())) : "-"});
  }
  Table pushed(StrCat("Push constants, ", graph.push_constant_size(), " B"),
               {"offset", "size", "name", "type"});
  for (const v1::PushConstant& constant : graph.push_constants()) {
    pushed.Add({StrCat(constant.offset()), StrCat(constant.size()), constant.name(),
                TypeText(constant.type())});
  }
  return buffers.ToString() + temporaries.ToString() + shared.ToString() + scalars.ToString() +
         pushed.ToString();
}

std::string PlanTables(const v1::GraphSignature& graph) {
  Table dispatches("Dispatches", {"entry point", "workgroup", "workgroups", "kernels"});
  for (const v1::Dispatch& dispatch : graph.dispatches()) {
    dispatches.Add({dispatch.entry_point(), GridText(dispatch.workgroup_size(), "-"),
                    GridText(dispatch.workgroup_count(), "at run time"),
                    absl::StrJoin(dispatch.kernels(), ", ")});
  }
  Table hazards("Hazards", {"earlier", "later", "buffer", "kind"});
  for (const v1::Hazard& hazard : graph.hazards()) {
    hazards.Add({hazard.earlier(), hazard.later(), hazard.buffer(),
                 EnumWord(v1::HazardKind_Name(hazard.kind()), "HAZARD_KIND_")});
  }
  Table boundaries("Boundaries", {"earlier", "later", "kind", "reason"});
  for (const v1::Boundary& boundary : graph.boundaries()) {
    boundaries.Add({boundary.earlier(), boundary.later(),
                    EnumWord(v1::BoundaryKind_Name(boundary.kind()), "BOUNDARY_KIND_"),
                    boundary.reason()});
  }
  return dispatches.ToString() + hazards.ToString() + boundaries.ToString();
}

std::string GraphText(absl::string_view file, const v1::GraphSignature& graph) {
  std::string head =
      StrCat(file, ": kernel graph ", graph.name(), "\nC function: ", graph.c_function(), "\n");
  if (graph.has_status_binding()) {
    absl::StrAppend(&head, "Assertions report to binding ", graph.status_binding(), "\n");
  }
  return WithoutControls(head) + ArgumentTables(graph) + PlanTables(graph);
}

}  // namespace

std::string SignatureText(absl::string_view file, const v1::Signature& signature) {
  return signature.has_graph() ? GraphText(file, signature.graph()) : ModuleText(file, signature);
}

}  // namespace foldry::cli
