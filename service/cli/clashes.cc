#include "service/cli/clashes.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/hash/hash.h"
#include "absl/strings/match.h"
#include "core/base/status.h"
#include "service/base/files.h"

namespace foldry::cli {
namespace {

bool Climbs(absl::string_view path) { return absl::StrContains(path, "../"); }

// Where the path leads once its folders have been made.
std::string RealPlace(const std::string& path) {
  std::error_code error;
  const std::filesystem::path whole = std::filesystem::absolute(path, error);
  if (!Climbs(path)) return std::filesystem::weakly_canonical(whole, error).string();
  // It may climb out of a missing folder, and then go on through links.
  std::filesystem::path place;
  for (const auto& step : whole) place = std::filesystem::weakly_canonical(place / step, error);
  return place.string();
}

// The file that writing to `output` would replace.
absl::StatusOr<FileId> FindReplaced(const std::string& output) {
  return FindRegularFile(Climbs(output) ? RealPlace(output) : output);
}

std::string NormalOutput(const Plan& plan, size_t index) {
  std::string path = plan.OutputOf(index);
  if (!absl::StrContains(path, "./") && !absl::StrContains(path, "//")) return path;
  return std::filesystem::path(path).lexically_normal();
}

bool StartsInput(const Plan& plan, size_t index) {
  return index == 0 || plan.Outline(index).input != plan.Outline(index - 1).input;
}

}  // namespace

Clashes::Clashes(const Plan& plan, const OutputFolder& folder) : plan_(plan) {
  if (plan.pack().empty()) FindReplacedInputs(folder);
  FindSharedOutputs();
  if (!plan.pack().empty()) FindSharedSources();
}

// `-o .` is too easy a way to lose the modules that still have their constants.
void Clashes::FindReplacedInputs(const OutputFolder& folder) {
  absl::flat_hash_map<FileId, std::vector<uint32_t>> inputs;
  const auto find_inputs = [&] {
    for (size_t index = 0; index < plan_.size(); ++index) {
      if (!StartsInput(plan_, index)) continue;
      inputs[FindRegularFile(plan_.Outline(index).input).value_or(FileId())].push_back(index);
    }
  };
  for (size_t index = 0; index < plan_.size(); ++index) {
    const PlannedJob& job = plan_.Outline(index);
    // A module may be specialised in place on request. Nobody means that for a source.
    if (!job.fault.ok() || (!job.is_named_by_folder && job.compiler == nullptr)) continue;
    const std::string output = plan_.OutputOf(index);
    if (folder.Lacks(output)) continue;
    const absl::StatusOr<FileId> id = FindReplaced(output);
    if (!id.ok()) continue;
    if (inputs.empty()) find_inputs();
    const auto readers = inputs.find(*id);
    if (readers == inputs.end()) continue;
    // To replace another hard link to an input leaves the input as it is.
    const auto reader = std::ranges::find(readers->second, RealPlace(output), [&](uint32_t other) {
      return RealPlace(plan_.Outline(other).input);
    });
    if (reader != readers->second.end()) readers_[index] = *reader;
  }
}

// Which of two jobs wrote last would be chance, so the second fails. Sorting hashes takes a tenth
// of the memory that a set of the paths would.
void Clashes::FindSharedOutputs() {
  std::vector<std::pair<uint32_t, uint32_t>> hashes;
  hashes.reserve(plan_.size());
  for (size_t index = 0; index < plan_.size(); ++index) {
    if (!plan_.Outline(index).fault.ok() || readers_.contains(index)) continue;
    const std::string output = NormalOutput(plan_, index);
    if (output != "/dev/null") hashes.emplace_back(absl::Hash<std::string>()(output), index);
  }
  std::sort(hashes.begin(), hashes.end());
  for (size_t first = 0, end = 0; first < hashes.size(); first = end) {
    while (end < hashes.size() && hashes[end].first == hashes[first].first) ++end;
    if (end == first + 1) continue;
    absl::flat_hash_map<std::string, uint32_t> writers;
    for (size_t at = first; at < end; ++at) {
      const uint32_t index = hashes[at].second;
      const auto [writer, is_new] = writers.emplace(NormalOutput(plan_, index), index);
      if (!is_new) first_writers_[index] = writer->second;
    }
  }
}

// A search by values would take either file's entry for the other's.
void Clashes::FindSharedSources() {
  absl::flat_hash_map<std::string, uint32_t> firsts;
  for (size_t index = 0; index < plan_.size(); ++index) {
    const PlannedJob& job = plan_.Outline(index);
    if (!job.fault.ok()) continue;
    const uint32_t first = firsts.emplace(SourceInPack(job), index).first->second;
    const std::string& other = plan_.Outline(first).input;
    if (other != job.input && RealPlace(other) != RealPlace(job.input)) namesakes_[index] = first;
  }
}

absl::Status Clashes::Of(size_t index) const {
  if (const auto found = readers_.find(index); found != readers_.end()) {
    const PlannedJob& writer = plan_.Outline(index);
    const std::string& input = plan_.Outline(found->second).input;
    if (writer.input == input && writer.is_named_by_folder) {
      return Invalid("its output would replace it; give -o another folder, or this very file");
    }
    return Invalid("its output would replace the input ", input, "; give -o another place");
  }
  if (const auto found = first_writers_.find(index); found != first_writers_.end()) {
    const PlannedJob first = plan_.Job(found->second);
    // Variants share an outline, and the lines of a jobs file have labels.
    const PlannedJob& job = plan_.Outline(index);
    const bool is_repeat = &job != &plan_.Outline(found->second) && job.label.empty() &&
                           RealPlace(job.input) == RealPlace(first.input);
    return Invalid("its output ", plan_.OutputOf(index), " is also that of ", first.input,
                   first.label.empty() ? "" : " (" + first.label + ")",
                   is_repeat ? "; the file is given twice, so remove one"
                             : "; give each job an output of its own, as a --jobs file can");
  }
  if (const auto found = namesakes_.find(index); found != namesakes_.end()) {
    return Invalid("its source in the pack, ", SourceInPack(plan_.Outline(index)),
                   ", is also that of ", plan_.Outline(found->second).input,
                   "; put their outputs in different folders, or rename one file");
  }
  return absl::OkStatus();
}

void Dependencies::Add(const std::vector<std::string>& paths) {
  const std::lock_guard lock(mutex_);
  for (const std::string& path : paths) {
    if (paths_.insert(path).second) unidentified_.push_back(path);
  }
}

absl::Status Dependencies::Check(const std::string& output) {
  const std::lock_guard lock(mutex_);
  if (paths_.empty() || output == "-") return absl::OkStatus();
  const absl::StatusOr<FileId> id = FindReplaced(output);
  if (!id.ok()) return absl::OkStatus();
  for (const std::string& path : std::exchange(unidentified_, {})) {
    identified_[FindRegularFile(path).value_or(FileId())].push_back(path);
  }
  const auto same = identified_.find(*id);
  // To replace another hard link to a file leaves the file as it is.
  if (same == identified_.end() ||
      std::ranges::count(same->second, RealPlace(output), RealPlace) == 0) {
    return absl::OkStatus();
  }
  return Invalid("not written, since it is an input or an include; give the output another name");
}

absl::Status CheckSideFiles(const Plan& plan, const std::string& jobs_file,
                            const std::vector<std::string>& side_files) {
  const auto refusal = [](const std::string& path) {
    return Invalid(path, ": a manifest or a dependency file would replace this shader, input or ",
                   "output; give it a name of its own");
  };
  absl::flat_hash_set<std::string> paths(side_files.begin(), side_files.end());
  for (size_t index = 0; index < plan.size(); ++index) paths.insert(plan.Outline(index).depfile);
  // From the real place to the spelling.
  absl::flat_hash_map<std::string, std::string> places;
  for (const std::string& path : paths) {
    if (path.empty() || path == "-" || path == "/dev/null") continue;
    if (CompilerOf(path) != nullptr || HoldsModule(path)) return refusal(path);
    places[RealPlace(path)] = path;
  }
  if (places.empty()) return absl::OkStatus();

  const auto check = [&](const std::string& taken) {
    const auto found = places.find(RealPlace(taken));
    return found == places.end() ? absl::OkStatus() : refusal(found->second);
  };
  FOLDRY_RETURN_IF_ERROR(check(jobs_file));
  FOLDRY_RETURN_IF_ERROR(check(plan.pack()));
  for (const std::string& list : plan.lists()) FOLDRY_RETURN_IF_ERROR(check(list));
  for (size_t index = 0; index < plan.size(); ++index) {
    if (StartsInput(plan, index)) FOLDRY_RETURN_IF_ERROR(check(plan.Outline(index).input));
    if (plan.pack().empty()) FOLDRY_RETURN_IF_ERROR(check(plan.OutputOf(index)));
  }
  return absl::OkStatus();
}

}  // namespace foldry::cli
