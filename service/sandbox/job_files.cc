#include "service/sandbox/job_files.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "service/base/paths.h"
#include "service/tools/adapter.h"

namespace foldry::sandbox {
namespace {

constexpr size_t kMostRecordedBytes = size_t{1} << 20;

// Deep enough that no relative path of the job climbs out of it.
std::string InventedFolder(const v1::ToolTask& task) {
  size_t depth = 0;
  for (const v1::ToolFile& file : task.files()) {
    const std::string normal = Normalized(file.path());
    size_t climbs = 0;
    for (absl::string_view rest = normal; absl::ConsumePrefix(&rest, "../");) ++climbs;
    depth = std::max(depth, climbs);
  }
  std::string folder;
  for (size_t level = 0; level <= depth; ++level)
    absl::StrAppend(&folder, "/", tools::kPlaceholder);
  return folder;
}

}  // namespace

void ToolResult::AddOutput(absl::string_view path, absl::string_view bytes) {
  v1::WrittenFile& file = *tool.add_outputs();
  file.set_path(path.data(), path.size());
  file.set_size(bytes.size());
  artifact.append(bytes.data(), bytes.size());
}

std::vector<std::string> ReadPaths(const v1::ToolOutput& tool) {
  std::vector<std::string> paths;
  for (const v1::FileRead& read : tool.reads()) paths.push_back(read.path());
  return paths;
}

JobFiles::JobFiles(const ToolJob& job, v1::ToolOutput& record)
    : job_(job), record_(record), working_folder_(job.task.working_directory()) {
  if (working_folder_.empty()) working_folder_ = InventedFolder(job.task);
  AddFoldersAbove("file");
  uint32_t index = 0;
  for (const v1::ToolFile& file : job.task.files()) {
    spelled_.emplace(Simplified(file.path()), index);
    for (const std::string* path : {&file.path(), &file.real_path()}) {
      if (path->empty()) continue;
      resolved_.emplace(Resolve(*path), index);
      AddFoldersAbove(*path);
    }
    ++index;
  }
}

std::string JobFiles::Resolve(absl::string_view path) const {
  return Normalized(IsAbsolute(path) ? std::string(path)
                                     : absl::StrCat(working_folder_, "/", path));
}

void JobFiles::AddFoldersAbove(absl::string_view path) {
  // Of the path as it is spelled too, since "a/../b" leads through "a".
  for (const std::string& whole : {std::string(path), Resolve(path)}) {
    for (size_t slash = whole.find('/'); slash != whole.npos; slash = whole.find('/', slash + 1)) {
      folders_.insert(Resolve(whole.substr(0, slash + 1)));
    }
  }
}

std::optional<uint32_t> JobFiles::IndexOf(absl::string_view path) const {
  if (NamesFolder(path)) return std::nullopt;
  // Through a link, "a/../b" and "b" can be two files. The job then has both.
  if (const auto found = spelled_.find(Simplified(path)); found != spelled_.end()) {
    return found->second;
  }
  const auto found = resolved_.find(Resolve(path));
  return found == resolved_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<absl::string_view> JobFiles::Find(absl::string_view path) const {
  const std::optional<uint32_t> index = IndexOf(path);
  return index ? std::optional(job_.contents[*index]) : std::nullopt;
}

std::optional<absl::string_view> JobFiles::Open(absl::string_view path) {
  const std::optional<uint32_t> index = IndexOf(path);
  if (!index) return std::nullopt;
  // The second time tells that an input is also included.
  if (++times_recorded_[path] <= 2 && MakeRoom(path)) {
    v1::FileRead& read = *record_.add_reads();
    read.set_path(path.data(), path.size());
    read.set_file(*index);
  }
  return job_.contents[*index];
}

absl::string_view JobFiles::LinkTarget(absl::string_view path) const {
  const std::optional<uint32_t> index = IndexOf(path);
  if (!index) return {};
  const std::string& real_path = job_.task.files(static_cast<int>(*index)).real_path();
  return real_path == Resolve(path) ? absl::string_view() : real_path;
}

void JobFiles::RecordMissing(absl::string_view path) {
  if (++times_recorded_[path] == 1 && MakeRoom(path)) record_.add_missing(path.data(), path.size());
}

bool JobFiles::MakeRoom(absl::string_view path) {
  constexpr size_t kFieldBytes = 12;
  recorded_bytes_ += path.size() + kFieldBytes;
  return recorded_bytes_ <= kMostRecordedBytes;
}

absl::Status JobFiles::CheckRecord() const {
  if (recorded_bytes_ <= kMostRecordedBytes) return absl::OkStatus();
  return absl::OutOfRangeError("the paths that the compiler looked at pass the limit of 1 MiB");
}

}  // namespace foldry::sandbox
