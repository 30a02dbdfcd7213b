#include "service/cli/file_writer.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <optional>

#include "core/base/status.h"
#include "service/base/files.h"
#include "service/base/paths.h"
#include "service/base/replacement.h"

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
  std::optional<Replacement> file;
  produce([&](absl::string_view piece) {
    held.append(piece.data(), piece.size());
    if (held.size() < kMostBytesHeld) return;
    if (!file) file.emplace(path);
    if (!file->valid()) return;
    file->Append(held);
    held.clear();
  });
  if (file && file->valid()) {
    file->Append(held);
    const bool is_unchanged =
        only_if_changed && file->ok() && HaveSameBytes(file->temporary(), path);
    return is_unchanged ? absl::OkStatus() : file->Commit();
  }
  // A pipe may block for ever, and Ctrl-C must still work then.
  file.reset();
  return Write(path, held, /*makes_folder=*/false);
}

}  // namespace foldry::cli
