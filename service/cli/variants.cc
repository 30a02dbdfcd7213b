#include "service/cli/variants.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "core/base/status.h"

namespace foldry::cli {
namespace {

constexpr size_t kMaxPlannedJobs = 1'000'000;

constexpr absl::string_view kDefineFlag = "-D ";
constexpr absl::string_view kSpecFlag = "--spec ";
constexpr absl::string_view kBindFlag = "--bind ";

// One -D, --spec or --bind.
struct Axis {
  absl::string_view flag;
  std::string name;
  bool is_list;
  std::vector<std::string> values;
};

// At the commas outside brackets, so that a macro may be vec2(0, 1).
std::vector<absl::string_view> SplitValues(absl::string_view text) {
  std::vector<absl::string_view> values;
  size_t start = 0;
  int depth = 0;
  for (size_t at = 0; at <= text.size(); ++at) {
    if (at == text.size() || (text[at] == ',' && depth <= 0)) {
      values.push_back(absl::StripAsciiWhitespace(text.substr(start, at - start)));
      start = at + 1;
    } else if (absl::StrContains("([{", text[at])) {
      ++depth;
    } else if (absl::StrContains(")]}", text[at])) {
      --depth;
    }
  }
  return values;
}

absl::Status AddAxes(const std::vector<std::string>& texts, absl::string_view flag,
                     std::vector<Axis>& axes) {
  // A macro may be empty, and may hold any text.
  const bool is_macro = flag == kDefineFlag;
  for (const absl::string_view text : texts) {
    const size_t equals = std::min(text.find('='), text.size());
    if (equals == 0 || (equals == text.size() && !is_macro)) {
      return Invalid(flag, text, ": write NAME=VALUE, or NAME=VALUE,VALUE for variants");
    }
    const std::vector<absl::string_view> values =
        SplitValues(text.substr(std::min(equals + 1, text.size())));
    Axis axis{flag, std::string(text.substr(0, equals)), values.size() > 1};
    absl::flat_hash_set<absl::string_view> seen;
    for (const absl::string_view value : values) {
      if (value.empty() && !is_macro) return Invalid(flag, text, ": a value is missing");
      if (absl::StrContains(value, '=') && !is_macro) {
        return Invalid(flag, text, ": commas separate one name's values; give each name its own ",
                       flag);
      }
      if (seen.insert(value).second) axis.values.emplace_back(value);
    }
    // As with a compiler's -D, the last one counts.
    std::erase_if(axes, [&](const Axis& old) { return old.flag == flag && old.name == axis.name; });
    axes.push_back(std::move(axis));
  }
  return absl::OkStatus();
}

std::string FileNamePart(std::string text) {
  const auto is_unsafe = [](char c) {
    return !absl::ascii_isalnum(c) && !absl::StrContains("._+-", c);
  };
  std::replace_if(text.begin(), text.end(), is_unsafe, '_');
  return text;
}

}  // namespace

absl::StatusOr<std::vector<Variant>> Variants(const PlanRequest& request) {
  std::vector<Axis> axes;
  FOLDRY_RETURN_IF_ERROR(AddAxes(request.defines, kDefineFlag, axes));
  FOLDRY_RETURN_IF_ERROR(AddAxes(request.spec, kSpecFlag, axes));
  FOLDRY_RETURN_IF_ERROR(AddAxes(request.bind, kBindFlag, axes));
  size_t count = 1;
  for (const Axis& axis : axes) {
    count *= axis.values.size();
    if (count * std::max<size_t>(1, request.inputs.size()) > kMaxPlannedJobs) {
      return Invalid("the variants come to more than the limit of ", kMaxPlannedJobs, " jobs");
    }
  }
  std::vector<Variant> variants(count);
  for (size_t index = 0; index < count; ++index) {
    Variant& variant = variants[index];
    variant.job.search_folders = request.search_folders;
    v1::Job job = request.job;
    v1::Options& options = *job.mutable_options();
    size_t stride = count;
    for (const Axis& axis : axes) {
      stride /= axis.values.size();
      const std::string& value = axis.values[index / stride % axis.values.size()];
      if (axis.flag == kDefineFlag) {
        variant.job.defines[axis.name] = value;
      } else {
        (axis.flag == kSpecFlag ? *options.mutable_spec() : *options.mutable_bind())[axis.name] =
            value;
      }
      if (!axis.is_list) continue;
      absl::StrAppend(&variant.suffix, ".", FileNamePart(axis.name), "-", FileNamePart(value));
      absl::StrAppend(&variant.job.label, variant.job.label.empty() ? "" : " ", axis.name, "=",
                      value);
    }
    variant.job.job = std::make_shared<const v1::Job>(std::move(job));
  }
  return variants;
}

}  // namespace foldry::cli
