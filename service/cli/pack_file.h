// Packs as files, for the commands. Unlike most errors, those here name the file.
#pragma once

#include <foldry/pack.h>

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "pack/writer.h"
#include "service/cli/file_writer.h"

namespace foldry::cli {

class PackFile {
 public:
  static absl::StatusOr<PackFile> Open(const std::string& path);

  // By name.
  std::vector<const FoldryPackEntry*> Entries() const;
  absl::StatusOr<const FoldryPackEntry*> Find(const std::string& name) const;

  absl::StatusOr<std::string> Read(const FoldryPackEntry& entry) const;
  // Empty if it has none.
  absl::StatusOr<std::string> ReadSignature(const FoldryPackEntry& entry) const;

 private:
  PackFile(std::string path, FoldryPack* pack)
      : path_(std::move(path)), pack_(pack, foldry_pack_close) {}

  std::string path_;
  std::unique_ptr<FoldryPack, decltype(&foldry_pack_close)> pack_;
};

// Whether a file is named as a pack, or starts as one.
bool IsPackFile(const std::string& path);

// As a C array if the path is named as one.
absl::Status WritePack(const pack::Writer& pack, const std::string& path, const FileWriter& writer);

}  // namespace foldry::cli
