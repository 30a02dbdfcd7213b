// Answers validation requests on standard input, for spirv_fuzzer. It is a program of its own since
// the validator crashes, or runs for minutes, on some inputs, and is far slower under ASan.
#include <sys/resource.h>
#include <unistd.h>

#include <cstdio>
#include <map>
#include <string>
#include <vector>

#include "core/spirv/header.h"
#include "spirv-tools/libspirv.h"
#include "tests/fuzz/validator_request.h"

namespace foldry::test {
namespace {

constexpr unsigned kMostSeconds = 1;
constexpr rlim_t kMostBytes = 1 << 30;

// A loop's header must dominate its continue target, but the validator checks that only for a loop
// with a back edge. The module must be valid otherwise.
bool ContinuesAtEntry(const std::vector<uint32_t>& words) {
  uint32_t entry = 0;
  for (size_t at = spirv::kHeaderWords; at < words.size(); at += words[at] >> 16) {
    const auto op = static_cast<spv::Op>(words[at] & 0xFFFF);
    if (op == spv::Op::OpFunction) entry = 0;
    if (op == spv::Op::OpLabel && entry == 0) entry = words[at + 1];
    if (op == spv::Op::OpLoopMerge && words[at + 2] == entry) return true;
  }
  return false;
}

std::string FirstViolation(spv_context context, const std::vector<uint32_t>& words, bool scalar) {
  spv_const_binary_t binary = {words.data(), words.size()};
  spv_validator_options options = spvValidatorOptionsCreate();
  spvValidatorOptionsSetScalarBlockLayout(options, scalar);
  spvValidatorOptionsSetFriendlyNames(options, false);
  spv_diagnostic diagnostic = nullptr;
  std::string violation;
  if (spvValidateWithOptions(context, options, &binary, &diagnostic) != SPV_SUCCESS)
    violation = std::string("spirv-val: ") + (diagnostic != nullptr ? diagnostic->error : "");
  spvDiagnosticDestroy(diagnostic);
  spvValidatorOptionsDestroy(options);
  if (violation.empty() && words[0] == spv::MagicNumber && ContinuesAtEntry(words))
    return "a continue target is its function's first block";
  return violation;
}

int Serve() {
  const rlimit memory = {kMostBytes, kMostBytes};
  const rlimit no_core = {0, 0};
  setrlimit(RLIMIT_AS, &memory);
  setrlimit(RLIMIT_CORE, &no_core);
  std::map<spv_target_env, spv_context> contexts;
  for (ValidatorRequest request; std::fread(&request, sizeof request, 1, stdin) == 1;) {
    std::vector<uint32_t> words(request.word_count);
    if (std::fread(words.data(), 4, words.size(), stdin) != words.size()) return 1;
    spv_context& context = contexts[request.target];
    if (context == nullptr) context = spvContextCreate(request.target);
    alarm(kMostSeconds);
    const std::string violation = FirstViolation(context, words, request.scalar_layout != 0);
    alarm(0);
    const uint32_t size = violation.size();
    std::fwrite(&size, sizeof size, 1, stdout);
    std::fwrite(violation.data(), 1, size, stdout);
    std::fflush(stdout);
  }
  return 0;
}

}  // namespace
}  // namespace foldry::test

int main() { return foldry::test::Serve(); }
