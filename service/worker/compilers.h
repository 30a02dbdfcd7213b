// Runs tool jobs: in the compiler's resident library where that is its twin, or else in the
// program.
#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "core/compile.h"
#include "service/sandbox/job_files.h"
#include "service/tools/tool.h"
#include "service/worker/resident.h"

namespace foldry::worker {

class Compilers {
 public:
  // `done` gets the name of the library or of the program, and of any pass of ours. The errors are
  // those of RunSupervised, and UNAVAILABLE if the tool has changed since the snapshot.
  absl::StatusOr<sandbox::ToolResult> Run(const tools::Snapshot& tool, const sandbox::ToolJob& job,
                                          PassDone done);

 private:
  absl::StatusOr<sandbox::ToolResult> RunAsGiven(const tools::Snapshot& tool,
                                                 const sandbox::ToolJob& job, PassDone done);
  void Examine(const tools::Snapshot& tool);

  // Of the last build of the tool that has a library.
  Digest examined_{};
  bool has_usual_order_ = false;
  // Null unless the library is the program's twin.
  std::unique_ptr<Resident> resident_;
};

}  // namespace foldry::worker
