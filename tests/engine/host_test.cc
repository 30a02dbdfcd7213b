// The engine in a host that has many threads, little memory or its own floating-point mode.
#include <atomic>
#include <bit>
#include <cfenv>
#include <cstdlib>
#include <latch>
#include <new>
#include <thread>

#ifdef __SSE2__
#include <xmmintrin.h>
#endif

#include "core/signature_wire.h"
#include "tests/engine/handles.h"

namespace foldry::test {
namespace {

// Once this many more have been made, the thread's allocations fail. Negative for no limit.
thread_local int64_t allocations_left = -1;
thread_local int64_t allocations_held = 0;

void* AllocateOrNull(size_t size) {
  if (allocations_left == 0) return nullptr;
  --allocations_left;
  ++allocations_held;
  return std::malloc(size);
}

void Release(void* memory) {
  allocations_held -= memory != nullptr ? 1 : 0;
  std::free(memory);
}

TEST(Host, ThreadsShareAModuleFromItsFirstUse) {
  constexpr int kThreads = 8;
  const std::string bytes = ShaderAt("examples/reduce.comp");
  std::vector<Output> expected;
  for (int i = 0; i < kThreads; ++i) {
    std::vector<std::string> flags = {"--spec", "0=" + std::to_string(2 << i)};
    if (i % 2 != 0) flags.emplace_back("-O");
    expected.push_back(AsTheService(bytes, flags));
  }
  const std::string inspected = Inspect(bytes, IgnorePass).value();
  for (int round = 0; round < 20; ++round) {
    const ModuleHandle module = ReadModule(bytes);
    std::latch start(kThreads);
    const auto work = [&](int first) {
      start.arrive_and_wait();
      for (int step = 0; step < kThreads; ++step) {
        const int i = (first + step) % kThreads;
        const Constants constants({2U << i});
        const VariantHandle variant =
            MakeVariant(module, {.specialization = &constants.info,
                                 .level = i % 2 != 0 ? FOLDRY_OPTIMIZE_SPEED : FOLDRY_FOLD_ONLY,
                                 .with_signature = true});
        ASSERT_EQ(CodeOf(variant), expected[i].artifact);
        const FoldrySignature* signature = foldry_variant_signature(variant.get());
        ASSERT_EQ(SerializeSignature(*signature), expected[i].signature);
        ASSERT_EQ(foldry_module_signature(module.get(), &signature, nullptr), FOLDRY_OK);
        ASSERT_EQ(SerializeSignature(*signature), inspected);
      }
    };
    std::vector<std::jthread> threads;
    threads.reserve(kThreads);
    for (int i = 0; i < kThreads; ++i) threads.emplace_back(work, i);
  }
}

// Reads, inspects and compiles with only so many allocations. Then it makes sure that the module
// still works. Returns whether they were enough.
bool RunsWithin(int64_t allocations, const std::string& bytes, const FoldryOptions& options,
                const std::string& expected) {
  FoldryModule* module = nullptr;
  FoldryVariant* variant = nullptr;
  const FoldrySignature* signature = nullptr;
  FoldryError error;
  allocations_left = allocations;
  FoldryStatus status = foldry_module_create(bytes.data(), bytes.size(), &module, &error);
  if (status == FOLDRY_OK) status = foldry_variant_create(module, &options, &variant, &error);
  if (status == FOLDRY_OK) status = foldry_module_signature(module, &signature, &error);
  allocations_left = -1;
  if (variant != nullptr) {
    EXPECT_EQ(CodeOf({variant, foldry_variant_destroy}), expected);
  }
  if (module != nullptr) {
    EXPECT_EQ(CodeOf(MakeVariant({module, foldry_module_destroy}, options)), expected);
  }
  if (status == FOLDRY_OK) return true;
  EXPECT_EQ(status, FOLDRY_OUT_OF_MEMORY) << error.message;
  return status != FOLDRY_OUT_OF_MEMORY;
}

TEST(Host, AnyAllocationMayFail) {
  for (const char* path :
       {"examples/reduce.comp", "tests/files/inline/early_returns.comp",
        "tests/files/unroll/jumps.comp", "tests/files/simplify/composites.comp"}) {
    const std::string bytes = ShaderAt(path);
    for (const FoldryLevel level : {FOLDRY_FOLD_ONLY, FOLDRY_OPTIMIZE_SPEED}) {
      const FoldryOptions options{.level = level, .with_signature = true};
      const std::string expected = CodeOf(MakeVariant(ReadModule(bytes), options));
      const int64_t held = allocations_held;
      int64_t allocations = 0;
      while (!RunsWithin(allocations, bytes, options, expected)) {
        ASSERT_EQ(allocations_held, held) << path << " leaks at allocation " << allocations;
        ++allocations;
      }
      EXPECT_GT(allocations, 10);
    }
  }
}

void FlushDenormals() {
#if defined(__SSE2__)
  _mm_setcsr(_mm_getcsr() | 0x8040);  // flush to zero, and denormals are zero
#elif defined(__aarch64__)
  uint64_t control = 0;
  asm volatile("mrs %0, fpcr" : "=r"(control));
  asm volatile("msr fpcr, %0" : : "r"(control | 1 << 24));
#endif
}

// Its bits tell the rounding mode, and whether denormals are flushed.
uint64_t ProbeMode() {
  volatile float tiny = 1e-38F;
  volatile float three = 3;
  return uint64_t{std::bit_cast<uint32_t>(tiny / three)} << 32 |
         (std::bit_cast<uint32_t>(1 / three) + 4 * std::bit_cast<uint32_t>(-1 / three));
}

TEST(Host, ItsFloatingPointModeChangesNoByteAndIsKept) {
  const std::string bytes = CompileGlsl(R"(#version 460
    #extension GL_EXT_spirv_intrinsics : require
    spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [4464], 4459, 32);
    layout(constant_id = 0) const float A = 1.1;
    layout(constant_id = 1) const float TINY = 1e-38;
    layout(binding = 0) buffer O { float o[]; };
    void main() {
      o[0] = A * 1.3; o[1] = A * -1.3; o[2] = A + 1e-9; o[3] = A - 1e-9;
      o[4] = TINY * 0.25; o[5] = TINY + TINY;
    })")
                                .value();
  const std::string expected = AsTheService(bytes, {}).artifact;
  const std::pair<int, bool> modes[] = {
      {FE_UPWARD, false}, {FE_DOWNWARD, false}, {FE_TOWARDZERO, false}, {FE_TONEAREST, true}};
  for (const auto& [rounding, flushes] : modes) {
    std::fesetround(rounding);
    if (flushes) FlushDenormals();
    // Otherwise this test would prove nothing.
    EXPECT_NE(AsTheService(bytes, {}).artifact, expected) << rounding;
    const uint64_t mode = ProbeMode();
    std::feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(FE_INEXACT | FE_UNDERFLOW);
    const VariantHandle variant = MakeVariant(ReadModule(bytes), {});
    const int raised = std::fetestexcept(FE_ALL_EXCEPT);
    fedisableexcept(FE_ALL_EXCEPT);
    EXPECT_EQ(raised, 0);
    EXPECT_EQ(ProbeMode(), mode);
    std::fesetenv(FE_DFL_ENV);
    EXPECT_EQ(CodeOf(variant), expected) << rounding;
  }
}

}  // namespace
}  // namespace foldry::test

void* operator new(size_t size) {
  void* const memory = foldry::test::AllocateOrNull(size);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}
void* operator new(size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return foldry::test::AllocateOrNull(size);
}
void* operator new[](size_t size) { return operator new(size); }
void operator delete(void* memory) noexcept { foldry::test::Release(memory); }
void operator delete(void* memory, size_t /*size*/) noexcept { foldry::test::Release(memory); }
void operator delete[](void* memory) noexcept { foldry::test::Release(memory); }
void operator delete[](void* memory, size_t /*size*/) noexcept { foldry::test::Release(memory); }
