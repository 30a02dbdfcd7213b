#include "service/cli/c_array.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "absl/strings/substitute.h"
#include "pack/format.h"
#include "service/base/paths.h"
#include "service/base/result.h"

namespace foldry::cli {
namespace {

constexpr absl::string_view kHeaderForm = R"(/* Made by Foldry. */
#ifndef FOLDRY_ARRAY_$0
#define FOLDRY_ARRAY_$0

#include <stddef.h>
#include <stdint.h>

static const $1 $0_data[] = {$2
};
static const size_t $0_size = sizeof $0_data;

#endif
)";

constexpr absl::string_view kSourceForm = R"(/* Made by Foldry. */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
extern const $1 $0_data[];
extern const size_t $0_size;
#ifdef __cplusplus
}
#endif

const $1 $0_data[] = {$2
};
const size_t $0_size = sizeof $0_data;
)";

bool IsHeaderPath(absl::string_view path) {
  return absl::EndsWith(path, ".h") || absl::EndsWith(path, ".hh") || absl::EndsWith(path, ".hpp");
}

absl::string_view WithoutCExtension(absl::string_view path) {
  return IsCArrayPath(path) ? path.substr(0, path.rfind('.')) : path;
}

// cmake/package/FoldryKernels.cmake has the same rule.
std::string ArrayName(absl::string_view path) {
  std::string name(absl::StripSuffix(WithoutCExtension(FileName(path)), ".fpk"));
  std::ranges::replace_if(name, std::not_fn(absl::ascii_isalnum), '_');
  return !name.empty() && absl::ascii_isalpha(name[0]) ? name : "foldry_" + name;
}

}  // namespace

bool IsCArrayPath(absl::string_view path) {
  return IsHeaderPath(path) || absl::EndsWith(path, ".c") || absl::EndsWith(path, ".cc") ||
         absl::EndsWith(path, ".cpp");
}

bool IsPackPath(absl::string_view path) { return absl::EndsWith(WithoutCExtension(path), ".fpk"); }

std::string CArray(absl::string_view path, absl::string_view bytes) {
  const auto* data = reinterpret_cast<const uint8_t*>(bytes.data());
  const bool is_words = StartsAsModule(bytes) && bytes.size() % 4 == 0;
  std::string elements;
  for (size_t at = 0; at < bytes.size(); at += is_words ? 4 : 1) {
    if (at % 32 == 0) elements += "\n  ";
    if (is_words) {
      absl::StrAppend(&elements, "0x", absl::Hex(FpkLoadWord(data + at), absl::kZeroPad8), ",");
    } else {
      absl::StrAppend(&elements, int{data[at]}, ",");
    }
  }
  return absl::Substitute(IsHeaderPath(path) ? kHeaderForm : kSourceForm, ArrayName(path),
                          is_words ? "uint32_t" : "uint8_t", elements);
}

}  // namespace foldry::cli
