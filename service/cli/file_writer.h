// Writes a command's files, so that nothing reads half of one.
#pragma once

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace foldry::cli {

// Thread-safe. The caller adds the file's name to an error.
struct FileWriter {
  using Sink = absl::FunctionRef<void(absl::string_view piece)>;

  absl::Status Write(const std::string& path, absl::string_view bytes, bool makes_folder) const;

  // For a file that may be too large to hold. `produce` gives the sink its pieces in order.
  absl::Status WriteInPieces(const std::string& path, absl::FunctionRef<void(Sink)> produce,
                             bool makes_folder) const;

  // Leaves a file untouched if it already has the bytes.
  bool only_if_changed = false;
};

}  // namespace foldry::cli
