#include "service/jobs/key.h"

namespace foldry::jobs {

Keys::Keys(const Digest& build_id, absl::string_view server_namespace) {
  prefix_.AddField("foldry key 1").Add(AsBytes(build_id)).AddField(server_namespace);
}

Digest Keys::OfJob(const Task& task, const JobTools& tools, const Digest& source) const {
  return Of('j', task, task.canonical, tools, source);
}

Digest Keys::OfGraph(const Task& task, const JobTools& tools, const Digest& form) const {
  return Of('g', task, task.canonical, tools, form);
}

Digest Keys::OfThen(const Task& task, const JobTools& tools, const Digest& folded) const {
  return Of('t', task, "", tools, folded);
}

Digest Keys::OfSource(const Task& task, const Digest& source) const {
  return Hasher().Add(AsBytes(source)).Add(task.cache_namespace).Finish();
}

Digest Keys::Of(char kind, const Task& task, absl::string_view canonical, const JobTools& tools,
                const Digest& input) const {
  Hasher hasher = prefix_;
  hasher.Add({&kind, 1}).AddField(task.cache_namespace).AddField(canonical).AddField(task.then);
  for (const tools::Snapshot* tool : {tools.spirv_opt.get(), tools.spirv_val.get()}) {
    hasher.AddField(tool == nullptr ? "" : AsBytes(tool->digest));
  }
  return hasher.Add(AsBytes(input)).Finish();
}

}  // namespace foldry::jobs
