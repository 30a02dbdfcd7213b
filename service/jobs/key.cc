#include "service/jobs/key.h"

namespace foldry::jobs {

Keys::Keys(const Digest& build_id, absl::string_view server_namespace) {
  // One whole block, which is hashed here and not for each key.
  prefix_.Add(AsBytes(build_id)).Add(AsBytes(Sha256(server_namespace)));
}

Digest Keys::OfJob(const Task& task, const JobTools& tools, const Digest& source) const {
  return Of('j', task.digest, tools, source);
}

Digest Keys::OfGraph(const Task& task, const JobTools& tools, const Digest& form) const {
  return Of('g', task.digest, tools, form);
}

Digest Keys::OfThen(const Task& task, const JobTools& tools, const Digest& folded) const {
  return Of('t', Hasher().AddField(task.then).AddField(task.cache_namespace).Finish(), tools,
            folded);
}

Digest Keys::OfSource(const Task& task, const Digest& source) const {
  return Hasher().Add(AsBytes(source)).Add(task.cache_namespace).Finish();
}

Digest Keys::Of(char kind, const Digest& task, const JobTools& tools, const Digest& input) const {
  // The task says which tools there are, and in what order.
  Hasher hasher = prefix_;
  hasher.Add(AsBytes(task)).Add(AsBytes(input)).Add({&kind, 1});
  for (const auto& tool : tools) hasher.Add(AsBytes(tool->digest));
  return hasher.Finish();
}

}  // namespace foldry::jobs
