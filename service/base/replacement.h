// Replaces a file by way of a temporary one. Errors give the cause, and the caller adds the name.
#pragma once

#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "service/base/files.h"
#include "service/base/interrupts.h"

namespace foldry {

// A temporary file that takes the place of `path`, with its permissions, once it is whole. Unless
// it is committed, it is removed. Ctrl-C waits while one exists.
class Replacement {
 public:
  explicit Replacement(std::string path);
  ~Replacement();

  // False if no file can be made beside `path`, or where a rename would not do: for "-", a
  // symbolic link or a device.
  bool valid() const { return file_.valid(); }
  const std::string& temporary() const { return temporary_; }

  // Only while it is valid. After a failure it does nothing, and Commit reports that.
  void Append(absl::string_view bytes);
  bool ok() const { return status_.ok(); }

  // Ends the file with `bytes`. A file that can be written but not replaced is written in place.
  // If this was never valid, `bytes` are all that the file gets.
  absl::Status Commit(absl::string_view bytes = {});

 private:
  const Uninterrupted until_renamed_;
  const std::string path_;
  bool path_exists_ = false;
  // Empty unless there is such a file.
  std::string temporary_;
  UniqueFd file_;
  // Why it is not valid.
  int open_error_ = 0;
  absl::Status status_;
};

}  // namespace foldry
