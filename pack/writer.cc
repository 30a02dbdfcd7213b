#include "pack/writer.h"

#include <zstd.h>

#include <algorithm>
#include <memory>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/match.h"
#include "core/base/status.h"
#include "pack/encode_module.h"
#include "pack/format.h"
#include "pack/varint.h"

namespace foldry::pack {
namespace {

// A read decompresses one block, so this trades the pack's size against the time of a read.
constexpr size_t kBlockBytes = size_t{384} << 10;
// The levels above take several times as long, to save a few percent.
constexpr int kLevel = 12;

absl::StatusOr<std::string> Compress(absl::string_view bytes) {
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                     ZSTD_freeCCtx);
  if (context == nullptr) return absl::ResourceExhaustedError("there is not enough memory");
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, kLevel);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::string frame(ZSTD_compressBound(bytes.size()), '\0');
  const size_t size =
      ZSTD_compress2(context.get(), frame.data(), frame.size(), bytes.data(), bytes.size());
  if (ZSTD_isError(size) != 0) return absl::InternalError(ZSTD_getErrorName(size));
  frame.resize(size);
  return frame;
}

void AppendWord(std::string& bytes, uint32_t word) {
  for (int shift = 0; shift < 32; shift += 8) bytes += static_cast<char>(word >> shift);
}

void AppendText(std::string& bytes, const std::string& text) {
  bytes += text;
  bytes += '\0';
}

}  // namespace

// Numbers the items in the order in which they come, and compresses each run of them.
class Writer::Blocks {
 public:
  absl::Status Add(const Item* item) {
    if (item == nullptr || !numbers_.try_emplace(item, numbers_.size()).second) {
      return absl::OkStatus();
    }
    if (open_bytes_.size() + item->coded.size() > kBlockBytes) FOLDRY_RETURN_IF_ERROR(Close());
    open_items_.push_back(item);
    open_bytes_ += item->coded;
    return absl::OkStatus();
  }

  absl::Status Close() {
    if (open_items_.empty()) return absl::OkStatus();
    FOLDRY_ASSIGN_OR_RETURN(const std::string frame, Compress(open_bytes_));
    AppendNumber(table_, frame.size());
    AppendNumber(table_, FpkLoadWord(reinterpret_cast<const uint8_t*>(&frame[frame.size() - 4])));
    AppendNumber(table_, open_items_.size());
    for (const Item* item : open_items_) {
      AppendNumber(table_, item->coding);
      AppendNumber(table_, item->coded.size());
      AppendNumber(table_, item->size);
    }
    frames_ += frame;
    ++count_;
    open_items_.clear();
    open_bytes_.clear();
    return absl::OkStatus();
  }

  uint32_t NumberOf(const Item* item) const { return numbers_.at(item); }
  uint32_t count() const { return count_; }
  // Their part of the index.
  const std::string& table() const { return table_; }
  const std::string& frames() const { return frames_; }

 private:
  absl::flat_hash_map<const Item*, uint32_t> numbers_;
  std::vector<const Item*> open_items_;
  std::string open_bytes_;
  uint32_t count_ = 0;
  std::string table_;
  std::string frames_;
};

absl::Status CheckName(const std::string& name) {
  if (FpkIsEntryName(name.c_str()) && !absl::StrContains(name, '\0')) return absl::OkStatus();
  return Invalid("'", name,
                 "' cannot name an entry of a pack; give a relative path without . or ..");
}

Writer::Item Writer::ItemOf(absl::string_view bytes) {
  const auto size = static_cast<uint32_t>(bytes.size());
  std::optional<std::string> coded = EncodeModule(bytes);
  if (coded && coded->size() < size) return {kFpkModule, size, *std::move(coded)};
  return {kFpkPlain, size, std::string(bytes)};
}

absl::Status Writer::Add(Entry entry) {
  FOLDRY_RETURN_IF_ERROR(CheckName(entry.name));
  if (std::max(entry.content.size(), entry.signature.size()) > kFpkMaxSize) {
    return Invalid("it is larger than the limit of ", kFpkMaxSize >> 20, " MiB for a pack's entry");
  }
  Row row{std::move(entry.source), static_cast<uint32_t>(entry.values.size())};
  std::sort(entry.values.begin(), entry.values.end());
  for (const auto& [name, value] : entry.values) {
    AppendText(row.values, name);
    AppendText(row.values, value);
  }
  if (std::ranges::count(row.source + row.values, '\0') != 2 * std::ssize(entry.values)) {
    return Invalid("a name or a value in a pack cannot hold \\u0000");
  }
  Item content = ItemOf(entry.content);

  const std::lock_guard lock(mutex_);
  if (rows_.contains(entry.name)) return Invalid("the pack already has an entry ", entry.name);
  row.content = &*items_.insert(std::move(content)).first;
  if (!entry.signature.empty()) row.signature = &*items_.insert(ItemOf(entry.signature)).first;
  rows_.emplace(std::move(entry.name), std::move(row));
  return absl::OkStatus();
}

absl::StatusOr<std::string> Writer::Finish() const {
  // Variants of one shader have neighbouring names, and so come to share a block.
  Blocks blocks;
  size_t value_count = 0;
  for (const auto& [name, row] : rows_) {
    FOLDRY_RETURN_IF_ERROR(blocks.Add(row.content));
    value_count += row.value_count;
  }
  for (const auto& [name, row] : rows_) FOLDRY_RETURN_IF_ERROR(blocks.Add(row.signature));
  FOLDRY_RETURN_IF_ERROR(blocks.Close());

  std::string index;
  AppendNumber(index, blocks.count());
  AppendNumber(index, items_.size());
  AppendNumber(index, rows_.size());
  AppendNumber(index, value_count);
  index += blocks.table();
  for (const auto& [name, row] : rows_) {
    AppendText(index, name);
    AppendText(index, row.source);
    AppendNumber(index, blocks.NumberOf(row.content));
    AppendNumber(index, row.signature == nullptr ? 0 : blocks.NumberOf(row.signature) + 1);
    AppendNumber(index, row.value_count);
    index += row.values;
  }
  if (index.size() > kFpkMaxSize) {
    return Invalid("its names and values pass the limit of ", kFpkMaxSize >> 20,
                   " MiB; make several packs");
  }
  FOLDRY_ASSIGN_OR_RETURN(const std::string index_frame, Compress(index));

  std::string header(FPK_MAGIC, kFpkMagicSize);
  AppendWord(header, kFpkVersion);
  AppendWord(header, index_frame.size());
  return absl::StrCat(header, index_frame, blocks.frames());
}

}  // namespace foldry::pack
