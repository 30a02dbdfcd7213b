#include "service/tools/tool.h"

#include <sys/stat.h>

#include <algorithm>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <set>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "core/base/status.h"
#include "service/base/fields.h"
#include "service/base/paths.h"
#include "service/tools/c_toolchain.h"
#include "service/tools/process.h"

namespace foldry::tools {
namespace {

// An upgrade replaces a tool's files one after another.
constexpr int kSnapshotAttempts = 4;

// The change time counts because no program can set it back.
Digest StampOf(const std::vector<std::string>& files, bool with_change_time = true) {
  Hasher hasher;
  for (const std::string& file : files) {
    struct stat status {};
    hasher.AddNumber(stat(file.c_str(), &status));
    hasher.AddNumber(status.st_dev).AddNumber(status.st_ino).AddNumber(status.st_size);
    hasher.AddNumber(status.st_mtim.tv_sec).AddNumber(status.st_mtim.tv_nsec);
    if (with_change_time) hasher.AddNumber(status.st_ctim.tv_sec).AddNumber(status.st_ctim.tv_nsec);
  }
  return hasher.Finish();
}

// It also moves when a plug-in arrives, or a library that would take the place of one in use.
Digest WholeStampOf(const Snapshot& snapshot) {
  std::vector<std::string> watched = snapshot.plugin_folders;
  watched.insert(watched.end(), snapshot.watched.begin(), snapshot.watched.end());
  for (const std::string& folder : Environment{snapshot.variables}.Folders("LD_LIBRARY_PATH")) {
    for (const std::string& file : snapshot.files) {
      watched.push_back(absl::StrCat(folder, "/", FileName(file)));
    }
  }
  return Hasher().Add(AsBytes(StampOf(snapshot.files))).Add(AsBytes(StampOf(watched))).Finish();
}

// Asks the dynamic loader, as ldd does. A static program ignores the variable, and prints its
// version. A script gives its interpreter's libraries.
absl::StatusOr<std::vector<std::string>> LibrariesOf(const std::string& program,
                                                     std::vector<std::string> variables) {
  variables.emplace_back("LD_TRACE_LOADED_OBJECTS=1");
  FOLDRY_ASSIGN_OR_RETURN(
      const ToolRun run,
      RunProcess({.program = program, .arguments = {"--version"}, .variables = variables}));
  std::vector<std::string> files;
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

// Plug-ins stand beside the program or beside its own library, or on the library path.
void AddPlugins(Snapshot& snapshot, const std::vector<std::string>& library_folders) {
  const absl::string_view prefix = snapshot.info->plugin_prefix;
  std::error_code error;
  std::set<std::string> folders(library_folders.begin(), library_folders.end());
  folders.insert(std::filesystem::canonical(snapshot.files[0], error).parent_path());
  std::set<std::string> loaded;
  for (const std::string& file : snapshot.files) {
    loaded.emplace(FileName(file));
    if (absl::StartsWith(FileName(file), prefix)) folders.insert(Normalized(FolderPart(file)));
  }
  // By name, so that the digest does not depend on where the tool is installed.
  std::set<std::pair<std::string, std::string>> plugins;
  for (const std::string& folder : folders) {
    for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
      const std::string name = entry.path().filename();
      if (absl::StartsWith(name, prefix) && !loaded.contains(name) &&
          entry.is_regular_file(error)) {
        plugins.emplace(name, entry.path());
      }
    }
  }
  for (const auto& plugin : plugins) snapshot.files.push_back(plugin.second);
  snapshot.plugin_folders.assign(folders.begin(), folders.end());
}

bool IsScript(const std::string& program) { return std::ifstream(program).get() != '\x7F'; }

absl::Status AddCToolchain(Snapshot& snapshot, const Command& driver) {
  FOLDRY_ASSIGN_OR_RETURN(CToolchain toolchain, FindCToolchain(driver, snapshot.variables));
  snapshot.recipe = toolchain.recipe.Serialize();
  snapshot.watched = std::move(toolchain.watched);
  snapshot.files = {driver.front()};
  for (const std::string& program : toolchain.programs) {
    if (IsScript(program)) {
      return absl::FailedPreconditionError(
          absl::StrCat(program, " is a script, whose hash says nothing of what it runs"));
    }
    snapshot.files.push_back(program);
    FOLDRY_ASSIGN_OR_RETURN(const auto libraries, LibrariesOf(program, snapshot.variables));
    for (const std::string& library : libraries) {
      if (std::ranges::count(snapshot.files, library) == 0) snapshot.files.push_back(library);
    }
  }
  snapshot.files.insert(snapshot.files.end(), toolchain.inputs.begin(), toolchain.inputs.end());
  return absl::OkStatus();
}

int64_t Nanoseconds(const timespec& time) { return time.tv_sec * 1'000'000'000 + time.tv_nsec; }

// The clock that files are stamped with.
int64_t FileClock() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME_COARSE, &now);
  return Nanoseconds(now);
}

// A time in the future is another machine's, and says nothing.
bool AnyChangedSince(int64_t start, const std::vector<std::string>& paths) {
  return std::ranges::any_of(paths, [&](const std::string& path) {
    struct stat status {};
    return stat(path.c_str(), &status) == 0 && Nanoseconds(status.st_ctim) >= start &&
           Nanoseconds(status.st_ctim) <= FileClock();
  });
}

// The Python client computes the same for a shader compiler, so docs/protocol.md defines it.
absl::StatusOr<Digest> HashOf(const Snapshot& snapshot) {
  Hasher all;
  std::string block(size_t{1} << 16, '\0');
  for (const std::string& path : snapshot.files) {
    std::ifstream file(path, std::ios::binary);
    Hasher one;
    while (file) {
      file.read(block.data(), std::ssize(block));
      one.Add({block.data(), static_cast<size_t>(file.gcount())});
    }
    if (!file.eof())
      return absl::UnavailableError(absl::StrCat("cannot read ", path, " to hash it"));
    all.Add(AsBytes(one.Finish()));
  }
  return all.Add(snapshot.recipe).Finish();
}

Digest ReadDigest(FieldReader& reader) { return DigestFromBytes(reader.View()).value_or(Digest{}); }

}  // namespace

