#include "tests/spirv/listing.h"

#include <fnmatch.h>

#include <map>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace foldry::test {
namespace {

// The words after "=", by result id.
using Definitions = std::map<std::string, Lines>;

std::string ConstantText(const Definitions& definitions, const std::string& id) {
  const Lines& words = definitions.at(id);
  if (words[0] == "OpConstant") return words[2];
  if (words[0] == "OpConstantTrue") return "true";
  if (words[0] == "OpConstantFalse") return "false";
  if (words[0] == "OpConstantNull") return "0";
  if (words[0] != "OpConstantComposite") return "?";
  Lines parts;
  for (size_t i = 2; i < words.size(); ++i) parts.push_back(ConstantText(definitions, words[i]));
  return absl::StrCat("(", absl::StrJoin(parts, ","), ")");
}

std::string Flag(bool set, const char* name) { return set ? absl::StrCat(" ", name) : ""; }

template <typename Use>
std::string AccessText(const Use& use) {
  return Flag(use.loaded(), "loaded") + Flag(use.stored(), "stored") +
         Flag(use.atomic(), "atomic") + Flag(use.output(), "output");
}

void AddResource(Lines& lines, const v1::Resource& resource) {
  const std::string kind = absl::AsciiStrToLower(
      absl::StripPrefix(v1::ResourceKind_Name(resource.kind()), "RESOURCE_KIND_"));
  lines.push_back(absl::StrCat(kind, " ", resource.set(), ".", resource.binding(), " ",
                               resource.name(), " count=", resource.array_size(),
                               " size=", resource.size(), resource.used() ? " used" : " unused",
                               AccessText(resource)));
  for (const v1::Field& field : resource.fields()) {
    std::string line = absl::StrCat("field ", field.path(), " ", field.type(),
                                    " offset=", field.offset(), " size=", field.size());
    for (const v1::Dimension& level : field.dimensions()) {
      absl::StrAppend(&line, " ", level.count(), "x", level.stride());
    }
    lines.push_back(line + (field.used() ? " used" : " unused"));
  }
}

std::string StageVariableText(const v1::StageVariable& variable) {
  return absl::StrCat(
      variable.name().empty() ? "-" : variable.name(), " ", variable.type(),
      variable.has_location() ? absl::StrCat(" location=", variable.location()) : "",
      variable.built_in().empty() ? "" : " ", variable.built_in(),
      variable.component() != 0 ? absl::StrCat(" component=", variable.component()) : "",
      variable.index() != 0 ? absl::StrCat(" index=", variable.index()) : "",
      Flag(variable.patch(), "patch"));
}

void AddStageVariable(Lines& lines, const std::string& prefix, const v1::StageVariable& variable) {
  lines.push_back(prefix + StageVariableText(variable));
  for (const v1::StageVariable& member : variable.members()) {
    AddStageVariable(lines, absl::StrCat(prefix, variable.name(), "."), member);
  }
}

}  // namespace

bool MatchesLine(absl::string_view pattern, const std::string& line) {
  const std::string glob = absl::StrReplaceAll(pattern, {{"[", "\\["}, {"?", "\\?"}});
  return fnmatch(glob.c_str(), line.c_str(), 0) == 0;
}

Lines StoredValues(const Lines& disassembly) {
  Definitions definitions;
  Lines values;
  for (const std::string& line : disassembly) {
    const Lines words = absl::StrSplit(line, ' ', absl::SkipEmpty());
    if (words.size() < 3) continue;
    if (words[1] == "=") definitions[words[0]].assign(words.begin() + 2, words.end());
    if (words[0] != "OpStore") continue;
    const std::string& storage = definitions.at(definitions.at(words[1]).at(1)).at(1);
    if (storage == "StorageBuffer" || storage == "Uniform" || storage == "Output") {
      values.push_back(ConstantText(definitions, words[2]));
    }
  }
  return values;
}

Lines SignatureLines(const v1::Signature& signature) {
  Lines lines = {absl::StrCat("version ", signature.spirv_version()),
                 absl::StrCat("instructions ", signature.instruction_count())};
  for (const std::string& name : signature.capabilities()) lines.push_back("capability " + name);
  for (const std::string& name : signature.extensions()) lines.push_back("extension " + name);
  if (signature.untraced_access()) lines.push_back("untraced");
  for (const v1::SpecConstant& constant : signature.spec_constants()) {
    lines.push_back(absl::StrCat("spec ", constant.id(), " ",
                                 constant.name().empty() ? "-" : constant.name(), " ",
                                 constant.type(), " ", constant.default_value()));
  }
  for (const v1::Resource& block : signature.push_constants()) AddResource(lines, block);
  for (const v1::Resource& resource : signature.resources()) AddResource(lines, resource);
  for (const v1::EntryPoint& entry : signature.entry_points()) {
    lines.push_back(absl::StrCat(
        "entry ", entry.name(), " ", entry.stage(),
        " size=", absl::StrJoin(entry.workgroup_size(), ","), " push=", entry.push_constant_size(),
        " shared=", entry.workgroup_memory_size(), Flag(entry.untraced_access(), "untraced")));
    for (const v1::ResourceUse& use : entry.resources()) {
      lines.push_back(absl::StrCat(entry.name(), " uses ",
                                   signature.resources().at(use.resource()).name(),
                                   AccessText(use)));
    }
    for (const auto& input : entry.inputs()) {
      AddStageVariable(lines, entry.name() + " input ", input);
    }
    for (const auto& output : entry.outputs()) {
      AddStageVariable(lines, entry.name() + " output ", output);
    }
  }
  return lines;
}

}  // namespace foldry::test
