// Answers the system calls of a compiler that name a file.
//
// A compiler must see a job's files at the paths that they have on the client, since it puts those
// paths in messages and debug information. A mount namespace could arrange that, but containers
// forbid one. So the seccomp filter stops each such call, and we answer it from the job. Only the
// compiler's own files are left to the kernel, where Landlock allows no others.
#pragma once

#include <linux/seccomp.h>

#include <array>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "service/base/files.h"
#include "service/sandbox/job_files.h"
#include "service/tools/tool.h"

namespace foldry::sandbox {

// All that a tool may open for itself.
std::vector<std::string> OwnFiles(const tools::Snapshot& tool);

class Supervisor {
 public:
  // `streams` are the compiler's standard output and error. All the arguments must outlive it.
  Supervisor(const tools::Snapshot& tool, const ToolJob& job,
             std::array<const UniqueFd*, 2> streams);

  // Answers one call. After an error the compiler must be killed: ABORTED if it did what a job may
  // not, and OUT_OF_RANGE if it passed a limit.
  absl::Status AnswerNext(const UniqueFd& listener);

  // Once the compiler has ended. It leaves the exit status to the caller.
  absl::StatusOr<ToolResult> Finish();

 private:
  // What a call returns, which is a negative errno if it fails, or nothing to let the kernel make
  // it.
  using Answer = absl::StatusOr<std::optional<int64_t>>;
  enum class Kind : uint8_t { kMissing, kFile, kFolder, kOwn };
  struct Found {
    Kind kind;
    absl::string_view bytes;
  };

  Answer Dispatch();
  // The path's address is the argument at `at`. Where a folder's descriptor goes with it, that is
  // the argument before.
  absl::StatusOr<std::string> PathArgument(size_t at) const;
  Answer Open(size_t at, int flags);
  Answer Create(const std::string& path, int flags);
  Answer Stat(size_t at, bool follows_links);
  Answer Access(size_t at);
  Answer ReadLink(size_t at);
  Answer Write(size_t stream);

  bool ClimbsElsewhere(absl::string_view path) const;
  absl::StatusOr<Found> LookUp(const std::string& path);
  Answer Give(const UniqueFd& file, int flags) const;
  // Copies bytes to the address in an argument, and returns `result`.
  Answer Reply(size_t at, absl::string_view bytes, int64_t result) const;
  absl::Status Forbidden(absl::string_view what) const;

  const tools::Snapshot& tool_;
  const std::array<const UniqueFd*, 2> streams_;
  ToolResult result_;
  JobFiles files_;
  // The tool's files, their names, and the folders that hold them.
  absl::flat_hash_set<std::string> own_files_;
  absl::flat_hash_set<std::string> own_names_;
  absl::flat_hash_set<std::string> own_folders_;
  std::vector<std::pair<std::string, UniqueFd>> written_;
  // The bytes of each stream that `turns` accounts for.
  std::array<uint64_t, 2> counted_{};
  // Where the compiler last looked for a library.
  std::string library_folder_;
  bool has_started_ = false;

  // The call being answered.
  int listener_ = -1;
  seccomp_notif call_{};
};

}  // namespace foldry::sandbox
