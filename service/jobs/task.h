// What a job asks for, apart from its source, in the one form that keys and workers see.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "foldry/v1/service.pb.h"
#include "service/cache/digest.h"
#include "service/tools/platforms.h"
#include "service/tools/table.h"

namespace foldry::jobs {

inline constexpr int kMaxToolFiles = 4096;

struct Task {
  // Ignores the job's id and input. Refuses what this build does not know, since to ignore an
  // option would give a wrong result.
  static absl::StatusOr<std::shared_ptr<const Task>> From(v1::Job job);

  // A serialized v1::Job with only its task set. Spellings that mean the same give equal bytes.
  std::string canonical;
  // The same for the part that follows folding, or empty if the job has no `then`.
  std::string then;
  std::string cache_namespace;
  // Of those three, so that a key need not hash them for each job.
  Digest digest{};
  bool no_cache = false;

  // The outside programs that it needs.
  std::vector<const tools::ToolInfo*> tools;
  // It is one run of the first of them, and needs no source.
  bool is_tool_run = false;
  // Of a v1::ToolTask. The last two may be empty.
  std::vector<Digest> files;
  std::string tool_digest;
  std::string tool_path;
  // Of a shared library, and otherwise null.
  const tools::Platform* platform = nullptr;
};

}  // namespace foldry::jobs
