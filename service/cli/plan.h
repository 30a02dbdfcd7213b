// Turns `foldry compile`'s inputs, options and jobs file into a list of jobs and output paths.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "foldry/v1/service.pb.h"

namespace foldry::cli {

struct PlannedJob {
  std::string input;
  std::string output;
  std::shared_ptr<const v1::Job> job;
  // What tells it from other jobs of its input in a message, such as "TILE=16". May be empty.
  std::string label;
  // Set if the job cannot run.
  absl::Status fault;
};

struct Plan {
  std::vector<PlannedJob> jobs;
  // The folder that -o names, with its final slash, or empty.
  std::string folder;
  bool has_variants = false;
};

struct PlanRequest {
  std::vector<std::string> inputs;
  std::string output;
  std::string jobs_file;
  // NAME=VALUE, or NAME=VALUE,VALUE... for a variant of each.
  std::vector<std::string> spec;
  std::vector<std::string> bind;
  // Everything else that all jobs share.
  v1::Job job;
};

// Fails only if the request as a whole makes no sense. It creates nothing.
absl::StatusOr<Plan> MakePlan(const PlanRequest& request);

}  // namespace foldry::cli
