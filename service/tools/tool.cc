#include "service/tools/tool.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "core/base/status.h"
#include "service/tools/process.h"

namespace foldry::tools {
namespace {

constexpr absl::string_view kPathSeparator("\0", 1);

// The change time is among them because no program can set it back.
Digest StampOf(const std::vector<std::string>& files) {
  Hasher hasher;
  for (const std::string& file : files) {
    struct stat status {};
    hasher.AddNumber(stat(file.c_str(), &status));
    hasher.AddNumber(status.st_dev).AddNumber(status.st_ino).AddNumber(status.st_size);
    hasher.AddNumber(status.st_mtim.tv_sec).AddNumber(status.st_mtim.tv_nsec);
    hasher.AddNumber(status.st_ctim.tv_sec).AddNumber(status.st_ctim.tv_nsec);
  }
  return hasher.Finish();
}

// Asks the dynamic loader, as ldd does. A static program ignores the variable, and prints its
// version. A script gives its interpreter's libraries.
absl::StatusOr<std::vector<std::string>> FilesOf(const std::string& program) {
  FOLDRY_ASSIGN_OR_RETURN(const ToolRun run,
                          RunProcess({.program = program,
                                      .arguments = {"--version"},
                                      .environment = {"LD_TRACE_LOADED_OBJECTS=1"}}));
  std::vector<std::string> files = {program};
  for (absl::string_view line : absl::StrSplit(run.standard_output, '\n')) {
    // "\tNAME => PATH (0xADDRESS)" or "\tPATH (0xADDRESS)"
    if (!absl::ConsumePrefix(&line, "\t")) continue;
    if (absl::EndsWith(line, " => not found")) {
      return absl::FailedPreconditionError(absl::StrCat(program, " lacks a library: ", line));
    }
    line = line.substr(0, line.rfind(" (0x"));
    if (const size_t arrow = line.find(" => "); arrow != line.npos) line.remove_prefix(arrow + 4);
    if (absl::StrContains(line, '/')) files.emplace_back(line);
  }
  return files;
}

absl::StatusOr<Digest> HashOfFile(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  Hasher hasher;
  std::string block(size_t{1} << 16, '\0');
  while (file) {
    file.read(block.data(), std::ssize(block));
    hasher.Add({block.data(), static_cast<size_t>(file.gcount())});
  }
  if (!file.eof()) return absl::UnavailableError(absl::StrCat("cannot read ", path, " to hash it"));
  return hasher.Finish();
}

absl::StatusOr<Snapshot> TakeSnapshot(const std::string& program) {
  const Digest program_stamp = StampOf({program});
  Snapshot snapshot;
  FOLDRY_ASSIGN_OR_RETURN(snapshot.files, FilesOf(program));
  snapshot.stamp = StampOf(snapshot.files);
  Hasher hasher;
  for (const std::string& file : snapshot.files) {
    FOLDRY_ASSIGN_OR_RETURN(const Digest digest, HashOfFile(file));
    hasher.Add(AsBytes(digest));
  }
  snapshot.digest = hasher.Finish();
  if (StampOf({program}) != program_stamp || !snapshot.IsCurrent()) {
    return absl::UnavailableError(absl::StrCat(program, " is being replaced; try again"));
  }
  return snapshot;
}

// All that decides which libraries the loader picks, short of a new file in a folder it searches.
Digest MemoKey(const std::string& program) {
  const char* library_path = std::getenv("LD_LIBRARY_PATH");
  return Hasher()
      .AddField("tool snapshot 1")
      .AddField(program)
      .AddField(library_path == nullptr ? "" : library_path)
      .Add(AsBytes(StampOf({"/etc/ld.so.cache"})))
      .Finish();
}

bool IsOtherProgram(const std::filesystem::path& path) {
  std::error_code error;
  return std::filesystem::is_regular_file(path, error) && access(path.c_str(), X_OK) == 0 &&
         !std::filesystem::equivalent(path, "/proc/self/exe", error) &&
         std::filesystem::canonical(path, error).filename() != "foldry";
}

}  // namespace

bool Snapshot::IsCurrent() const { return StampOf(files) == stamp; }

std::string Snapshot::Serialize() const {
  return absl::StrCat(AsBytes(digest), AsBytes(stamp), absl::StrJoin(files, kPathSeparator));
}

absl::StatusOr<Snapshot> Snapshot::Parse(absl::string_view bytes) {
  constexpr size_t kSize = std::tuple_size_v<Digest>;
  if (bytes.size() <= 2 * kSize) return absl::InternalError("a tool's snapshot is cut short");
  return Snapshot{.files = absl::StrSplit(bytes.substr(2 * kSize), kPathSeparator),
                  .digest = DigestFromBytes(bytes.substr(0, kSize)).value_or(Digest{}),
                  .stamp = DigestFromBytes(bytes.substr(kSize, kSize)).value_or(Digest{})};
}

absl::StatusOr<std::unique_ptr<Tool>> Tool::Find(absl::string_view program,
                                                 std::shared_ptr<cache::Store> memo) {
  const bool is_path = absl::StrContains(program, '/');
  const char* search_path = std::getenv("PATH");
  for (const absl::string_view folder :
       absl::StrSplit(is_path || search_path == nullptr ? "" : search_path, ':')) {
    std::error_code error;
    const std::filesystem::path path = std::filesystem::absolute(
        std::filesystem::path(std::string{folder}) / std::string{program}, error);
    if (IsOtherProgram(path)) return std::make_unique<Tool>(path, std::move(memo));
  }
  return absl::NotFoundError(
      absl::StrCat(is_path ? "there is no program, or only foldry itself, at "
                           : "there is no program on PATH named ",
                   program, "; install SPIRV-Tools, or give the program's path"));
}

Tool::Tool(std::string path, std::shared_ptr<cache::Store> memo)
    : path_(std::move(path)), memo_(std::move(memo)) {}

absl::StatusOr<std::shared_ptr<const Snapshot>> Tool::Current() {
  const std::lock_guard lock(mutex_);
  if (snapshot_ == nullptr && memo_ != nullptr) {
    if (const std::optional<cache::Hit> hit = memo_->Get(MemoKey(path_))) {
      if (absl::StatusOr<Snapshot> kept = Snapshot::Parse(*hit->value); kept.ok()) {
        snapshot_ = std::make_shared<Snapshot>(*std::move(kept));
      }
    }
  }
  if (snapshot_ == nullptr || !snapshot_->IsCurrent()) {
    FOLDRY_ASSIGN_OR_RETURN(Snapshot fresh, TakeSnapshot(path_));
    if (memo_ != nullptr) {
      memo_->Put(MemoKey(path_), std::make_shared<std::string>(fresh.Serialize()));
    }
    snapshot_ = std::make_shared<Snapshot>(std::move(fresh));
  }
  return snapshot_;
}

}  // namespace foldry::tools
