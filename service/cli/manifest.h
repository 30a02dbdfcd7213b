// The list of a batch's outputs, as a v1::Manifest in JSON.
#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <vector>

#include "absl/container/node_hash_map.h"
#include "absl/status/status.h"
#include "service/cache/digest.h"
#include "service/cli/file_writer.h"
#include "service/cli/plan.h"

namespace foldry::cli {

// It keeps 40 bytes a job, and takes the rest from the plan as it writes.
class Manifest {
 public:
  // `plan` must outlive it.
  explicit Manifest(const Plan& plan) : plan_(plan), outcomes_(plan.size()) {}

  // One of these two for each job. Thread-safe. With `is_about_output`, the message follows the
  // output's name.
  void AddOutput(size_t index, const Digest& sha256, size_t bytes);
  void AddFailure(size_t index, absl::string_view message, bool is_about_output);

  void Produce(FileWriter::Sink sink) const;

 private:
  struct Outcome {
    Digest sha256;
    uint32_t bytes;
    // From 1, into `errors_`.
    uint32_t error : 31;
    bool is_about_output : 1;
  };

  // For each job, the first one with the same bytes.
  std::vector<uint32_t> FirstWithSameBytes() const;

  const Plan& plan_;
  std::vector<Outcome> outcomes_;
  std::mutex mutex_;
  // Variants often fail alike, so each message is kept once.
  absl::node_hash_map<std::string, uint32_t> error_numbers_;
  std::vector<const std::string*> errors_;
};

}  // namespace foldry::cli
