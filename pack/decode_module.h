#pragma once

#include <foldry/pack.h>
#include <stdint.h>

// Undoes EncodeModule. The result must have exactly `size` bytes.
FoldryPackStatus FpkDecodeModule(const uint8_t* coded, size_t coded_size, uint8_t* module,
                                 size_t size);
