// embedded TILE > out.spv
#include <iostream>
#include <vector>

#include "shaders.h"

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: embedded TILE > out.spv\n";
    return 2;
  }
  const FoldryPackValue values[] = {{"0", argv[1]}, {"CLAMP", "false"}};
  FoldryPack* pack = nullptr;
  const FoldryPackEntry* entry = nullptr;
  std::vector<char> module;

  FoldryPackStatus status = foldry_pack_open(shaders_data, shaders_size, &pack);
  if (status == FOLDRY_PACK_OK) {
    status = foldry_pack_find_variant(pack, "scale.comp", values, 2, &entry);
  }
  if (status == FOLDRY_PACK_OK) {
    module.resize(entry->size);
    status = foldry_pack_read(pack, entry, module.data(), module.size());
  }
  foldry_pack_close(pack);
  if (status != FOLDRY_PACK_OK) {
    std::cerr << foldry_pack_status_text(status) << "\n";
    return 1;
  }
  std::cout.write(module.data(), static_cast<std::streamsize>(module.size()));
}
