// Cache keys. Whatever can change a result is in its key.
#pragma once

#include "absl/strings/string_view.h"
#include "service/cache/digest.h"
#include "service/jobs/task.h"
#include "service/jobs/toolbox.h"

namespace foldry::jobs {

class Keys {
 public:
  Keys(const Digest& build_id, absl::string_view server_namespace);

  // Of a job whose source has these bytes.
  Digest OfJob(const Task& task, const JobTools& tools, const Digest& source) const;
  // Of a job whose graph has this canonical form.
  Digest OfGraph(const Task& task, const JobTools& tools, const Digest& form) const;
  // Of running a job's `then` on this folded module, whatever the other options were.
  Digest OfThen(const Task& task, const JobTools& tools, const Digest& folded) const;
  // Of a source that the server keeps for further jobs.
  Digest OfSource(const Task& task, const Digest& source) const;

 private:
  Digest Of(char kind, const Digest& task, const JobTools& tools, const Digest& input) const;

  Hasher prefix_;
};

}  // namespace foldry::jobs
