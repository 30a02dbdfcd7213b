// Tells a person which specialisation constants a batch froze at their defaults. That is right as
// often as it is a surprise, so it is a note.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "service/builds/backend.h"
#include "service/cli/planned_job.h"

namespace foldry::cli {

class FrozenConstants {
 public:
  // For a job that succeeded. It keeps the first of each input, for a few inputs. Thread-safe.
  void Add(const PlannedJob& job, std::shared_ptr<const std::string> source);

  // Runs a job for each input that it kept.
  std::vector<std::string> Notes(const builds::Settings& settings);

 private:
  struct Sample {
    std::string input;
    std::shared_ptr<const v1::Job> job;
    std::shared_ptr<const std::string> module;
  };

  std::mutex mutex_;
  std::vector<Sample> samples_;
  bool has_more_ = false;
};

}  // namespace foldry::cli
