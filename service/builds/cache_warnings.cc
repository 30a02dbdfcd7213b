#include "service/builds/cache_warnings.h"

#include <unistd.h>

#include <array>
#include <ctime>
#include <mutex>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "service/base/files.h"

namespace foldry::builds {

CacheWarnings::CacheWarnings(const std::string& cache_dir)
    : path_(cache_dir.empty() ? "" : cache_dir + "/warnings.txt") {}

void CacheWarnings::Add(const std::string& message) const {
  constexpr size_t kLinesKept = 8;
  if (path_.empty()) return;
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::array<char, 32> time{};
  std::strftime(time.data(), time.size(), "%FT%TZ", gmtime_r(&now, &parts));

  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  std::vector<std::string> lines = Lines();
  lines.push_back(absl::StrCat("at ", time.data(), ", ", message));
  if (lines.size() > kLinesKept) lines.erase(lines.begin(), lines.end() - kLinesKept);
  WriteFileAtomically(path_, absl::StrJoin(lines, "\n") + "\n").IgnoreError();
}

std::vector<std::string> CacheWarnings::Lines() const {
  return absl::StrSplit(ReadFile(path_).value_or(""), '\n', absl::SkipEmpty());
}

void CacheWarnings::Clear() const { unlink(path_.c_str()); }

}  // namespace foldry::builds
