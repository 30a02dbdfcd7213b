// compile_tool [OPTION]... <INPUT >OUTPUT: the compiler without the service around it, for the
// builds that have no service and for a debugger.
#include <iostream>
#include <sstream>

#include "core/base/status.h"
#include "core/compile.h"
#include "tests/spirv/options.h"

namespace foldry::test {
namespace {

absl::Status CompileStandardInput(const std::vector<std::string>& arguments) {
  std::ostringstream input;
  input << std::cin.rdbuf();
  FOLDRY_ASSIGN_OR_RETURN(const v1::Options options, ParseOptions(arguments));
  FOLDRY_ASSIGN_OR_RETURN(const auto source, Source::Read(input.str(), IgnorePass));
  FOLDRY_ASSIGN_OR_RETURN(const Output output, source->Compile(options, IgnorePass));
  for (const v1::Diagnostic& note : output.diagnostics) std::cerr << note.message() << '\n';
  std::cout << output.artifact;
  return absl::OkStatus();
}

}  // namespace
}  // namespace foldry::test

int main(int argc, char** argv) {
  std::ios::sync_with_stdio(false);
  const absl::Status status = foldry::test::CompileStandardInput({argv + 1, argv + argc});
  if (!status.ok()) std::cerr << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
