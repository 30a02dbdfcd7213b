// The optimiser behind -O and -Os. docs/optimiser.md describes what it does.
#pragma once

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "core/spirv/folder.h"
#include "core/spirv/module.h"
#include "foldry/v1/options.pb.h"

namespace foldry::spirv {

inline bool Optimises(const v1::Options& options) {
  return options.optimize() == v1::OPTIMIZE_SPEED || options.optimize() == v1::OPTIMIZE_SIZE;
}

// Fails for an unknown level, and for a pass to dump after that would not run.
absl::Status CheckOptimiserOptions(const v1::Options& options);

// It keeps the module with its calls inlined, so a further variant costs less than the first.
class Optimiser {
 public:
  explicit Optimiser(Module module) : unused_(std::move(module)) {}

  // With `options.validate`, the verifier runs after every pass, and a fault is an INTERNAL error.
  absl::StatusOr<Compiled> Compile(const v1::Options& options, PassDone done);

 private:
  absl::Status Inline(bool verifies);
  // The inlined module, as the reader leaves it.
  absl::StatusOr<Module> TakeModule();

  std::optional<Module> unused_;  // the input, until something takes it
  std::string inlined_;           // the input with its calls inlined, from the first compile on
  std::optional<Folder> folder_;  // of that
  std::string obstacle_;          // why the module can only be folded
  bool is_verified_ = false;
  bool gains_from_folding_ = true;
};

}  // namespace foldry::spirv
