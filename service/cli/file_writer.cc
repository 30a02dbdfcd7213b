#include "service/cli/file_writer.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <optional>
#include <random>

#include "core/base/status.h"
#include "service/base/files.h"
#include "service/base/interrupts.h"
#include "service/base/paths.h"

namespace foldry::cli {
namespace {

constexpr size_t kMostBytesHeld = size_t{4} << 20;

bool HoldsAlready(const std::string& path, absl::string_view bytes) {
  if (path == "-" || !FindRegularFile(path).ok()) return false;
  const absl::StatusOr<std::string> old = ReadFile(path, bytes.size());
  return old.ok() && *old == bytes;
}

bool HaveSameBytes(const std::string& first_path, const std::string& second_path) {
  using Bytes = std::istreambuf_iterator<char>;
  std::ifstream first(first_path, std::ios::binary);
  std::ifstream second(second_path, std::ios::binary);
  return std::equal(Bytes(first), Bytes(), Bytes(second), Bytes());
}

// A temporary file that takes the place of `path` once it is whole. It is not valid where a rename
// would not do, as for a link or a device.
class Spool {
 public:
  explicit Spool(const std::string& path)
      : path_(path),
        temporary_(absl::StrCat(FolderPart(path), ".foldry-", std::random_device()(), ".tmp")) {
    std::error_code error;
    const std::filesystem::file_status old = std::filesystem::symlink_status(path, error);
    if (path == "-" || (exists(old) && !is_regular_file(old))) return;
    file_ = UniqueFd(open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (valid() && exists(old)) std::filesystem::permissions(temporary_, old.permissions(), error);
  }

  bool valid() const { return file_.valid(); }

  void Append(absl::string_view bytes) {
    if (status_.ok()) status_ = WriteAll(file_.get(), bytes);
  }

  absl::Status Finish(bool only_if_changed) {
    const auto fail = [&] { status_.Update(Invalid("cannot write it: ", ErrnoText())); };
    if (close(file_.Release()) != 0) fail();
    if (status_.ok() && !(only_if_changed && HaveSameBytes(temporary_, path_))) {
      if (rename(temporary_.c_str(), path_.c_str()) == 0) return status_;
      fail();
    }
    unlink(temporary_.c_str());
    return status_;
  }

 private:
  const Uninterrupted until_renamed_;
  const std::string path_;
  const std::string temporary_;
  UniqueFd file_;
  absl::Status status_;
};

absl::Status MakeFolderOf(const std::string& path) {
  const std::string folder(FolderPart(path));
  std::error_code error;
  if (!folder.empty()) std::filesystem::create_directories(folder, error);
  return error ? Invalid("cannot make its folder: ", error.message()) : absl::OkStatus();
}

}  // namespace

absl::Status FileWriter::Write(const std::string& path, absl::string_view bytes,
                               bool makes_folder) const {
  if (only_if_changed && HoldsAlready(path, bytes)) return absl::OkStatus();
  if (makes_folder) FOLDRY_RETURN_IF_ERROR(MakeFolderOf(path));
  return WriteFileAtomically(path, bytes);
}

absl::Status FileWriter::WriteInPieces(const std::string& path,
                                       absl::FunctionRef<void(Sink)> produce,
                                       bool makes_folder) const {
  if (makes_folder) FOLDRY_RETURN_IF_ERROR(MakeFolderOf(path));
  std::string held;
  std::optional<Spool> spool;
  produce([&](absl::string_view piece) {
    held.append(piece.data(), piece.size());
    if (held.size() < kMostBytesHeld) return;
    if (!spool) spool.emplace(path);
    if (!spool->valid()) return;
    spool->Append(held);
    held.clear();
  });
  if (spool && spool->valid()) {
    spool->Append(held);
    return spool->Finish(only_if_changed);
  }
  // A pipe may block for ever, and Ctrl-C must still work then.
  spool.reset();
  return Write(path, held, /*makes_folder=*/false);
}

}  // namespace foldry::cli
