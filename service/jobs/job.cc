#include "service/jobs/job.h"

namespace foldry::jobs {

std::vector<Digest> Job::Lacking() const {
  std::vector<Digest> digests;
  if (source == nullptr) digests.push_back(digest);
  for (size_t i = 0; i < task->files.size(); ++i) {
    if (i >= files.size() || files[i] == nullptr) digests.push_back(task->files[i]);
  }
  return digests;
}

bool Job::Fill(absl::FunctionRef<SourcePtr(const Digest&)> find) {
  if (source == nullptr) source = find(digest);
  bool is_whole = source != nullptr;
  files.resize(task->files.size());
  for (size_t i = 0; i < files.size(); ++i) {
    if (files[i] == nullptr) files[i] = find(task->files[i]);
    is_whole &= files[i] != nullptr;
  }
  return is_whole;
}

}  // namespace foldry::jobs
