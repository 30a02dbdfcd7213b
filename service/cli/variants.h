// The product of the lists of values in -D, --spec and --bind. A variant is made from its index
// when it is needed, so a million take no more memory than one.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "service/cli/planned_job.h"

namespace foldry::cli {

// Each is NAME=VALUE, or NAME=VALUE,VALUE... for a variant of each.
struct ValueFlags {
  std::vector<std::string> defines;
  std::vector<std::string> spec;
  std::vector<std::string> bind;
};

// The last list changes fastest, and those of -D are the first.
class Variants {
 public:
  // One -D, --spec or --bind.
  struct Axis {
    absl::string_view flag;
    std::string name;
    bool is_list;
    std::vector<std::string> values;
  };

  // The names that have only one value go into `shared` at once.
  static absl::StatusOr<Variants> From(const ValueFlags& flags, size_t input_count,
                                       PlannedJob& shared);

  bool has_lists() const { return !lists_.empty(); }
  // At least one.
  size_t size() const { return size_; }
  // How many in a row have the same macros.
  size_t per_module() const { return per_module_; }

  // Goes before the output's extension, such as ".TILE-16.FAST-true".
  std::string Suffix(size_t index) const;

  // Sets the job's values and its label.
  void Apply(size_t index, PlannedJob& job) const;

 private:
  template <typename Visit>
  void ForEachValue(size_t index, Visit visit) const;

  std::vector<Axis> lists_;
  size_t size_ = 1;
  size_t per_module_ = 1;
};

}  // namespace foldry::cli
