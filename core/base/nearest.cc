#include "core/base/nearest.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"

namespace foldry {
namespace {

constexpr size_t kNamesShown = 5;
constexpr size_t kCharactersCompared = 64;

size_t EditDistance(absl::string_view a, absl::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const bool same = absl::ascii_tolower(letter) == absl::ascii_tolower(b[j - 1]);
      const size_t best = std::min({diagonal + (same ? 0 : 1), row[j] + 1, row[j - 1] + 1});
      diagonal = std::exchange(row[j], best);
    }
  }
  return row.back();
}

}  // namespace

std::string NearestNames(absl::string_view wanted, std::vector<std::string> names) {
  std::vector<std::pair<size_t, std::string>> ranked;
  for (std::string& name : names) {
    // A missing prefix, as in "count" for "params.count", is the likeliest slip.
    const size_t distance =
        absl::EndsWith(name, wanted)
            ? 0
            : EditDistance(wanted.substr(0, kCharactersCompared),
                           absl::string_view(name).substr(0, kCharactersCompared));
    ranked.emplace_back(distance, std::move(name));
  }
  std::sort(ranked.begin(), ranked.end());
  ranked.erase(std::unique(ranked.begin(), ranked.end()), ranked.end());
  ranked.resize(std::min(ranked.size(), kNamesShown));
  return absl::StrJoin(ranked, ", ",
                       [](std::string* out, const auto& entry) { *out += entry.second; });
}

}  // namespace foldry