bool Snapshot::IsCurrent() const { return WholeStampOf(*this) == stamp; }

absl::Status Snapshot::CheckUnchanged() const {
  // A stamp never comes back: if it holds now, it held all along.
  if (IsCurrent()) return absl::OkStatus();
  // A package manager that links the files into another environment has not changed them.
  if (StampOf(files, false) == content_stamp && HashOf(*this).value_or(Digest{}) == digest) {
    return absl::OkStatus();
  }
  return absl::UnavailableError(
      absl::StrCat(files[0], " was replaced while the job waited; try again"));
}

std::string Snapshot::Serialize() const {
  return FieldWriter()
      .Text(info->name)
      .List(files)
      .List(plugin_folders)
      .List(variables)
      .Number(is_script ? 1 : 0)
      .Text(AsBytes(digest))
      .Text(AsBytes(stamp))
      .Text(AsBytes(content_stamp))
      .Text(recipe)
      .List(watched)
      .Finish();
}

absl::StatusOr<Snapshot> Snapshot::Parse(absl::string_view bytes) {
  FieldReader reader(bytes);
  Snapshot snapshot{
      FindTool(reader.View()), reader.List(),      reader.List(),      reader.List(),
      reader.Number() != 0,    ReadDigest(reader), ReadDigest(reader), ReadDigest(reader),
      reader.Text(),           reader.List()};
  if (!reader.ok() || snapshot.info == nullptr || snapshot.files.empty()) {
    return absl::InternalError("a tool's snapshot is cut short");
  }
  return snapshot;
}

std::vector<std::string> ToolVariables(const Environment& environment) {
  std::vector<std::string> variables;
  // Absolute, since the tool runs in another folder.
  for (const char* name : {"PATH", "LD_LIBRARY_PATH"}) {
    const std::vector<std::string> folders = environment.Folders(name);
    if (!folders.empty()) variables.push_back(absl::StrCat(name, "=", absl::StrJoin(folders, ":")));
  }
  return variables;
}

Tool::Tool(const ToolInfo& info, std::string path, const Environment& environment,
           std::shared_ptr<cache::Store> memo, std::vector<std::string> arguments)
    : info_(info),
      path_(std::move(path)),
      arguments_(std::move(arguments)),
      variables_(ToolVariables(environment)),
      library_folders_(environment.Folders("LD_LIBRARY_PATH")),
      memo_(std::move(memo)) {}

