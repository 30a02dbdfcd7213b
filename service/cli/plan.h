// Turns `foldry compile`'s inputs, options and jobs file into a list of jobs and output paths.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "foldry/v1/service.pb.h"
#include "service/tools/table.h"

namespace foldry::cli {

struct PlannedJob {
  std::string input;
  std::string output;
  std::shared_ptr<const v1::Job> job;
  // What tells it from other jobs of its input in a message, such as "TILE=16". May be empty.
  std::string label;
  // Set if the job cannot run.
  absl::Status fault;

  // For a source: its macros, of which one without a value has "", and where its includes are.
  std::map<std::string, std::string> defines;
  std::vector<std::string> search_folders;
  // The command that makes a module of it. Null for a module or a graph.
  const tools::ToolInfo* compiler = nullptr;
  std::vector<std::string> compiler_arguments;

  // Of a line of a jobs file, whose folders are made for it.
  bool is_from_file = false;
  std::string depfile;
  // The output is named after the input, and not by the user.
  bool is_named_by_folder = false;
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
  std::string manifest;
  std::string depfile;
  // NAME=VALUE, or NAME=VALUE,VALUE... for a variant of each.
  std::vector<std::string> defines;
  std::vector<std::string> spec;
  std::vector<std::string> bind;
  std::vector<std::string> search_folders;
  // Everything else that all jobs share.
  v1::Job job;
};

// Fails only if the request as a whole makes no sense. It creates nothing.
absl::StatusOr<Plan> MakePlan(const PlanRequest& request);

}  // namespace foldry::cli
