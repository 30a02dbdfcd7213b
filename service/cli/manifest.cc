#include "service/cli/manifest.h"

#include <algorithm>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "foldry/v1/cli.pb.h"
#include "service/base/json.h"

namespace foldry::cli {

void Manifest::AddOutput(size_t index, const Digest& sha256, size_t bytes) {
  outcomes_[index] = {sha256, static_cast<uint32_t>(bytes)};
}

void Manifest::AddFailure(size_t index, absl::string_view message, bool is_about_output) {
  const std::lock_guard lock(mutex_);
  const auto [error, is_new] = error_numbers_.try_emplace(message, errors_.size() + 1);
  if (is_new) errors_.push_back(&error->first);
  outcomes_[index] = {.error = error->second, .is_about_output = is_about_output};
}

std::vector<uint32_t> Manifest::FirstWithSameBytes() const {
  std::vector<uint32_t> order(outcomes_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](uint32_t at) { return AsBytes(outcomes_[at].sha256); });
  std::vector<uint32_t> firsts(order.size());
  for (size_t at = 0, first = 0; at < order.size(); ++at) {
    if (outcomes_[order[at]].sha256 != outcomes_[order[first]].sha256) first = at;
    firsts[order[at]] = order[first];
  }
  return firsts;
}

void Manifest::Produce(FileWriter::Sink sink) const {
  const std::vector<uint32_t> firsts = FirstWithSameBytes();
  const auto describe = [&](size_t index, v1::ManifestEntry& entry) {
    const auto copy_values = [](const auto& values, auto& to) {
      for (const auto& value : values) to[JsonText(value.first)] = JsonText(value.second);
    };
    const PlannedJob job = plan_.Job(index);
    entry.set_input(JsonText(job.input));
    entry.set_output(JsonText(job.output));
    if (job.job != nullptr) {
      copy_values(job.job->options().spec(), *entry.mutable_spec());
      copy_values(job.job->options().bind(), *entry.mutable_bind());
    }
    copy_values(job.defines, *entry.mutable_define());
    const Outcome& outcome = outcomes_[index];
    if (outcome.error != 0) {
      entry.set_error(JsonText(absl::StrCat(outcome.is_about_output ? job.output + ": " : "",
                                            *errors_[outcome.error - 1])));
      return;
    }
    entry.set_sha256(ToHex(outcome.sha256));
    entry.set_bytes(outcome.bytes);
    if (firsts[index] != index) entry.set_same_as(JsonText(plan_.OutputOf(firsts[index])));
  };

  // Each piece is printed as a manifest of its own, and their lists are joined.
  constexpr size_t kEntriesAtOnce = 256;
  size_t index = 0;
  do {
    const bool is_first = index == 0;
    v1::Manifest piece;
    piece.set_version(1);
    const size_t end = std::min(index + kEntriesAtOnce, outcomes_.size());
    for (; index < end; ++index) describe(index, *piece.add_outputs());
    const std::string json = ToJson(piece, JsonStyle::kIndentedWithoutDefaults);
    absl::string_view text = json;
    if (index < outcomes_.size()) text = text.substr(0, text.rfind('}', text.rfind(']')) + 1);
    if (!is_first) sink(",");
    sink(is_first ? text : text.substr(text.find('[') + 1));
  } while (index < outcomes_.size());
}

}  // namespace foldry::cli
