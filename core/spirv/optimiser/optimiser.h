// The optimiser behind -O and -Os. docs/optimiser.md describes what it does.
#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "core/base/once.h"
#include "core/spirv/folder.h"
#include "core/spirv/module.h"
#include "core/spirv/options.h"

namespace foldry::spirv {

// Fails for a pass to dump after that would not run.
absl::Status CheckDumpedPass(const Options& options);

// It keeps the module with its calls inlined, so a further variant costs less than the first. Any
// number of threads may share one.
class Optimiser {
 public:
  static absl::StatusOr<std::unique_ptr<Optimiser>> Inline(std::unique_ptr<Module> module,
                                                           bool verifies);

  absl::StatusOr<Compiled> Compile(const Options& options, PassDone done) const;

 private:
  // The inlined module, as the reader leaves it.
  absl::StatusOr<std::unique_ptr<Module>> TakeModule() const;

  PlainVector<uint32_t> inlined_;          // the input with its calls inlined
  Spare<std::unique_ptr<Module>> module_;  // of that, where it is the input itself
  Lazy<Folder> folder_;                    // of that
  std::string obstacle_;                   // why the module can only be folded
  bool is_verified_ = false;
  bool gains_from_folding_ = true;
};

}  // namespace foldry::spirv
