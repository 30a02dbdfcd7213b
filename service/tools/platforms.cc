#include "service/tools/platforms.h"

#include <algorithm>
#include <array>
#include <fstream>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "core/base/status.h"

namespace foldry::tools {
namespace {

// The x86-64 levels are those of its psABI. The Python client has the same table.
constexpr std::array<Platform, 5> kPlatforms = {{
    {"x86_64-linux-gnu", "x86-64", ""},
    {"x86_64-linux-gnu", "x86-64-v2", "cx16 lahf_lm pni popcnt sse4_1 sse4_2 ssse3"},
    {"x86_64-linux-gnu", "x86-64-v3", "abm avx avx2 bmi1 bmi2 f16c fma movbe xsave"},
    {"x86_64-linux-gnu", "x86-64-v4", "avx512bw avx512cd avx512dq avx512f avx512vl"},
    {"aarch64-linux-gnu", "armv8-a", ""},
}};

#if defined(__x86_64__)
constexpr absl::string_view kOwnTarget = "x86_64-linux-gnu";
#elif defined(__aarch64__)
constexpr absl::string_view kOwnTarget = "aarch64-linux-gnu";
#else
constexpr absl::string_view kOwnTarget;
#endif

std::set<std::string> OwnFeatures() {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    if (absl::StartsWith(line, "flags")) return absl::StrSplit(line, ' ');
  }
  return {};
}

std::string Quoted(absl::string_view text) {
  return absl::StrCat("'", absl::CHexEscape(text.substr(0, 100)), "'");
}

}  // namespace

absl::Span<const Platform> AllPlatforms() { return kPlatforms; }

absl::StatusOr<const Platform*> FindPlatform(absl::string_view target,
                                             absl::string_view cpu_level) {
  std::vector<absl::string_view> targets, levels;
  for (const Platform& platform : kPlatforms) {
    if (platform.features.empty()) targets.push_back(platform.target);
    if (platform.target != target) continue;
    if (cpu_level.empty() || cpu_level == platform.cpu_level) return &platform;
    levels.push_back(platform.cpu_level);
  }
  if (levels.empty()) {
    return Invalid("no shared library can be built for the target ", Quoted(target),
                   "; give --target one of ", absl::StrJoin(targets, ", "));
  }
  return Invalid(target, " has no CPU level ", Quoted(cpu_level), "; give --cpu-level one of ",
                 absl::StrJoin(levels, ", "));
}

const Platform* OwnPlatform() {
  static const Platform* const kOwn = [] {
    const std::set<std::string> own = OwnFeatures();
    const Platform* highest = nullptr;
    for (const Platform& platform : kPlatforms) {
      if (platform.target != kOwnTarget) continue;
      const std::set<std::string> needed =
          absl::StrSplit(platform.features, ' ', absl::SkipEmpty());
      if (!std::ranges::includes(own, needed)) break;
      highest = &platform;
    }
    return highest;
  }();
  return kOwn;
}

}  // namespace foldry::tools
