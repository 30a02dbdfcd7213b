// A file under tests/files: one shader, and cases that each compile it and state what must hold.
// docs/development.md lists the directives.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tests/support/khronos.h"

namespace foldry::test {

inline constexpr char kTestFiles[] = "tests/files";

struct Directive {
  int line = 0;
  std::string name;
  std::string text;

  std::vector<std::string> Words() const;
};

struct Case {
  Directive action;  // COMPILE or INSPECT
  std::vector<Directive> expectations;
};

struct TestFile {
  std::string module;
  Flags validator_flags;
  std::vector<Directive> disguises;
  std::vector<Directive> marks;  // the "=> VALUE" comments at the ends of lines
  std::vector<Case> cases;
};

// Reads the directives, and compiles or assembles the shader.
absl::StatusOr<TestFile> LoadTestFile(const std::string& path);

// Swaps a known opcode, enumerant or name with one that no grammar has. Applied to the input, it
// makes a module from the future; applied to the output, it makes one that tools can check.
std::string SwapDisguises(std::string module, const std::vector<Directive>& disguises);

}  // namespace foldry::test
