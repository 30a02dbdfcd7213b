#include "service/base/pem.h"

#include "absl/strings/match.h"
#include "core/base/status.h"
#include "service/base/files.h"

namespace foldry {

absl::StatusOr<std::string> ReadPem(const std::string& path, absl::string_view kind) {
  if (path.empty()) return "";
  FOLDRY_ASSIGN_OR_RETURN(std::string text, ReadTextFile(path));
  if (!absl::StrContains(text, absl::StrCat(kind, "-----"))) {
    return Invalid(path, ": it holds no ", kind, " in PEM form");
  }
  return text;
}

}  // namespace foldry
