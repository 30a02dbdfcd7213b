// Gets the module or the graph of each of `foldry compile`'s jobs: it reads a file, or has a
// compiler's job turn a source into a module.
#pragma once

#include <deque>
#include <future>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "service/builds/backend.h"
#include "service/cli/plan.h"

namespace foldry::cli {

struct Input {
  std::shared_ptr<const std::string> bytes;
  // The files that it was made from.
  std::vector<std::string> dependencies;
  // What a compiler printed, and why no server ran it.
  std::string warnings;
  std::string fallback;
  // No cache had the compiler's result.
  bool was_compiled = false;
};

class Inputs {
 public:
  // `plan` must outlive it.
  Inputs(builds::Settings settings, const Plan& plan);

  // Takes each turn once, in order. Jobs in a row with the same input get the same pointer.
  // Meanwhile the sources of later jobs compile, a bounded number at a time.
  absl::StatusOr<std::shared_ptr<const Input>> Get(size_t turn);

 private:
  using Loaded = absl::StatusOr<std::shared_ptr<const Input>>;

  Loaded Compile(const PlannedJob& job);

  const builds::Settings settings_;
  const Plan& plan_;
  const Environment environment_ = Environment::Own();
  builds::Backend backend_;
  std::atomic<bool> never_cancelled_ = false;
  Loaded current_;
  // Turns: the first that `current_` is not for, and the first whose source has not been started.
  size_t current_end_ = 0;
  size_t next_to_start_ = 0;
  // Last, since its threads use the rest.
  std::deque<std::future<Loaded>> compiling_;
};

// Reads an input file, up to the limit on a source. The caller adds the name to an error.
absl::StatusOr<std::string> ReadSource(const std::string& path, uint64_t max_bytes);

}  // namespace foldry::cli
