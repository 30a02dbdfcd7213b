#include "service/cli/pack_listing.h"

#include <google/protobuf/struct.pb.h>

#include <filesystem>

#include "absl/types/span.h"
#include "core/base/status.h"
#include "foldry/v1/signature.pb.h"
#include "service/base/json.h"
#include "service/cli/console.h"
#include "service/cli/pack_file.h"

namespace foldry::cli {
namespace {

absl::Status PrintEntryJson(const std::string& path, const PackFile& pack,
                            const FoldryPackEntry& entry) {
  google::protobuf::Struct line;
  auto& fields = *line.mutable_fields();
  fields["input"].set_string_value(JsonText(path));
  fields["name"].set_string_value(JsonText(entry.name));
  fields["source"].set_string_value(JsonText(entry.source));
  fields["bytes"].set_number_value(static_cast<double>(entry.size));
  auto& values = *fields["values"].mutable_struct_value()->mutable_fields();
  for (const FoldryPackValue& value : absl::MakeSpan(entry.values, entry.value_count)) {
    values[JsonText(value.name)].set_string_value(JsonText(value.value));
  }
  FOLDRY_ASSIGN_OR_RETURN(const std::string stored, pack.ReadSignature(entry));
  if (v1::Signature signature; !stored.empty() && signature.ParseFromString(stored)) {
    FromJson(ToJson(signature, JsonStyle::kOneLine), *fields["signature"].mutable_struct_value());
  }
  Print(ToJson(line, JsonStyle::kOneLineWithoutDefaults));
  return absl::OkStatus();
}

}  // namespace

absl::Status PrintPackListing(const std::string& path, bool as_json) {
  FOLDRY_ASSIGN_OR_RETURN(const PackFile pack, PackFile::Open(path));
  const std::vector<const FoldryPackEntry*> entries = pack.Entries();
  if (as_json) {
    for (const auto* entry : entries) FOLDRY_RETURN_IF_ERROR(PrintEntryJson(path, pack, *entry));
    return absl::OkStatus();
  }
  Table table("Entries", {"name", "bytes", "signature", "source", "values"});
  uint64_t loose = 0;
  for (const FoldryPackEntry* entry : entries) {
    std::string values;
    for (const FoldryPackValue& value : absl::MakeSpan(entry->values, entry->value_count)) {
      absl::StrAppend(&values, value.name, *value.value == '\0' ? "" : "=", value.value, " ");
    }
    table.Add({entry->name, absl::StrCat(entry->size), entry->signature_size > 0 ? "yes" : "no",
               entry->source, values});
    loose += entry->size;
  }
  std::error_code error;
  Print(absl::StrCat(WithoutControls(path), ": a pack of ", entries.size(),
                     entries.size() == 1 ? " entry, " : " entries, ", FormatBytes(loose), " in ",
                     FormatBytes(std::filesystem::file_size(path, error)), "\n", table.ToString()));
  return absl::OkStatus();
}

}  // namespace foldry::cli
