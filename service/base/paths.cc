#include "service/base/paths.h"

#include <cstring>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace foldry {
namespace {

std::string Rejoined(absl::string_view path, bool resolves_parents) {
  std::vector<absl::string_view> parts;
  for (const absl::string_view part : absl::StrSplit(path, '/', absl::SkipEmpty())) {
    const bool climbs = resolves_parents && part == "..";
    if (climbs && !parts.empty() && parts.back() != "..") {
      parts.pop_back();
    } else if (part != "." && !(climbs && IsAbsolute(path))) {
      parts.push_back(part);
    }
  }
  if (parts.empty()) return IsAbsolute(path) ? "/" : ".";
  return absl::StrCat(IsAbsolute(path) ? "/" : "", absl::StrJoin(parts, "/"));
}

}  // namespace

absl::string_view FolderPart(absl::string_view path) {
  const void* const slash = path.empty() ? nullptr : memrchr(path.data(), '/', path.size());
  return path.substr(0, slash != nullptr ? static_cast<const char*>(slash) - path.data() + 1 : 0);
}

absl::string_view ExtensionOf(absl::string_view path) {
  const absl::string_view name = FileName(path);
  const size_t dot = name.rfind('.');
  return dot == 0 || dot == absl::string_view::npos ? "" : name.substr(dot);
}

bool NamesFolder(absl::string_view path) { return FileName(path).empty() || FileName(path) == "."; }

std::string Simplified(absl::string_view path) {
  return Rejoined(path, false) + (NamesFolder(path) ? "/" : "");
}

std::string Normalized(absl::string_view path) { return Rejoined(path, true); }

bool IsWithin(absl::string_view path, absl::string_view folder) {
  return absl::ConsumePrefix(&path, folder) && (path.empty() || path.front() == '/');
}

}  // namespace foldry
