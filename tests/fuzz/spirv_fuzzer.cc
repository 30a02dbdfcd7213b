// Fuzzes the SPIR-V reader and the whole pipeline. No input may crash it, and a valid input must
// give a result that is valid under the same environment and has the signature that came with it,
// or an error that does not call it invalid.
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <random>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "core/compile.h"
#include "core/spirv/header.h"
#include "tests/fuzz/spirv_mutator.h"
#include "tests/fuzz/spirv_validator.h"
#include "tests/spirv/options.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace foldry::test {
namespace {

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
        const std::string path =
            absl::StrReplaceAll(field.path(), {{"[]", one_in(2) ? "[1]" : "[0]"}});
        const int number = static_cast<int>(one_in(8) ? random() % 300 : random() % 4);
        const bool negate = field.type()[0] != 'u' && one_in(4);
        if (one_in(2)) (*options.mutable_bind())[path] = absl::StrCat(negate ? -number : number);
      }
    }
  }
  if (one_in(4) && !signature.entry_points().empty()) {
    options.set_entry(signature.entry_points().rbegin()->name());
  }
  if (one_in(2)) options.set_max_workgroups(value());
  options.set_strip_debug(one_in(4));
  options.set_keep_bindings(one_in(4));
  if (!one_in(3)) options.set_optimize(one_in(4) ? v1::OPTIMIZE_SIZE : v1::OPTIMIZE_SPEED);
  // So that the verifier runs after every pass.
  options.set_validate(true);
  return options;
}

// How much of a run the oracle saw, which is printed when the run ends.
struct Tally {
  size_t valid_inputs = 0;
  size_t valid_results = 0;
  size_t unjudged_results = 0;

  ~Tally() {
    std::fprintf(stderr, "%zu valid inputs gave %zu valid results, and %zu without a verdict\n",
                 valid_inputs, valid_results, unjudged_results);
  }
} tally;

// libFuzzer keeps the inputs that reach new code, and most of those are invalid. These are not: the
// first ones, which are the seeds, and the latest.
std::vector<std::vector<uint32_t>> valid_modules;

void RememberValid(absl::string_view module) {
  constexpr size_t kFirst = 256;
  constexpr size_t kLatest = 1024;
  std::vector<uint32_t>& words = valid_modules.size() < kFirst + kLatest
                                     ? valid_modules.emplace_back()
                                     : valid_modules[kFirst + tally.valid_inputs % kLatest];
  words.resize(module.size() / 4);
  std::memcpy(words.data(), module.data(), module.size());
}

// Holds one input's results against the validator's verdict on that input.
class Oracle {
 public:
  explicit Oracle(absl::string_view module) : environment_(StrictestEnvironment(module)) {
    if (!environment_) return;
    ++tally.valid_inputs;
    RememberValid(module);
  }

  void CheckRefusal(const absl::Status& status, const v1::Options& options) const {
    if (absl::IsInternal(status)) Fail({"no environment"}, std::string(status.message()), options);
    if (environment_ && absl::StrContains(status.message(), "invalid SPIR-V"))
      Fail(*environment_, std::string(status.message()), options);
  }

  void CheckResult(const absl::StatusOr<Output>& output, const v1::Options& options) const {
    if (!output.ok()) return CheckRefusal(output.status(), options);
    if (!environment_) return;
    const std::optional<std::string> violation = FirstViolation(output->artifact, *environment_);
    if (violation && !violation->empty()) Fail(*environment_, *violation, options);
    // Without names in the artifact, only the result's own signature can still give them.
    if (!options.strip_debug() &&
        Inspect(output->artifact, IgnorePass).value_or("") != output->signature) {
      Fail(*environment_, "the result's signature is not that of its artifact", options);
    }
    ++(violation ? tally.valid_results : tally.unjudged_results);
  }

 private:
  [[noreturn]] static void Fail(const Environment& environment, const std::string& fault,
                                const v1::Options& options) {
    std::fprintf(stderr, "The input is valid under %s%s. With the options {%s}:\n%s\n",
                 environment.name, environment.scalar_layout ? " --scalar-block-layout" : "",
                 options.ShortDebugString().c_str(), fault.c_str());
    std::abort();
  }

  std::optional<Environment> environment_;
};

void CompileVariants(absl::string_view module) {
  const auto source = Source::Read(module, IgnorePass);
  const Oracle oracle(module);
  if (!source.ok()) return oracle.CheckRefusal(source.status(), {});
  v1::Signature signature;
  // A signature that does not parse, as with a name that is not UTF-8, would fail every client.
  if (!signature.ParseFromString(Inspect(module, IgnorePass).value_or(""))) std::abort();
  uint32_t seed = 0;
  std::memcpy(&seed, module.data() + sizeof seed * kGeneratorWord, sizeof seed);
  std::minstd_rand random(seed);
  const v1::Options options = ChooseOptions(signature, random);

  const auto first = (*source)->Compile(options, IgnorePass);
  oracle.CheckResult(first, options);
  oracle.CheckResult((*source)->Compile({}, IgnorePass), {});
  const auto again = (*source)->Compile(options, IgnorePass);
  if (first.status() != again.status()) std::abort();
  if (!first.ok()) return;
  // One variant may leave no trace in the next.
  if (first->artifact != again->artifact || first->signature != again->signature) std::abort();
  if (!signature.ParseFromString(first->signature)) std::abort();
}

// Most changes spoil a module, and the oracle says nothing of those. So half of the time, this
// starts from a valid module instead of `words`, and tries a few changes for one that keeps it
// valid.
void Mutate(std::vector<uint32_t>& words, std::minstd_rand& random) {
  if (valid_modules.empty() || random() % 2 == 0) return MutateModule(words, random);
  const std::vector<uint32_t>& original = valid_modules[random() % valid_modules.size()];
  for (int tries = 0; tries < 8; ++tries) {
    words = original;
    MutateModule(words, random);
    if (IsValid({reinterpret_cast<const char*>(words.data()), words.size() * 4})) return;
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
  std::minstd_rand random(seed);
  std::vector<uint32_t> words(size / 4);
  if (words.size() <= foldry::spirv::kHeaderWords || random() % 8 == 0) {
    return LLVMFuzzerMutate(data, size, max_size);
  }
  std::memcpy(words.data(), data, words.size() * 4);
  foldry::test::Mutate(words, random);
  size = std::min(words.size() * 4, max_size);
  std::memcpy(data, words.data(), size);
  return size;
}
