// A module and a signature as lines of text that test files match, free of value numbers.
#pragma once

#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "foldry/v1/signature.pb.h"

namespace foldry::test {

using Lines = std::vector<std::string>;

// Whether the whole line matches. Only "*" is special, and stands for any text.
bool MatchesLine(absl::string_view pattern, const std::string& line);

// What each OpStore to a storage buffer or a stage's output writes, in the listing's order: a
// constant such as "5", "true" or "(1,2)", or "?" for anything else.
Lines StoredValues(const Lines& disassembly);

Lines SignatureLines(const v1::Signature& signature);

}  // namespace foldry::test
