// A SPIR-V module that is read once for all its variants. The service and the C API both stand on
// this, and so give the same bytes.
#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/base/once.h"
#include "core/spirv/folder.h"
#include "core/spirv/optimiser/optimiser.h"

namespace foldry::spirv {

// Any number of threads may share one. It stays usable after std::bad_alloc.
class Compiler {
 public:
  // `bytes` start with the magic number, in either byte order.
  static absl::StatusOr<std::unique_ptr<Compiler>> Read(absl::string_view bytes);

  // Sends the job to the folder or to the optimiser.
  absl::StatusOr<Compiled> Compile(const Options& options, PassDone done) const;

  // Of the module as it is.
  absl::StatusOr<Signature> Inspect() const;

 private:
  // Few modules are compiled both with and without the optimiser, so the second reads it again.
  absl::StatusOr<std::unique_ptr<Module>> TakeModule() const;

  std::string bytes_;
  Spare<std::unique_ptr<Module>> module_;
  Lazy<Folder> folder_;
  Lazy<Optimiser> optimiser_;
};

}  // namespace foldry::spirv
