#include "service/cli/shared_flags.h"

#include "core/base/status.h"
#include "service/tools/table.h"

namespace foldry::cli {

void DeclareWorkerFlags(Flags& flags, client::LocalOptions& options) {
  flags.Count("-j,--workers", options.workers, "Worker processes; by default one a core");
  flags.Seconds("--job-timeout", options.job_seconds, "The time limit of one job");
  flags.Size("--job-memory", options.job_memory_bytes, "The memory limit of one job");
  for (const tools::ToolInfo* tool : tools::AllTools()) {
    flags.Text(tool->flag, "PATH", options.tools[tool->name], tool->help);
  }
  flags.Text("--worker-program", "PATH", options.worker_program,
             "foldry-worker, if it is not beside foldry");
}

absl::Status CheckWorkerFlags(const client::LocalOptions& options) {
  if (options.workers > 4096) return Invalid("--workers is at most 4096");
  if (options.job_seconds <= 0) return Invalid("--job-timeout must be above 0");
  if (options.job_memory_bytes < (1U << 20)) {
    return Invalid("--job-memory is below 1 MiB; give it a unit, as in 2GiB");
  }
  return absl::OkStatus();
}

}  // namespace foldry::cli
