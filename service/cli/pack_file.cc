#include "service/cli/pack_file.h"

#include <fcntl.h>

#include "core/base/nearest.h"
#include "core/base/status.h"
#include "pack/format.h"
#include "service/base/files.h"
#include "service/base/paths.h"
#include "service/cli/c_array.h"

namespace foldry::cli {

absl::StatusOr<PackFile> PackFile::Open(const std::string& path) {
  FoldryPack* pack = nullptr;
  const FoldryPackStatus status = foldry_pack_open_file(path.c_str(), &pack);
  if (status == FOLDRY_PACK_CANNOT_OPEN) return Invalid(path, ": cannot read it: ", ErrnoText());
  if (status != FOLDRY_PACK_OK) return Invalid(path, ": ", foldry_pack_status_text(status));
  return PackFile(path, pack);
}

std::vector<const FoldryPackEntry*> PackFile::Entries() const {
  std::vector<const FoldryPackEntry*> entries(foldry_pack_count(pack_.get()));
  for (size_t at = 0; at < entries.size(); ++at) entries[at] = foldry_pack_entry(pack_.get(), at);
  return entries;
}

absl::StatusOr<const FoldryPackEntry*> PackFile::Find(const std::string& name) const {
  const FoldryPackEntry* found = nullptr;
  if (foldry_pack_find(pack_.get(), name.c_str(), &found) == FOLDRY_PACK_OK) return found;
  std::vector<std::string> names;
  for (const FoldryPackEntry* entry : Entries()) names.emplace_back(entry->name);
  return Invalid(
      path_, ": there is no entry ", name, "; ",
      names.empty() ? "the pack is empty" : "the nearest are " + NearestNames(name, names));
}

absl::StatusOr<std::string> PackFile::Read(const FoldryPackEntry& entry) const {
  std::string bytes(entry.size, '\0');
  const FoldryPackStatus status = foldry_pack_read(pack_.get(), &entry, bytes.data(), bytes.size());
  if (status == FOLDRY_PACK_OK) return bytes;
  return Invalid(path_, ": ", entry.name, ": ", foldry_pack_status_text(status));
}

absl::StatusOr<std::string> PackFile::ReadSignature(const FoldryPackEntry& entry) const {
  std::string bytes(entry.signature_size, '\0');
  const FoldryPackStatus status =
      foldry_pack_read_signature(pack_.get(), &entry, bytes.data(), bytes.size());
  if (status == FOLDRY_PACK_OK || status == FOLDRY_PACK_NOT_FOUND) return bytes;
  return Invalid(path_, ": ", entry.name, ": ", foldry_pack_status_text(status));
}

bool IsPackFile(const std::string& path) {
  if (ExtensionOf(path) == ".fpk") return true;
  if (!FindRegularFile(path).ok()) return false;
  const UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  return ReadFrom(file, kFpkMagicSize).value_or("") == FPK_MAGIC;
}

absl::Status WritePack(const pack::Writer& pack, const std::string& path,
                       const FileWriter& writer) {
  absl::StatusOr<std::string> bytes = pack.Finish();
  if (bytes.ok() && IsCArrayPath(path)) bytes = CArray(path, *bytes);
  const absl::Status status =
      bytes.ok() ? writer.Write(path, *bytes, /*makes_folder=*/false) : bytes.status();
  return status.ok() ? status : Invalid(path, ": ", status.message());
}

}  // namespace foldry::cli
