// Times the compiler in process, by the thread's CPU time, and prints one JSON object.
//   engine_bench corpus MODULE... -- SPIRV_OPT_FLAG...   beside SPIRV-Tools' optimiser
//   engine_bench one MODULE                              the time and the peak heap of one job
//   engine_bench serialising MODULE...                   a signature's wire form, beside protobuf
#include <malloc.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/compile.h"
#include "core/signature_wire.h"
#include "core/spirv/optimiser/compiler.h"
#include "service/worker/heap.h"
#include "spirv-tools/optimizer.hpp"
#include "tests/bench/contents.h"
#include "tests/bench/timing.h"
#include "tests/spirv/options.h"
#include "tests/support/vulkan.h"

namespace foldry::test {
namespace {

constexpr int kRounds = 3;
constexpr size_t kModulesPerTurn = 100;
constexpr int kVariantsPerModule = 4;

struct {
  bool counting = false;
  int64_t now = 0;
  int64_t peak = 0;
} heap;

// Instructions from the first OpFunction on, OpLine and OpNoLine aside.
size_t BodySize(const std::vector<uint32_t>& words) {
  size_t count = 0;
  for (size_t at = 5; at < words.size(); at += words[at] >> 16) {
    const uint32_t opcode = words[at] & 0xFFFF;
    if (count > 0 ? opcode != 8 && opcode != 317 : opcode == 54) ++count;
  }
  return count;
}

std::string CompileCold(const std::string& module) {
  return Source::Read(module, IgnorePass).value()->Compile({}, IgnorePass).value().artifact;
}

std::vector<uint32_t> RunPeer(const std::vector<uint32_t>& module,
                              const std::vector<std::string>& flags) {
  spvtools::Optimizer optimizer(SPV_ENV_UNIVERSAL_1_6);
  optimizer.SetMessageConsumer([](auto, const char*, const auto&, const char*) {});
  spvtools::OptimizerOptions options;
  options.set_run_validator(false);
  std::vector<uint32_t> output;
  if (!optimizer.RegisterPassesFromFlags(flags) ||
      !optimizer.Run(module.data(), module.size(), &output, options)) {
    output.clear();
  }
  return output;
}

// Each variant gives one constant another value: a number is doubled, or 0 made 1.
std::vector<v1::Options> VariantsOf(const std::string& module) {
  const std::unique_ptr<Source> source = Source::Read(module, IgnorePass).value();
  v1::Signature signature;
  signature.ParseFromString(Inspect(module, IgnorePass).value());
  std::vector<v1::Options> variants;
  for (const v1::SpecConstant& constant : signature.spec_constants()) {
    const std::string& old = constant.default_value();
    v1::Options options;
    (*options.mutable_spec())[absl::StrCat(constant.id())] =
        constant.type() == "bool" ? (old == "true" ? "false" : "true")
                                  : absl::StrCat(std::max(2 * std::stoll(old), 1LL));
    if (source->Compile(options, IgnorePass).ok()) variants.push_back(options);
    if (variants.size() == kVariantsPerModule) break;
  }
  return variants;
}

// The mean time of a module's variants, once it has been read and compiled at its defaults.
double FurtherVariantSeconds(const std::string& module, const std::vector<v1::Options>& variants) {
  const std::unique_ptr<Source> source = Source::Read(module, IgnorePass).value();
  source->Compile({}, IgnorePass).IgnoreError();
  return SecondsOf([&] {
           for (const v1::Options& options : variants) source->Compile(options, IgnorePass).value();
         }) /
         static_cast<double>(variants.size());
}

struct Totals {
  size_t modules = 0, varied = 0;
  size_t before = 0, after = 0, peer_after = 0;
  double cold = 0, peer_cold = 0;
  double variant = 0, peer_variant = 0;
};

void MeasureTurn(absl::Span<const std::string> paths, const std::vector<std::string>& flags,
                 Totals& totals) {
  std::vector<std::string> modules;
  std::vector<std::pair<std::string, std::vector<v1::Options>>> varied;
  for (const std::string& path : paths) {
    const std::string module = Contents(path);
    const std::vector<uint32_t> words = FromBytes<uint32_t>(module);
    std::vector<uint32_t> optimised;
    const double seconds = SecondsOf([&] { optimised = RunPeer(words, flags); });
    if (optimised.empty()) continue;  // An older SPIRV-Tools refuses some, so neither is timed.
    modules.push_back(module);
    totals.peer_cold += seconds;
    totals.before += BodySize(words);
    totals.peer_after += BodySize(optimised);
    totals.after += BodySize(FromBytes<uint32_t>(CompileCold(module)));

    std::vector<v1::Options> variants = VariantsOf(module);
    if (variants.empty()) continue;
    const auto& spec = *variants.front().spec().begin();
    std::vector<std::string> with_value = flags;
    with_value.insert(
        with_value.begin(),
        absl::StrCat("--set-spec-const-default-value=", spec.first, ":", spec.second));
    const double variant_seconds = SecondsOf([&] { optimised = RunPeer(words, with_value); });
    if (optimised.empty()) continue;
    totals.peer_variant += variant_seconds;
    varied.emplace_back(module, std::move(variants));
  }
  totals.modules += modules.size();
  totals.varied += varied.size();
  totals.cold += MedianOf(kRounds, [&] {
    return SecondsOf([&] { std::for_each(modules.begin(), modules.end(), CompileCold); });
  });
  totals.variant += MedianOf(kRounds, [&] {
    double sum = 0;
    for (const auto& [module, variants] : varied) sum += FurtherVariantSeconds(module, variants);
    return sum;
  });
}

// Taking turns gives both compilers the same machine, whose speed may drift.
void MeasureCorpus(const std::vector<std::string>& paths, const std::vector<std::string>& flags) {
  Totals sum;
  for (size_t first = 0; first < paths.size(); first += kModulesPerTurn) {
    MeasureTurn(absl::MakeSpan(paths).subspan(first, kModulesPerTurn), flags, sum);
  }
  std::printf(R"({"modules": %zu, "cold": %g, "peer_cold": %g, "varied": %zu, "variant": %g, )"
              R"("peer_variant": %g, "before": %zu, "after": %zu, "peer_after": %zu})",
              sum.modules, sum.cold, sum.peer_cold, sum.varied, sum.variant, sum.peer_variant,
              sum.before, sum.after, sum.peer_after);
}

// Copying a parsed message is the least that building one could cost protobuf.
void MeasureSerialising(absl::Span<const std::string> paths) {
  double ours = 0;
  double peer = 0;
  double cold = 0;
  for (const std::string& path : paths) {
    const std::string module = Contents(path);
    const spirv::Signature signature = spirv::Compiler::Read(module).value()->Inspect().value();
    v1::Signature message;
    message.ParseFromString(SerializeSignature(signature.contents));
    const auto median = [](auto work) {
      return MedianOf(kRounds, [&] { return SecondsOf(work); });
    };
    const double timer = median([] {});
    ours += median([&] { SerializeSignature(signature.contents); }) - timer;
    peer += median([&] {
              google::protobuf::Arena arena;
              auto* copy = message.New(&arena);
              copy->CopyFrom(message);
              copy->SerializeAsString();
            }) -
            timer;
    cold += median([&] { CompileCold(module); }) - timer;
  }
  std::printf(R"({"modules": %zu, "ours": %g, "peer": %g, "cold": %g})", paths.size(), ours, peer,
              cold);
}

void MeasureOne(const std::string& path, v1::Optimize level) {
  const std::string module = Contents(path);
  v1::Options options;
  options.set_optimize(level);
  const auto compile = [&] {
    Source::Read(module, IgnorePass).value()->Compile(options, IgnorePass).value();
  };
  heap.counting = true;
  const double once = SecondsOf(compile);
  heap.counting = false;
  const double seconds = MedianOf(once < 0.01 ? 51 : 5, [&] {
    // Or only the large modules would pay for new pages, since the heap keeps what small ones need.
    malloc_trim(0);
    return SecondsOf(compile);
  });
  std::printf(R"({"seconds": %g, "heap": %lld, "instructions": %zu})", seconds,
              static_cast<long long>(heap.peak), BodySize(FromBytes<uint32_t>(module)));
}

}  // namespace
}  // namespace foldry::test

