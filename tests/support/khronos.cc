#include "tests/support/khronos.h"

#include <unistd.h>

#include "tests/support/process.h"

namespace foldry::test {
namespace {

// The caller's flags come between ours, so that they override the first and precede the input.
absl::StatusOr<std::string> RunKhronos(Flags command, const Flags& flags, const Flags& last,
                                       absl::string_view input) {
  const std::string installed = FOLDRY_KHRONOS "/bin/" + command[0];
  if (access(installed.c_str(), X_OK) == 0) command[0] = installed;
  command.insert(command.end(), flags.begin(), flags.end());
  command.insert(command.end(), last.begin(), last.end());
  return RunProgram(command, input);
}

}  // namespace

absl::StatusOr<std::string> Assemble(absl::string_view text, const Flags& flags) {
  return RunKhronos({"spirv-as"}, flags, {"-o", "-", "-"}, text);
}

absl::StatusOr<std::string> Disassemble(absl::string_view module, const Flags& flags) {
  return RunKhronos({"spirv-dis", "--no-indent", "--no-color"}, flags, {"-"}, module);
}

absl::Status Validate(absl::string_view module, const Flags& flags) {
  return RunKhronos({"spirv-val"}, flags, {"-"}, module).status();
}

absl::StatusOr<std::string> CompileGlsl(absl::string_view text, const Flags& flags) {
  return RunKhronos({"glslc", "-fshader-stage=compute", "--target-env=vulkan1.2"}, flags,
                    {"-o", "-", "-"}, text);
}

absl::StatusOr<std::string> Optimize(absl::string_view module, const Flags& flags) {
  return RunKhronos({"spirv-opt"}, flags, {"-o", "-", "-"}, module);
}

}  // namespace foldry::test
