// What the command line prints. Each function writes whole lines at once, from any thread.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace foldry::cli {

// Exit statuses.
inline constexpr int kFailure = 1;
inline constexpr int kUsageError = 2;

// To standard output, as it is.
void Print(absl::string_view text);

// To standard error: "foldry: KIND: MESSAGE".
void PrintMessage(absl::string_view kind, absl::string_view message);
inline void PrintError(absl::string_view message) { PrintMessage("error", message); }

// "FILE: MESSAGE", or "FILE:3:7: MESSAGE" if the message starts with a line and a column.
std::string InFile(absl::string_view file, absl::string_view message);

// Names in a module or a path may hold control characters, which a terminal would obey.
std::string WithoutControls(absl::string_view text);

// Such as "512 B" or "1.5 MiB".
std::string FormatBytes(uint64_t bytes);

// "RESOURCE_KIND_STORAGE_BUFFER" without the prefix "RESOURCE_KIND_" is "storage buffer".
std::string EnumWord(absl::string_view name, absl::string_view prefix);

// Columns of text, aligned under a heading.
class Table {
 public:
  Table(std::string title, std::vector<std::string> columns);

  void Add(std::vector<std::string> row);

  // Empty if there are no rows.
  std::string ToString() const;

 private:
  std::string title_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace foldry::cli
