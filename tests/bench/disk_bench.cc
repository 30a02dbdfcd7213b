// How many hits a second the disk tier gives to threads that look up at once.
// Usage: disk_bench FOLDER THREADS...

#include <atomic>
#include <cstdio>
#include <ctime>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "service/base/clock.h"
#include "service/cache/disk.h"
#include "tests/bench/timing.h"

namespace foldry::test {
namespace {

constexpr int kEntries = 10'000;
constexpr size_t kValueBytes = 16 << 10;
constexpr int kKeysPerLookup = 64;
constexpr int kLookups = 640;

// As SPIR-V does, it compresses to about a third.
cache::Value ValueOf(std::minstd_rand& random) {
  std::string value;
  while (value.size() < kValueBytes) {
    if (value.size() > 1024 && random() % 4 != 0) {
      value += value.substr(random() % (value.size() - 32), 32);
    } else {
      for (int i = 0; i < 32; ++i) value += static_cast<char>(random() >> 8);
    }
  }
  return std::make_shared<std::string>(std::move(value));
}

double ProcessSeconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

void Measure(cache::Store& store, const std::vector<Digest>& keys, int thread_count) {
  std::atomic<int> hits = 0;
  std::atomic<double> reading = 0;
  const auto look_up = [&](int seed) {
    std::minstd_rand random(seed + 1);
    std::vector<Digest> wanted(kKeysPerLookup);
    for (int i = 0; i < kLookups / thread_count; ++i) {
      for (Digest& key : wanted) key = keys[random() % keys.size()];
      store.GetEach(wanted, [&](size_t, const cache::Hit&) { ++hits; });
    }
    reading += CpuSeconds();
  };
  const Clock::time_point start = Clock::now();
  const double processor_before = ProcessSeconds();
  std::vector<std::jthread> threads(thread_count);
  for (int i = 0; i < thread_count; ++i) threads[i] = std::jthread(look_up, i);
  threads.clear();
  store.Flush();
  const double writing = ProcessSeconds() - processor_before - reading;
  std::printf(
      "%d threads: %.0f hits/s; a hit takes %.1f us of a reader and %.1f us of the writer\n",
      thread_count, hits / SecondsSince(start), 1e6 * reading / hits, 1e6 * writing / hits);
}

}  // namespace
}  // namespace foldry::test

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv, argv + argc);
  const auto store = foldry::cache::OpenDiskStore({.directory = words.at(1)}).value();
  std::minstd_rand random;
  std::vector<foldry::Digest> keys;
  for (int i = 0; i < foldry::test::kEntries; ++i) {
    keys.push_back(foldry::Sha256(std::to_string(i)));
    store->Put(keys.back(), foldry::test::ValueOf(random));
    if (i % 1000 == 999) store->Flush();
  }
  for (size_t i = 2; i < words.size(); ++i)
    foldry::test::Measure(*store, keys, std::stoi(words[i]));
}