[[gnu::noinline]] void* operator new(size_t size) {
  using foldry::test::heap;
  void* memory = std::malloc(size);
  if (memory == nullptr) std::abort();
  if (heap.counting) {
    heap.now += static_cast<int64_t>(malloc_usable_size(memory));
    heap.peak = std::max(heap.peak, heap.now);
  }
  return memory;
}

[[gnu::noinline]] void operator delete(void* memory) noexcept {
  using foldry::test::heap;
  if (heap.counting) heap.now -= static_cast<int64_t>(malloc_usable_size(memory));
  std::free(memory);
}

void operator delete(void* memory, size_t /*size*/) noexcept { operator delete(memory); }

int main(int argc, char** argv) {
  // For both compilers.
  foldry::worker::KeepHeapForReuse();
  const std::vector<std::string> words(argv + 1, argv + argc);
  const auto divider = std::find(words.begin(), words.end(), "--");
  if (words.size() == 2 && words[0] == "one") {
    foldry::test::MeasureOne(words[1], foldry::v1::OPTIMIZE_UNSPECIFIED);
  } else if (words.size() == 2 && words[0] == "optimised") {
    foldry::test::MeasureOne(words[1], foldry::v1::OPTIMIZE_SPEED);
  } else if (words.size() > 1 && words[0] == "serialising") {
    foldry::test::MeasureSerialising(absl::MakeSpan(words).subspan(1));
  } else if (divider != words.end() && words[0] == "corpus") {
    foldry::test::MeasureCorpus({words.begin() + 1, divider}, {divider + 1, words.end()});
  } else {
    std::fputs("./dev bench runs this program\n", stderr);
    return 2;
  }
}
