#include "service/cache/secret_file.h"

#include "absl/strings/ascii.h"
#include "service/base/files.h"

namespace foldry::cache {

std::string LatestSecret(const std::string& path, const std::string& first) {
  if (path.empty() || path == "-" || !FindRegularFile(path).ok()) return first;
  std::string secret = ReadTextFile(path).value_or("");
  absl::StripAsciiWhitespace(&secret);
  return secret.empty() ? first : secret;
}

}  // namespace foldry::cache