absl::StatusOr<Snapshot> Tool::TakeSnapshot() const {
  const Digest program_stamp = StampOf({path_}, false);
  Snapshot snapshot{.info = &info_, .variables = variables_};
  const int64_t start = FileClock();
  snapshot.is_script = IsScript(path_);
  if (&info_ == &kCCompiler) {
    Command driver = {path_};
    driver.insert(driver.end(), arguments_.begin(), arguments_.end());
    FOLDRY_RETURN_IF_ERROR(AddCToolchain(snapshot, driver));
  } else if (snapshot.is_script && info_.adapter != nullptr) {
    snapshot.files = {path_};
  } else {
    FOLDRY_ASSIGN_OR_RETURN(snapshot.files, LibrariesOf(path_, variables_));
    snapshot.files.insert(snapshot.files.begin(), path_);
  }
  if (info_.plugin_prefix != nullptr) AddPlugins(snapshot, library_folders_);
  snapshot.stamp = WholeStampOf(snapshot);
  snapshot.content_stamp = StampOf(snapshot.files, false);
  FOLDRY_ASSIGN_OR_RETURN(snapshot.digest, HashOf(snapshot));
  // The driver's answers would be out of date, under a stamp that is not.
  const bool is_stale = !snapshot.recipe.empty() && (AnyChangedSince(start, snapshot.files) ||
                                                     AnyChangedSince(start, snapshot.watched));
  if (is_stale || StampOf({path_}, false) != program_stamp) {
    return absl::UnavailableError(absl::StrCat(path_, " is being replaced; try again"));
  }
  FOLDRY_RETURN_IF_ERROR(snapshot.CheckUnchanged());
  return snapshot;
}

// All that decides which libraries the loader picks, with the stamp.
Digest Tool::MemoKey() const {
  return Hasher()
      .AddField("tool snapshot 3")
      .AddField(info_.name)
      .AddField(path_)
      .AddField(&info_ == &kCCompiler ? CToolchainQuestion(arguments_, variables_) : "")
      .AddField(absl::StrJoin(library_folders_, ":"))
      .Add(AsBytes(StampOf({"/etc/ld.so.cache"})))
      .Finish();
}

absl::StatusOr<std::shared_ptr<const Snapshot>> Tool::Current() {
  std::unique_lock lock(mutex_);
  // Every job asks, so the files are looked at without the lock.
  if (const std::shared_ptr<const Snapshot> known = snapshot_) {
    lock.unlock();
    if (known->IsCurrent()) return known;
    lock.lock();
  }
  if (snapshot_ == nullptr && memo_ != nullptr) {
    if (const std::optional<cache::Hit> hit = memo_->Get(MemoKey())) {
      if (absl::StatusOr<Snapshot> kept = Snapshot::Parse(*hit->value); kept.ok()) {
        kept->variables = variables_;
        snapshot_ = std::make_shared<Snapshot>(*std::move(kept));
      }
    }
  }
  if (snapshot_ != nullptr && snapshot_->IsCurrent()) return snapshot_;
  const Clock::time_point start = Clock::now();
  if (start < refused_until_) return refusal_;
  absl::StatusOr<Snapshot> fresh = TakeSnapshot();
  for (int attempt = 1; attempt < kSnapshotAttempts && absl::IsUnavailable(fresh.status());
       ++attempt) {
    fresh = TakeSnapshot();
  }
  // A batch of jobs for an unfit compiler may then take a tenth of the caller's time, and no more.
  if (&info_ == &kCCompiler && !fresh.ok() && !absl::IsUnavailable(fresh.status())) {
    refusal_ = fresh.status();
    refused_until_ = start + 10 * (Clock::now() - start);
  }
  FOLDRY_RETURN_IF_ERROR(fresh.status());
  if (memo_ != nullptr) memo_->Put(MemoKey(), std::make_shared<std::string>(fresh->Serialize()));
  snapshot_ = std::make_shared<Snapshot>(*std::move(fresh));
  return snapshot_;
}

}  // namespace foldry::tools
