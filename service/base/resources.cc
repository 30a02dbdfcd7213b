#include "service/base/resources.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <thread>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "service/base/files.h"

namespace foldry {
namespace {

// The words of a file, with 0 for each that is no natural number. That is how a control group says
// that it has no limit: "max" or "-1".
std::vector<uint64_t> NumbersIn(const std::string& path, size_t at_least = 0) {
  const std::string text = ReadFile(path).value_or("");
  std::vector<uint64_t> numbers;
  for (absl::string_view word : absl::StrSplit(text, absl::ByAnyChar(" \n"), absl::SkipEmpty())) {
    if (!absl::SimpleAtoi(word, &numbers.emplace_back())) numbers.back() = 0;
  }
  numbers.resize(std::max(numbers.size(), at_least));
  return numbers;
}

// The folders of this process's groups that may have the controller, and of their parents. A
// container often has its own group mounted as the root, and then only the last exists.
std::vector<std::string> GroupFolders(const std::string& root, absl::string_view controller) {
  const std::string memberships = ReadFile(root + "/proc/self/cgroup").value_or("");
  std::vector<std::string> folders;
  for (absl::string_view line : absl::StrSplit(memberships, '\n')) {
    // ID:CONTROLLERS:PATH. Version 2 names no controller.
    const std::vector<absl::string_view> parts = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (parts.size() != 3) continue;
    const std::vector<absl::string_view> controllers = absl::StrSplit(parts[1], ',');
    if (!parts[1].empty() && !absl::c_linear_search(controllers, controller)) continue;
    std::string folder = absl::StrCat(root, "/sys/fs/cgroup/", parts[1].empty() ? "" : controller);
    folders.push_back(folder);
    for (absl::string_view name : absl::StrSplit(parts[2], '/', absl::SkipEmpty())) {
      absl::StrAppend(&folder, "/", name);
      folders.push_back(folder);
    }
  }
  return folders;
}

std::vector<std::filesystem::path> EntriesOf(const std::string& folder) {
  std::vector<std::filesystem::path> entries;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    entries.push_back(entry->path());
  }
  return entries;
}

uint64_t PageSize() { return static_cast<uint64_t>(sysconf(_SC_PAGESIZE)); }

}  // namespace

uint32_t AvailableCores(const std::string& root) {
  cpu_set_t allowed;
  uint64_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                       ? CPU_COUNT(&allowed)
                       : std::max(1U, std::thread::hardware_concurrency());
  const auto apply = [&](uint64_t quota, uint64_t period) {
    if (quota != 0 && period != 0) cores = std::min(cores, (quota + period - 1) / period);
  };
  for (const std::string& folder : GroupFolders(root, "cpu")) {
    const std::vector<uint64_t> both = NumbersIn(folder + "/cpu.max", 2);
    apply(both[0], both[1]);
    apply(NumbersIn(folder + "/cpu.cfs_quota_us", 1)[0],
          NumbersIn(folder + "/cpu.cfs_period_us", 1)[0]);
  }
  return static_cast<uint32_t>(cores);
}

uint64_t AvailableMemory(const std::string& root) {
  uint64_t bytes = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * PageSize();
  for (const std::string& folder : GroupFolders(root, "memory")) {
    for (const char* file : {"/memory.max", "/memory.limit_in_bytes"}) {
      if (const uint64_t limit = NumbersIn(folder + file, 1)[0]) bytes = std::min(bytes, limit);
    }
  }
  return bytes;
}

uint64_t PrivateBytes(pid_t process) {
  // In pages: mapped, resident, and resident but shared.
  const std::vector<uint64_t> pages = NumbersIn(absl::StrCat("/proc/", process, "/statm"), 3);
  return (pages[1] - std::min(pages[1], pages[2])) * PageSize();
}

uint64_t PrivateBytesWithDescendants(pid_t process) {
  uint64_t bytes = PrivateBytes(process);
  for (const std::filesystem::path& thread : EntriesOf(absl::StrCat("/proc/", process, "/task"))) {
    for (const uint64_t child : NumbersIn(thread / "children")) {
      bytes += PrivateBytesWithDescendants(static_cast<pid_t>(child));
    }
  }
  return bytes;
}

uint64_t OpenFiles() {
  // The listing takes a descriptor itself, and is empty only if there was none left for it.
  const size_t listed = EntriesOf("/proc/self/fd").size();
  return listed == 0 ? MaxFiles() : listed - 1;
}

uint64_t MaxFiles() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  return files.rlim_cur;
}

}  // namespace foldry
