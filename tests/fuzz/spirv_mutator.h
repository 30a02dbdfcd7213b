// Changes whole operands and instructions, since a changed byte seldom gets past the reader.
#pragma once

#include <cstddef>
#include <cstdint>
#include <random>
#include <vector>

namespace foldry::test {

// It means nothing to the compiler, so the fuzzer takes it as the seed of the options.
inline constexpr size_t kGeneratorWord = 2;

// `words` must be more than a header. Half of the changes are meant to leave a valid module valid.
void MutateModule(std::vector<uint32_t>& words, std::minstd_rand& random);

}  // namespace foldry::test
