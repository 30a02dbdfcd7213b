// The writer and the C reader. With FOLDRY_SEEDS set to a folder, it also leaves inputs there for
// the fuzzer.
#include <foldry/pack.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <memory>
#include <random>
#include <thread>

#include "absl/strings/str_cat.h"
#include "pack/writer.h"
#include "tests/support/khronos.h"
#include "tests/support/process.h"

namespace foldry::pack {
namespace {

using Pack = std::unique_ptr<FoldryPack, decltype(&foldry_pack_close)>;

const std::string& Module() {
  static const std::string module = *test::CompileGlsl(*test::ReadFile("examples/reduce.comp"));
  return module;
}

std::string Words(const std::vector<uint32_t>& words) {
  return {reinterpret_cast<const char*>(words.data()), 4 * words.size()};
}

std::string Write(const std::vector<Entry>& entries) {
  Writer writer;
  for (const Entry& entry : entries) EXPECT_EQ(writer.Add(entry), absl::OkStatus());
  return writer.Finish().value_or("");
}

FoldryPackStatus Open(const std::string& bytes, Pack& pack) {
  FoldryPack* opened = nullptr;
  const FoldryPackStatus status = foldry_pack_open(bytes.data(), bytes.size(), &opened);
  EXPECT_EQ(opened != nullptr, status == FOLDRY_PACK_OK);
  pack.reset(opened);
  return status;
}

Pack NoPack() { return {nullptr, foldry_pack_close}; }

// The entry's bytes, or the text of the status.
std::string Read(const Pack& pack, const std::string& name) {
  const FoldryPackEntry* entry = nullptr;
  FoldryPackStatus status = foldry_pack_find(pack.get(), name.c_str(), &entry);
  std::string bytes(entry == nullptr ? 0 : entry->size, '\0');
  if (entry != nullptr) status = foldry_pack_read(pack.get(), entry, bytes.data(), bytes.size());
  return status == FOLDRY_PACK_OK ? bytes : foldry_pack_status_text(status);
}

TEST(Pack, GivesBackAnyBytes) {
  std::string big_endian = Module();
  for (auto word = big_endian.begin(); word != big_endian.end(); word += 4) {
    std::reverse(word, word + 4);
  }
  // More equal instructions than there are slots to tell them apart, and then a use of each.
  std::vector<uint32_t> crowded = {0x07230203, 0x10000, 0, 100'000, 0};
  for (uint32_t id = 1; id < 40'000; ++id) crowded.insert(crowded.end(), {0x30001, id / 2, id});
  for (uint32_t id = 1; id < 40'000; ++id) crowded.insert(crowded.end(), {0x200F9, id});

  const std::vector<std::string> contents = {
      Module(),
      *test::Optimize(Module()),
      Module() + Words({0x0004'FFF0, 7, 0xFFFFFFFF, 30}),      // an opcode that no grammar has
      Module() + Words({0x200F8, 0, 0x200F8, 5, 0x200F8, 5}),  // id 0, and an id made twice
      Module() + Words({0x200F8, 0xFFFFFFFF, 0x100F8, 0x2003D, 1}),  // results that are missing
      Module() + Words({0}),
      Module().substr(0, 20),
      Module().substr(0, 24),
      Module().substr(0, 1001),
      big_endian,
      Words(crowded),
      "",
      "int main() {}"};
  std::vector<Entry> entries;
  entries.reserve(contents.size());
  for (const std::string& content : contents) {
    entries.push_back({.name = absl::StrCat(entries.size()), .content = content});
  }
  const std::string bytes = Write(entries);
  Pack pack = NoPack();
  ASSERT_EQ(Open(bytes, pack), FOLDRY_PACK_OK);
  for (const Entry& entry : entries) {
    EXPECT_TRUE(Read(pack, entry.name) == entry.content) << entry.name;
  }
  if (const char* seeds = std::getenv("FOLDRY_SEEDS")) {
    std::ofstream(absl::StrCat(seeds, "/module.spv")) << contents[1];
    std::ofstream(absl::StrCat(seeds, "/small.fpk")) << Write({entries[0], entries.back()});
  }
}

TEST(Pack, StoresEqualContentsOnceAndIgnoresTheOrderOfAdding) {
  std::string noise(1 << 20, '\0');
  std::ranges::generate(noise, std::mt19937());
  std::vector<Entry> entries = {{"b", "s", {{"X", "1"}, {"A", "2"}}, noise, "signature"},
                                {"a/c", "s", {}, Module()},
                                {"a", "t", {}, noise}};
  const std::string bytes = Write(entries);
  EXPECT_LT(bytes.size(), noise.size() + Module().size());
  std::ranges::reverse(entries);
  std::ranges::reverse(entries.back().values);
  EXPECT_TRUE(Write(entries) == bytes);
}

TEST(Pack, FindsAVariantByTheValuesThatTellItApart) {
  const std::string bytes = Write({{"1", "mm", {{"TILE", "16"}, {"T", "f16"}}},
                                   {"2", "mm", {{"TILE", "32"}, {"T", "f16"}}},
                                   {"3", "mm", {{"TILE", "32"}}},
                                   {"4", "mm", {{"TILE", "32"}, {"T", "f32"}}},
                                   {"5", "blur", {{"TILE", "16"}}},
                                   {"6", "twin"},
                                   {"7", "twin"}});
  Pack pack = NoPack();
  ASSERT_EQ(Open(bytes, pack), FOLDRY_PACK_OK);
  const auto find = [&](const char* source, const std::vector<FoldryPackValue>& values) {
    const FoldryPackEntry* entry = nullptr;
    const FoldryPackStatus status =
        foldry_pack_find_variant(pack.get(), source, values.data(), values.size(), &entry);
    return std::string(entry != nullptr ? entry->name : foldry_pack_status_text(status));
  };
  EXPECT_EQ(find("mm", {{"TILE", "32"}, {"T", "f16"}}), "2");
  EXPECT_EQ(find("mm", {{"T", "f16"}, {"TILE", "32"}}), "2");
  EXPECT_EQ(find("mm", {{"TILE", "16"}}), "1");
  EXPECT_EQ(find("mm", {{"TILE", "32"}}), "3");
  EXPECT_EQ(find("blur", {}), "5");
  EXPECT_EQ(find("mm", {{"T", "f16"}}), foldry_pack_status_text(FOLDRY_PACK_AMBIGUOUS));
  EXPECT_EQ(find("twin", {}), foldry_pack_status_text(FOLDRY_PACK_AMBIGUOUS));
  EXPECT_EQ(find("mm", {{"TILE", "64"}}), foldry_pack_status_text(FOLDRY_PACK_NOT_FOUND));
  EXPECT_EQ(find("m", {}), foldry_pack_status_text(FOLDRY_PACK_NOT_FOUND));
}

TEST(Pack, HasSignaturesOnlyWhereGivenAndChecksTheBuffer) {
  const std::string bytes = Write({{"a", "a", {}, Module(), "abc"}, {"b", "b", {}, Module()}});
  Pack pack = NoPack();
  ASSERT_EQ(Open(bytes, pack), FOLDRY_PACK_OK);
  ASSERT_EQ(foldry_pack_count(pack.get()), 2U);
  EXPECT_EQ(foldry_pack_entry(pack.get(), 2), nullptr);
  const FoldryPackEntry* with = foldry_pack_entry(pack.get(), 0);
  const FoldryPackEntry* without = foldry_pack_entry(pack.get(), 1);
  std::string buffer(with->signature_size, '\0');
  EXPECT_EQ(foldry_pack_read_signature(pack.get(), with, buffer.data(), 3), FOLDRY_PACK_OK);
  EXPECT_EQ(buffer, "abc");
  EXPECT_EQ(foldry_pack_read_signature(pack.get(), without, buffer.data(), 3),
            FOLDRY_PACK_NOT_FOUND);
  EXPECT_EQ(foldry_pack_read(pack.get(), with, buffer.data(), 3), FOLDRY_PACK_BUFFER_TOO_SMALL);
}

TEST(Pack, RefusesNamesThatLeaveAFolder) {
  Writer writer;
  for (const char* name : {"", "/a", "..", "../a", "a/../../b", "a/..", "./a", "a//b", "a/"}) {
    EXPECT_FALSE(writer.Add({name}).ok()) << name;
  }
  for (const char* name : {"...", "..a", "a/.b", "a b/c"}) {
    EXPECT_TRUE(writer.Add({name}).ok()) << name;
    EXPECT_FALSE(writer.Add({name}).ok()) << name;
  }
  EXPECT_FALSE(writer.Add({"a", "a", {{"N", std::string(1, '\0')}}}).ok());
}

TEST(Pack, DamageIsAnErrorAndNeverOtherBytes) {
  const std::string whole = Write({{"a", "a", {{"N", "1"}}, Module()}});
  const std::string damaged = foldry_pack_status_text(FOLDRY_PACK_DAMAGED);
  Pack pack = NoPack();
  for (size_t at = 0; at < whole.size(); ++at) {
    EXPECT_NE(Open(whole.substr(0, at), pack), FOLDRY_PACK_OK) << at;
    for (const int bit : {2, static_cast<int>(at % 8)}) {
      std::string bytes = whole;
      bytes[at] = static_cast<char>(bytes[at] ^ (1 << bit));
      if (Open(bytes, pack) != FOLDRY_PACK_OK) continue;
      const std::string read = Read(pack, "a");
      EXPECT_TRUE(read == damaged || read == Module()) << at;
    }
  }
  EXPECT_EQ(Open(whole + "x", pack), FOLDRY_PACK_DAMAGED);
  EXPECT_EQ(Open(Module(), pack), FOLDRY_PACK_NOT_A_PACK);
  EXPECT_EQ(Open(std::string(whole).replace(8, 1, "\2"), pack), FOLDRY_PACK_NEWER_VERSION);
}

TEST(Pack, RefusesASoundBlockOfAnotherPack) {
  const std::string first = Write({{"a", "a", {}, "first"}});
  const std::string other = Write({{"a", "a", {}, "other"}});
  const size_t block = first.rfind("\x28\xB5\x2F\xFD");
  const std::string mixed = first.substr(0, block) + other.substr(other.rfind("\x28\xB5\x2F\xFD"));
  Pack pack = NoPack();
  ASSERT_EQ(Open(mixed, pack), FOLDRY_PACK_OK);
  EXPECT_EQ(Read(pack, "a"), foldry_pack_status_text(FOLDRY_PACK_DAMAGED));
}

TEST(Pack, SaysWhyAFileCannotBeOpened) {
  FoldryPack* pack = nullptr;
  EXPECT_EQ(foldry_pack_open_file("tests/none.fpk", &pack), FOLDRY_PACK_CANNOT_OPEN);
  EXPECT_EQ(errno, ENOENT);
  EXPECT_EQ(foldry_pack_open_file("tests", &pack), FOLDRY_PACK_CANNOT_OPEN);
  EXPECT_EQ(errno, EISDIR);
  EXPECT_EQ(foldry_pack_open_file("README.md", &pack), FOLDRY_PACK_NOT_A_PACK);
}

TEST(Pack, IsReadByManyThreadsAcrossBlocks) {
  constexpr uint32_t kCount = 600;
  const auto content = [](uint32_t number) { return Module() + Words({0x20011, number}); };
  Writer writer;
  for (uint32_t number = 0; number < kCount; ++number) {
    ASSERT_TRUE(writer.Add({absl::StrCat(number), "", {}, content(number)}).ok());
  }
  const std::string bytes = *writer.Finish();
  Pack pack = NoPack();
  ASSERT_EQ(Open(bytes, pack), FOLDRY_PACK_OK);
  std::atomic<uint32_t> right = 0;
  std::vector<std::thread> threads;
  threads.reserve(4);
  for (uint32_t first = 0; first < 4; ++first) {
    threads.emplace_back([&, first] {
      for (uint32_t number = first; number < kCount; number += 4) {
        right += Read(pack, absl::StrCat(number)) == content(number) ? 1 : 0;
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(right, kCount);
}

}  // namespace
}  // namespace foldry::pack
