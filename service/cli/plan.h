// Turns `foldry compile`'s inputs, options and jobs file into jobs and their outputs.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "service/cli/planned_job.h"
#include "service/cli/variants.h"

namespace foldry::cli {

struct PlanRequest {
  std::vector<std::string> inputs;
  std::string output;
  std::string jobs_file;
  ValueFlags values;
  std::vector<std::string> search_folders;
  // Everything else that all jobs share.
  v1::Job job;
};

// A job's index is its place in the request: each input with all its variants, and then the lines
// of the jobs file. Its turn is its place in the order of running, in which the jobs of one input
// stand together, so that it is read only once.
class Plan {
 public:
  // Fails only if the request as a whole makes no sense. It creates nothing.
  static absl::StatusOr<Plan> Make(const PlanRequest& request);

  size_t size() const { return variant_jobs() + lines_.size(); }
  PlannedJob Job(size_t index) const;
  // These two cost less. An outline lacks what differs between the variants of one input.
  const PlannedJob& Outline(size_t index) const;
  std::string OutputOf(size_t index) const;

  size_t IndexAt(size_t turn) const;
  // The first turn after this one that needs another module or graph.
  size_t NextInputAfter(size_t turn) const;

  // What -o names: a folder, with its final slash, or a pack. One or both are empty.
  const std::string& folder() const { return folder_; }
  const std::string& pack() const { return pack_; }
  bool has_variants() const { return variants_.has_lists(); }
  // The @LIST files that were read.
  const std::vector<std::string>& lists() const { return lists_; }
  const std::vector<std::string>& searched_folders() const { return searched_folders_; }

 private:
  size_t variant_jobs() const { return inputs_.size() * variants_.size(); }
  absl::Status ChooseDestination(const std::string& output, bool has_many_jobs, bool has_graph);
  void Complete(PlannedJob& job, absl::string_view input_name) const;
  absl::Status AddJobsFile(const std::string& path, const PlannedJob& shared);
  void GroupLinesByInput();

  Variants variants_;
  std::vector<PlannedJob> inputs_;
  std::vector<PlannedJob> lines_;
  // Indices into `lines_`, by turn.
  std::vector<size_t> line_order_;
  std::string folder_;
  std::string pack_;
  std::vector<std::string> lists_;
  std::vector<std::string> searched_folders_;
};

}  // namespace foldry::cli
