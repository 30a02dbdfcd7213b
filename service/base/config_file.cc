#include "service/base/config_file.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <sstream>

#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "core/base/status.h"
#include "service/base/files.h"
#include "service/base/paths.h"

namespace foldry {
namespace {

// CLI11 would also start a comment inside quotes, as at a # in a password.
std::string WithoutComments(absl::string_view text) {
  std::string kept;
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    char quote = 0;
    for (const char c : line) {
      if (quote == 0 && c == '#') break;
      if (quote == 0 ? c == '"' || c == '\'' : c == quote) quote = quote == 0 ? c : '\0';
      kept += c;
    }
    kept += '\n';
  }
  return kept;
}

}  // namespace

absl::StatusOr<std::vector<ConfigEntry>> ReadConfigFile(const std::string& path) {
  FOLDRY_ASSIGN_OR_RETURN(const std::string text, ReadTextFile(path));
  std::istringstream stream(WithoutComments(text));
  const std::vector<CLI::ConfigItem> items = CLI::ConfigTOML().comment('\0')->from_config(stream);
  std::vector<ConfigEntry> entries;
  for (auto item = items.rbegin(); item != items.rend(); ++item) {
    // These two mark where a section opens and closes.
    if (item->name == "++" || item->name == "--") continue;
    entries.push_back({item->parents.empty() ? "" : item->parents[0],
                       absl::StrReplaceAll(item->name, {{"_", "-"}}), item->fullname(),
                       item->inputs});
  }
  return entries;
}

std::string DefaultCacheDir(const Environment& environment) {
  const absl::string_view caches = environment.Get("XDG_CACHE_HOME");
  if (IsAbsolute(caches)) return absl::StrCat(caches, "/foldry");
  const absl::string_view home = environment.Get("HOME");
  return IsAbsolute(home) ? absl::StrCat(home, "/.cache/foldry") : "";
}

}  // namespace foldry
