#pragma once

#include "core/base/index.h"
#include "core/base/status.h"

namespace foldry::spirv {

// An index is written as its number.
template <typename Piece>
const Piece& AsPiece(const Piece& piece) {
  return piece;
}
template <typename Tag>
uint32_t AsPiece(Index<Tag> index) {
  return index;
}

// The error for a module that breaks SPIR-V's rules.
template <typename... Pieces>
[[gnu::cold, gnu::noinline]] absl::Status Malformed(const Pieces&... pieces) {
  return Invalid("invalid SPIR-V: ", AsPiece(pieces)...,
                 "; build it again, or check it with spirv-val");
}

// The error for a module that may be valid, but that we cannot compile.
template <typename... Pieces>
[[gnu::cold, gnu::noinline]] absl::Status Unsupported(const Pieces&... pieces) {
  return Invalid(pieces..., " is not supported; use this module as it is");
}

}  // namespace foldry::spirv
