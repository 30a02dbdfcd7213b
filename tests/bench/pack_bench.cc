// pack_bench MODULE...: packs the modules and reads each back, beside a zstd frame for each.
// It is linked with --wrap, so that it sees the allocations of the reader and of zstd.
#include <foldry/pack.h>
#include <malloc.h>
#include <zstd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "pack/writer.h"
#include "tests/bench/contents.h"
#include "tests/bench/timing.h"

namespace {

size_t heap_now = 0;
size_t heap_peak = 0;

void* Counted(void* memory) {
  heap_now += malloc_usable_size(memory);
  heap_peak = std::max(heap_peak, heap_now);
  return memory;
}

}  // namespace

extern "C" {
void* __real_malloc(size_t size);
void* __real_calloc(size_t count, size_t size);
void __real_free(void* memory);
void* __wrap_malloc(size_t size) { return Counted(__real_malloc(size)); }
void* __wrap_calloc(size_t count, size_t size) { return Counted(__real_calloc(count, size)); }
void __wrap_free(void* memory) {
  heap_now -= std::min(heap_now, malloc_usable_size(memory));
  __real_free(memory);
}
}

int main(int argc, char** argv) {
  using namespace foldry::test;  // NOLINT(google-build-using-namespace)
  const auto name_of = [](const std::string& path) { return path.substr(path.rfind('/') + 1); };
  std::string bytes;
  const double writing = SecondsOf([&] {
    foldry::pack::Writer writer;
    for (int at = 1; at < argc; ++at) {
      if (!writer.Add({name_of(argv[at]), name_of(argv[at]), {}, Contents(argv[at])}).ok()) return;
    }
    bytes = writer.Finish().value_or("");
  });

  FoldryPack* pack = nullptr;
  heap_now = 0;
  const double opening = SecondsOf([&] { foldry_pack_open(bytes.data(), bytes.size(), &pack); });
  if (pack == nullptr) return 1;
  const size_t held = heap_now;

  size_t loose = 0, peer_bytes = 0, heap = 0;
  double reading = 0, slowest = 0, peer_reading = 0;
  for (int at = 1; at < argc; ++at) {
    const std::string module = Contents(argv[at]);
    const std::string name = name_of(argv[at]);
    std::string read(module.size(), '\0');
    heap_now = heap_peak = held;
    const double seconds = MedianOf(5, [&] {
      return SecondsOf([&] {
        const FoldryPackEntry* entry = nullptr;
        foldry_pack_find(pack, name.c_str(), &entry);
        foldry_pack_read(pack, entry, read.data(), read.size());
      });
    });
    if (read != module) return 1;
    heap = std::max(heap, heap_peak);
    reading += seconds;
    slowest = std::max(slowest, seconds);

    // At the level that packs use.
    std::string frame(ZSTD_compressBound(module.size()), '\0');
    frame.resize(ZSTD_compress(frame.data(), frame.size(), module.data(), module.size(), 12));
    peer_reading += MedianOf(5, [&] {
      return SecondsOf(
          [&] { ZSTD_decompress(read.data(), read.size(), frame.data(), frame.size()); });
    });
    loose += module.size();
    peer_bytes += frame.size();
  }
  foldry_pack_close(pack);
  std::printf(R"({"modules": %d, "loose": %zu, "bytes": %zu, "peer_bytes": %zu, "writing": %g,)"
              R"( "opening": %g, "reading": %g, "slowest": %g, "peer_reading": %g, "heap": %zu})",
              argc - 1, loose, bytes.size(), peer_bytes, writing, opening, reading, slowest,
              peer_reading, heap);
}
