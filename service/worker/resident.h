// A child of the worker that keeps a compiler's library loaded from one job to the next. It is a
// process of its own so that it can be confined, and can load the very libraries that the compiler
// does, even another C++ library than the worker's.
#pragma once

#include <sys/types.h>

#include <optional>

#include "service/base/files.h"
#include "service/sandbox/job_files.h"
#include "service/tools/tool.h"

namespace foldry::worker {

// The argument with which the worker's program is the resident.
inline constexpr const char* kResidentArgument = "--resident";

// The resident's main function.
int ServeAsResident();

class Resident {
 public:
  Resident() = default;
  Resident(const Resident&) = delete;
  Resident& operator=(const Resident&) = delete;
  ~Resident() { Stop(); }

  // Starts the process if there is none. Empty if the program must run the job instead.
  std::optional<sandbox::ToolResult> Compile(const tools::Snapshot& tool,
                                             const sandbox::ToolJob& job);

 private:
  bool Start(const tools::Snapshot& tool);
  void Stop();

  pid_t pid_ = 0;
  UniqueFd socket_;
};

}  // namespace foldry::worker
