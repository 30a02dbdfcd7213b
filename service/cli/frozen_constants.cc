#include "service/cli/frozen_constants.h"

#include <algorithm>
#include <map>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "service/base/result.h"
#include "service/cli/signatures.h"

namespace foldry::cli {
namespace {

// More notes than this would push everything else off the screen.
constexpr size_t kInputsNoted = 10;

// Such as "TILE=16, 3=true".
std::string FrozenText(const v1::Signature& input, const v1::Options& options) {
  std::vector<std::string> named(options.keep_spec().begin(), options.keep_spec().end());
  if (std::ranges::count(named, "all") > 0) return "";
  for (const auto& value : options.spec()) named.push_back(value.first);
  std::vector<uint32_t> chosen;
  for (const auto& bits : options.spec_bits()) chosen.push_back(bits.first);
  for (const std::string& name : named) {
    if (uint32_t id = 0; absl::SimpleAtoi(name, &id)) chosen.push_back(id);
    for (const v1::SpecConstant& constant : input.spec_constants()) {
      if (constant.name() == name) chosen.push_back(constant.id());
    }
  }
  // Constants may share an id, as a workgroup size without a name does with one that has a name.
  std::map<uint32_t, std::string> frozen;
  for (const v1::SpecConstant& constant : input.spec_constants()) {
    if (std::ranges::count(chosen, constant.id()) > 0) continue;
    const std::string value = "=" + constant.default_value();
    frozen.try_emplace(constant.id(), absl::StrCat(constant.id(), value));
    if (!constant.name().empty()) frozen[constant.id()] = constant.name() + value;
  }
  return absl::StrJoin(frozen, ", ", [](std::string* text, const auto& id) { *text += id.second; });
}

}  // namespace

void FrozenConstants::Add(const PlannedJob& job, std::shared_ptr<const std::string> source) {
  const std::lock_guard lock(mutex_);
  if (!StartsAsModule(*source) || std::ranges::count(samples_, job.input, &Sample::input) > 0) {
    return;
  }
  has_more_ = samples_.size() == kInputsNoted;
  if (!has_more_) samples_.push_back({job.input, job.job, std::move(source)});
}

std::vector<std::string> FrozenConstants::Notes(const builds::Settings& settings) {
  std::ranges::sort(samples_, {}, &Sample::input);
  std::vector<std::string> notes;
  const auto read = [&](size_t index) {
    return absl::StatusOr<std::string>(*samples_[index].module);
  };
  const auto note = [&](size_t index, const absl::StatusOr<Inspected>& module) {
    v1::Signature signature;
    if (!module.ok() || !signature.ParseFromString(module->signature)) return;
    const std::string frozen = FrozenText(signature, samples_[index].job->options());
    if (frozen.empty()) return;
    notes.push_back(absl::StrCat(samples_[index].input, ": frozen at their defaults: ", frozen));
  };
  // The outputs are written, and a note is not worth a failure or a second warning.
  builds::Settings quiet = settings;
  quiet.options.warn = nullptr;
  if (!samples_.empty()) InspectEach(quiet, samples_.size(), read, note).IgnoreError();
  if (notes.empty()) return notes;
  notes.push_back(absl::StrCat(
      "--spec sets a constant, and --keep-spec leaves it open",
      has_more_ ? absl::StrCat("; only ", kInputsNoted, " inputs were looked at") : ""));
  return notes;
}

}  // namespace foldry::cli
