// Runs compiled graphs as a user would: from the artifact and its signature alone.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/compile.h"
#include "core/graph/interpreter.h"
#include "foldry/v1/graph_signature.pb.h"

namespace foldry::graph {

struct Compiled {
  std::string artifact;
  v1::GraphSignature signature;
};

v1::Options EmitOptions(v1::Emit emit, bool fuse = false, v1::Abi abi = v1::ABI_UNSPECIFIED);

// The whole pipeline.
absl::StatusOr<Compiled> CompileGraph(absl::string_view source, const v1::Options& options);
// The same without folding. It takes only `emit`, `abi` and `fuse`, and a canonical program.
absl::StatusOr<Compiled> CompileUnfolded(Program program, const v1::Options& options);

// Generated C, built by $CC or cc with all warnings as errors and undefined behaviour as a trap.
class CFunction {
 public:
  static absl::StatusOr<CFunction> Build(const Compiled& compiled,
                                         const std::vector<std::string>& flags = {});
  int operator()(std::vector<void*> buffers, std::vector<int64_t> scalars = {}) const {
    return call_(buffers.data(), scalars.data());
  }

 private:
  int (*call_)(void**, int64_t*) = nullptr;
};

// Each gives the contents of the argument buffers afterwards. `arguments` is in the signature's
// order, and may go on with entries for local memory.
using Contents = std::vector<std::string>;
absl::StatusOr<Contents> RunInterpreter(const Program& program, Arguments arguments);
absl::StatusOr<Contents> RunC(const Compiled& compiled, v1::Abi abi, Arguments arguments,
                              const std::vector<std::string>& flags = {});
// It validates the module first. A failed assertion is ABORTED.
absl::StatusOr<Contents> RunVulkan(const Compiled& compiled, const Arguments& arguments);

// A dense buffer whose first dimension is the innermost.
BufferArgument Dense(std::string bytes, const std::vector<uint32_t>& extents);
BufferArgument Ints(const std::vector<int32_t>& values);

}  // namespace foldry::graph
