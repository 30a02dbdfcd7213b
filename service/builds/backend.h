// Where the jobs of drop-ins run: on a server, or in workers here. It keeps connections, workers
// and caches from one command to the next, for each set of settings that commands have brought.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "absl/status/statusor.h"
#include "service/base/environment.h"
#include "service/client/client.h"
#include "service/tools/tool.h"

namespace foldry::builds {

// A command's flags, with absolute paths.
struct Settings {
  client::Options options;
  // With the namespace and no_cache set.
  v1::Job job;
  // Take a compiler's result from the server even if this machine has another build of it.
  bool server_tools = false;
  uint64_t max_source_bytes = 0;
  // Foldry's optimiser does the work of a tool's -O and -Os.
  bool foldry_optimizer = false;
};

// A tool on this machine.
struct LocalTool {
  static LocalTool Find(const tools::ToolInfo& info, const Settings& settings,
                        const Environment& environment);

  const tools::ToolInfo& info;
  const Environment& environment;
  // As the settings give it.
  std::string given;
  // Empty if there is none.
  std::string program;
};

// What a user may want to know about where a job ran.
struct Trail {
  // Why no server ran it, if one was named.
  std::string fallback;
  // Why the cache folder is not in use.
  std::string cache_warning;
  // The SHA-256 of the worker, if one ran here.
  std::string build_id;
};

// Thread-safe.
class Backend {
 public:
  Backend();
  // Waits for the caches' writes.
  ~Backend();

  absl::StatusOr<std::shared_ptr<const tools::Snapshot>> Identify(const Settings& settings,
                                                                  const LocalTool& tool);

  // Runs the job on the server, or here if there is none or it may fall back. A compiler's job also
  // falls back if the server lacks that build of the compiler.
  absl::StatusOr<v1::Result> Run(const Settings& settings, const LocalTool& tool,
                                 const client::Request& request, const std::atomic<bool>& cancelled,
                                 Trail& trail);

 private:
  struct Engine;
  struct Farm;

  absl::StatusOr<std::shared_ptr<Engine>> EngineFor(const Settings& settings);
  absl::StatusOr<v1::Result> RunHere(const Settings& settings, const LocalTool& tool,
                                     const client::Request& request,
                                     const std::atomic<bool>& cancelled, Trail& trail);
  absl::StatusOr<v1::Result> RunOnServer(const client::RemoteOptions& options, bool can_fall_back,
                                         const client::Request& request,
                                         const std::atomic<bool>& cancelled);

  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Engine>> engines_;
  std::map<std::string, std::shared_ptr<Farm>> farms_;
};

}  // namespace foldry::builds
