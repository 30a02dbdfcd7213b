// Takes out of a command the paths that differ between checkouts, so that they share a job.
//
//   glslc /home/a/app/shaders/blur.comp -I/home/a/sdk -o out/blur.spv
//   glslc /foldryplaceholder0/blur.comp -I/foldryplaceholder1 -o
//   /foldryplaceholder/foldryplaceholder0.spv
//
// A result in which the placeholder turns up holds a path, and is of no use to a real checkout.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "service/builds/sources.h"

namespace foldry::builds {

// Also where the bytes are a module's words in hexadecimal, as in a C header.
bool HasPlaceholder(absl::string_view bytes);

class Relocation {
 public:
  enum class Reach : uint8_t { kNothing, kOutputs, kOutputsAndInputs };

  Relocation(Reach reach, const shim::Command& command, const tools::CommandLine& line,
             const Sources& sources);

  const std::vector<std::string>& arguments() const { return arguments_; }
  // Empty if the compiler has no use for one.
  const std::string& working_folder() const { return working_folder_; }

  // From the path of an input or a folder to the job's, and back.
  std::string Hide(absl::string_view path) const;
  std::string Restore(absl::string_view path) const;

 private:
  void FindRoots(const std::vector<std::string>& folders);

  // Folders of which none is inside another, so that one file never gets two names.
  std::vector<std::string> roots_;
  std::vector<std::string> arguments_;
  std::string working_folder_;
};

}  // namespace foldry::builds
