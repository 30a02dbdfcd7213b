// Gives each input to the pack reader in four roles. Checksums would stop nearly every mutation of
// a whole pack, so the parts behind them are also called directly.
#include <foldry/pack.h>

#include <cstdlib>
#include <string>
#include <vector>

#include "pack/encode_module.h"
#include "pack/format.h"

extern "C" {
#include "pack/decode_module.h"
#include "pack/index.h"
}

namespace {

// Above this, the time would go into clearing buffers.
constexpr size_t kLargestRead = 1 << 20;

void Require(bool condition) {
  if (!condition) std::abort();
}

void AsPack(const uint8_t* data, size_t size) {
  FoldryPack* pack = nullptr;
  if (foldry_pack_open(data, size, &pack) != FOLDRY_PACK_OK) return;
  for (size_t index = 0; index < foldry_pack_count(pack); ++index) {
    const FoldryPackEntry* entry = foldry_pack_entry(pack, index);
    const FoldryPackEntry* found = nullptr;
    Require(foldry_pack_find(pack, entry->name, &found) == FOLDRY_PACK_OK && found == entry);
    foldry_pack_find_variant(pack, entry->source, entry->values, entry->value_count, &found);
    std::vector<uint8_t> buffer(std::min(entry->size, kLargestRead));
    foldry_pack_read(pack, entry, buffer.data(), buffer.size());
    foldry_pack_read_signature(pack, entry, buffer.data(), buffer.size());
  }
  foldry_pack_close(pack);
}

// The first byte is the size of the frames.
void AsIndex(const uint8_t* data, size_t size) {
  const std::vector<uint8_t> frames(data[0] + 1);
  FpkIndex index{};
  if (FpkParseIndex(data + 1, size - 1, frames.data(), data[0], &index) == FOLDRY_PACK_OK) {
    for (uint32_t at = 0; at < index.entry_count; ++at) {
      const FpkEntry& entry = index.entries[at];
      const std::string path = std::string("/") + entry.shown.name + "/";
      Require(path.find("/../") == path.npos && path.find("//") == path.npos);
      for (const FpkItem* item : {entry.content, entry.signature}) {
        if (item == nullptr) continue;
        Require(uint64_t{item->offset} + item->coded_size <= item->block->size);
        Require(item->block->frame + item->block->frame_size <= &frames.back());
      }
    }
  }
  FpkFreeIndex(&index);
}

// The first byte is the number of words.
void AsCodedModule(const uint8_t* data, size_t size) {
  std::vector<uint8_t> module(4 * data[0]);
  FpkDecodeModule(data + 1, size - 1, module.data(), module.size());
}

void AsModule(const uint8_t* data, size_t size) {
  const std::string module(data, data + size);
  const auto coded = foldry::pack::EncodeModule(module);
  if (!coded) return;
  std::vector<uint8_t> from(coded->begin(), coded->end());
  std::vector<uint8_t> to(size);
  Require(FpkDecodeModule(from.data(), from.size(), to.data(), size) == FOLDRY_PACK_OK);
  Require(std::string(to.begin(), to.end()) == module);
  // A header word that the coding does not depend on picks some damage deep in a real module.
  const uint32_t choice = FpkLoadWord(data + 8);
  from[(choice >> 8) % from.size()] ^= choice & 0xFF;
  FpkDecodeModule(from.data(), from.size(), to.data(), size);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  AsPack(data, size);
  if (size == 0) return 0;
  AsIndex(data, size);
  AsCodedModule(data, size);
  AsModule(data, size);
  return 0;
}
