// Fuzzes the SPIR-V reader and the whole pipeline. The header's generator word, which means nothing
// to the compiler, seeds the options.
#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <random>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "core/compile.h"
#include "tests/spirv/options.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace foldry::test {
namespace {

constexpr size_t kHeaderWords = 5;
constexpr size_t kGeneratorWord = 2;

using Words = std::vector<uint32_t>;

v1::Options ChooseOptions(const v1::Signature& signature, std::minstd_rand& random) {
  const auto one_in = [&](uint32_t n) { return random() % n == 0; };
  const auto value = [&] { return one_in(4) ? 0 - uint64_t{random() % 3} : random() % 9; };
  v1::Options options;
  for (const v1::SpecConstant& constant : signature.spec_constants()) {
    if (one_in(2)) (*options.mutable_spec_bits())[constant.id()] = value();
    if (one_in(4)) options.add_keep_spec(absl::StrCat(constant.id()));
  }
  for (const auto* blocks : {&signature.push_constants(), &signature.resources()}) {
    for (const v1::Resource& block : *blocks) {
      if (block.kind() == v1::RESOURCE_KIND_STORAGE_BUFFER && !one_in(32)) continue;
      for (const v1::Field& field : block.fields()) {
        const std::string path = absl::StrReplaceAll(field.path(), {{"[]", "[1]"}});
        if (one_in(2)) (*options.mutable_bind())[path] = absl::StrCat(random() % 4);
      }
    }
  }
  if (one_in(4) && !signature.entry_points().empty()) {
    options.set_entry(signature.entry_points().rbegin()->name());
  }
  if (one_in(2)) options.set_max_workgroups(value());
  options.set_strip_debug(one_in(4));
  options.set_keep_bindings(one_in(4));
  return options;
}

void CompileVariants(absl::string_view module) {
  const auto source = Source::Read(module, IgnorePass);
  if (!source.ok()) return;
  v1::Signature signature;
  // A signature that does not parse, as with a name that is not UTF-8, would fail every client.
  if (!signature.ParseFromString(Inspect(module, IgnorePass).value_or(""))) std::abort();
  uint32_t seed = 0;
  std::memcpy(&seed, module.data() + sizeof seed * kGeneratorWord, sizeof seed);
  std::minstd_rand random(seed);
  const v1::Options options = ChooseOptions(signature, random);

  const auto first = (*source)->Compile(options, IgnorePass);
  (*source)->Compile({}, IgnorePass).IgnoreError();
  const auto again = (*source)->Compile(options, IgnorePass);
  if (first.status() != again.status()) std::abort();
  if (!first.ok()) return;
  // One variant may leave no trace in the next.
  if (first->artifact != again->artifact || first->signature != again->signature) std::abort();
  if (!signature.ParseFromString(first->signature)) std::abort();
}

// Changes whole operands and instructions, since a changed byte seldom gets past the reader.
void MutateInstructions(std::vector<Words>& instructions, uint32_t bound,
                        std::minstd_rand& random) {
  const auto any = [&](auto& list) { return list.begin() + random() % list.size(); };
  const auto target = any(instructions);
  const Words other = *any(instructions);
  uint32_t& operand = *any(*target);
  const bool is_opcode = &operand == target->data();
  switch (random() % 10) {
    case 0:
      instructions.erase(target);
      break;
    case 1:
      std::iter_swap(target, any(instructions));
      break;
    case 2:
      instructions.insert(target, other);
      break;
    case 3:
      target->front() = random() % 2 == 0 ? other.front() : random() % 420;
      break;
    case 4:
      target->resize(std::max<size_t>(3, target->size() + random() % 5) - 2, *any(other));
      break;
    case 5:
      if (!is_opcode) operand = random() % 2 == 0 ? random() % 70 : 0 - (1U << random() % 32);
      break;
    case 6:
      if (!is_opcode) operand += random() % 7 - 3;
      break;
    default:
      if (!is_opcode) operand = random() % 2 == 0 ? *any(other) : random() % std::max(bound, 1U);
  }
}

}  // namespace
}  // namespace foldry::test

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const absl::string_view bytes(reinterpret_cast<const char*>(data), size);
  if (foldry::IsSpirv(bytes)) foldry::test::CompileVariants(bytes);
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned int seed) {
  using foldry::test::kHeaderWords;
  std::minstd_rand random(seed);
  foldry::test::Words words(size / 4);
  if (words.size() <= kHeaderWords || random() % 8 == 0) {
    return LLVMFuzzerMutate(data, size, max_size);
  }
  std::memcpy(words.data(), data, words.size() * 4);
  std::vector<foldry::test::Words> instructions;
  for (size_t at = kHeaderWords; at < words.size(); at += instructions.back().size()) {
    const size_t count = std::clamp<size_t>(words[at] >> 16, 1, words.size() - at);
    instructions.emplace_back(words.begin() + at, words.begin() + at + count);
  }
  foldry::test::MutateInstructions(instructions, words[3], random);

  words.resize(kHeaderWords);
  if (random() % 4 == 0) words[foldry::test::kGeneratorWord] = random();
  for (foldry::test::Words& instruction : instructions) {
    instruction[0] = (instruction[0] & 0xFFFF) | instruction.size() << 16;
    words.insert(words.end(), instruction.begin(), instruction.end());
  }
  size = std::min(words.size() * 4, max_size);
  std::memcpy(data, words.data(), size);
  return size;
}
