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

using Axis = Variants::Axis;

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

void SetValue(const Axis& axis, const std::string& value, PlannedJob& job, v1::Options& options) {
  if (axis.flag == kDefineFlag) {
    job.defines[axis.name] = value;
  } else {
    (axis.flag == kSpecFlag ? *options.mutable_spec() : *options.mutable_bind())[axis.name] = value;
  }
}

}  // namespace

absl::StatusOr<Variants> Variants::From(const ValueFlags& flags, size_t input_count,
                                        PlannedJob& shared) {
  std::vector<Axis> axes;
  FOLDRY_RETURN_IF_ERROR(AddAxes(flags.defines, kDefineFlag, axes));
  FOLDRY_RETURN_IF_ERROR(AddAxes(flags.spec, kSpecFlag, axes));
  FOLDRY_RETURN_IF_ERROR(AddAxes(flags.bind, kBindFlag, axes));
  Variants variants;
  const auto job = std::make_shared<v1::Job>(*shared.job);
  for (Axis& axis : axes) {
    if (!axis.is_list) {
      SetValue(axis, axis.values[0], shared, *job->mutable_options());
      continue;
    }
    variants.size_ *= axis.values.size();
    if (axis.flag != kDefineFlag) variants.per_module_ *= axis.values.size();
    if (variants.size_ * std::max<size_t>(1, input_count) > kMaxPlannedJobs) {
      return Invalid("the variants come to more than the limit of ", kMaxPlannedJobs, " jobs");
    }
    variants.lists_.push_back(std::move(axis));
  }
  shared.job = job;
  return variants;
}

template <typename Visit>
void Variants::ForEachValue(size_t index, Visit visit) const {
  size_t stride = size_;
  for (const Axis& axis : lists_) {
    stride /= axis.values.size();
    visit(axis, axis.values[index / stride % axis.values.size()]);
  }
}

std::string Variants::Suffix(size_t index) const {
  std::string suffix;
  ForEachValue(index, [&](const Axis& axis, const std::string& value) {
    absl::StrAppend(&suffix, ".", FileNamePart(axis.name), "-", FileNamePart(value));
  });
  return suffix;
}

void Variants::Apply(size_t index, PlannedJob& job) const {
  const auto message = std::make_shared<v1::Job>(*job.job);
  ForEachValue(index, [&](const Axis& axis, const std::string& value) {
    SetValue(axis, value, job, *message->mutable_options());
    absl::StrAppend(&job.label, job.label.empty() ? "" : " ", axis.name, "=", value);
  });
  job.job = message;
}

}  // namespace foldry::cli
