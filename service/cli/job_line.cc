#include "service/cli/job_line.h"

#include <google/protobuf/util/json_util.h>

#include <array>
#include <charconv>
#include <cmath>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"
#include "foldry/v1/cli.pb.h"

namespace foldry::cli {
namespace {

using google::protobuf::Map;
using google::protobuf::Value;

absl::StatusOr<std::string> ValueText(const std::string& name, const Value& value) {
  if (value.has_string_value()) return value.string_value();
  if (value.has_bool_value()) return value.bool_value() ? "true" : "false";
  if (!value.has_number_value()) {
    return Invalid("the value of '", name, "' must be a number, a boolean or a string");
  }
  // From 2^53 on, the JSON reader may have rounded an integer. Past 2^64 it can only be a float.
  const double number = value.number_value();
  const bool is_exact = std::abs(number) < 0x1p53;
  if (!is_exact && std::abs(number) <= 0x1p64) {
    return Invalid("the value of '", name, "' is too large for a JSON number; put it in quotes");
  }
  std::array<char, 32> text{};
  const auto end = is_exact && number == std::trunc(number)
                       ? std::to_chars(text.begin(), text.end(), number, std::chars_format::fixed)
                       : std::to_chars(text.begin(), text.end(), number);
  return std::string(text.data(), end.ptr);
}

template <typename Texts>
absl::Status AddValues(const Map<std::string, Value>& values, Texts& to) {
  for (const auto& entry : values) {
    FOLDRY_ASSIGN_OR_RETURN(to[entry.first], ValueText(entry.first, entry.second));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<PlannedJob> ParseJobLine(absl::string_view line, const PlannedJob& shared) {
  constexpr absl::string_view kForm =
      R"(write one object a line, such as {"input": "a.spv", "output": "b.spv", "spec": {"N": 4}})";
  v1::JobLine parsed;
  const auto status =
      google::protobuf::util::JsonStringToMessage({line.data(), line.size()}, &parsed);
  if (!status.ok()) {
    // Its further lines repeat the input.
    const std::string cause(status.message());
    return Invalid("not a job (", absl::StripPrefix(cause.substr(0, cause.find('\n')), ": "), "); ",
                   kForm);
  }
  if (parsed.version() > 1) {
    return Invalid("version ", parsed.version(), " is newer than this foldry; upgrade it");
  }
  if (parsed.input().empty()) return Invalid("the job has no input; ", kForm);
  if (absl::StrContains(parsed.input() + parsed.output() + parsed.depfile(), '\0')) {
    return Invalid("a path cannot hold \\u0000");
  }

  v1::Job job = *shared.job;
  v1::Options& options = *job.mutable_options();
  if (!parsed.options().then().empty()) options.clear_then();
  options.MergeFrom(parsed.options());
  options.mutable_keep_spec()->MergeFrom(parsed.keep_spec());
  for (const auto& bits : parsed.spec_bits())
    (*options.mutable_spec_bits())[bits.first] = bits.second;
  FOLDRY_RETURN_IF_ERROR(AddValues(parsed.spec(), *options.mutable_spec()));
  FOLDRY_RETURN_IF_ERROR(AddValues(parsed.bind(), *options.mutable_bind()));
  PlannedJob planned{.input = parsed.input(),
                     .output = parsed.output(),
                     .job = std::make_shared<v1::Job>(std::move(job)),
                     .defines = shared.defines,
                     .search_folders = {parsed.include().begin(), parsed.include().end()},
                     .makes_folder = true,
                     .depfile = parsed.depfile()};
  planned.search_folders.insert(planned.search_folders.end(), shared.search_folders.begin(),
                                shared.search_folders.end());
  FOLDRY_RETURN_IF_ERROR(AddValues(parsed.define(), planned.defines));
  return planned;
}

}  // namespace foldry::cli
