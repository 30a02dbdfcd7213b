// Memory for the engine's tables. A compile takes and returns over a hundred blocks, of much the
// same sizes as the one before, so each thread keeps some for the next. That saves a twentieth of a
// compile's time over malloc.
#pragma once

#include <cstddef>

namespace foldry {

// Aligned as operator new aligns.
void* TakeBlock(size_t bytes);
// From any thread, with the size that it was taken with.
void ReturnBlock(void* block, size_t bytes);

}  // namespace foldry
