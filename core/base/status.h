// Errors that a user can cause travel as absl::Status.
#pragma once

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

namespace foldry {

// An INVALID_ARGUMENT status whose message is the pieces joined.
template <typename... Pieces>
absl::Status Invalid(const Pieces&... pieces) {
  return absl::InvalidArgumentError(absl::StrCat(pieces...));
}

}  // namespace foldry

#define FOLDRY_RETURN_IF_ERROR(expression)                                \
  do {                                                                    \
    if (absl::Status foldry_status = (expression); !foldry_status.ok()) { \
      return foldry_status;                                               \
    }                                                                     \
  } while (false)

#define FOLDRY_JOIN_TOKENS(a, b) a##b
#define FOLDRY_JOIN(a, b) FOLDRY_JOIN_TOKENS(a, b)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define FOLDRY_ASSIGN_OR_RETURN(target, expression)          \
  auto FOLDRY_JOIN(foldry_result_, __LINE__) = (expression); \
  if (!FOLDRY_JOIN(foldry_result_, __LINE__).ok()) {         \
    return FOLDRY_JOIN(foldry_result_, __LINE__).status();   \
  }                                                          \
  target = *std::move(FOLDRY_JOIN(foldry_result_, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)
