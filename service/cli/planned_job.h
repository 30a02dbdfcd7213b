// One job of `foldry compile`, and what the name of its input says about it.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "foldry/v1/service.pb.h"
#include "service/tools/table.h"

namespace foldry::cli {

struct PlannedJob {
  std::string input;
  // A path, or the name of an entry if the batch makes a pack.
  std::string output;
  // Null for a line of a jobs file that could not be read.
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

  // The output's folder is made if need be.
  bool makes_folder = false;
  std::string depfile;
  // The output is named after the input, and not by the user.
  bool is_named_by_folder = false;
};

// A module may have a name such as blur.comp too.
bool HoldsModule(const std::string& path);

// The compiler of a shader source. Null for a module, a graph or any other file.
const tools::ToolInfo* CompilerOf(const std::string& path);

// For a job that has a compiler.
std::vector<std::string> CompilerArguments(const PlannedJob& job);

bool IsNamedAsGraph(absl::string_view path);

// Whether a file that was found in a folder is something to compile, and not something to include.
bool IsKernelFile(const std::string& path);

// A module keeps its name, and a source gains ".spv". A graph takes the extension of what it
// becomes.
std::string OutputName(const PlannedJob& job, absl::string_view input_name);

// Whether a file is named as the output of a source or a graph in `neighbours`, or of a variant.
bool IsOutputOfNeighbour(const std::string& path,
                         const absl::flat_hash_set<std::string>& neighbours);

// What a search by values calls its input. The whole path would differ between checkouts.
std::string SourceInPack(const PlannedJob& job);

// Lets the output's extension say what --emit leaves open.
absl::Status EmitByExtension(PlannedJob& job, bool input_is_module);

// Gives a shared library this machine's target if it has none, and its level for "native". Any
// other job loses both, which may come from the environment.
absl::Status StatePlatform(PlannedJob& job);

}  // namespace foldry::cli
