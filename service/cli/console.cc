#include "service/cli/console.h"

#include <algorithm>
#include <cstdio>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"

namespace foldry::cli {

void Print(absl::string_view text) { std::fwrite(text.data(), 1, text.size(), stdout); }

void PrintMessage(absl::string_view kind, absl::string_view message) {
  const std::string line = absl::StrCat(
      "foldry: ", kind, ": ", WithoutControls(absl::StripTrailingAsciiWhitespace(message)), "\n");
  std::fwrite(line.data(), 1, line.size(), stderr);
}

std::string InFile(absl::string_view file, absl::string_view message) {
  const size_t digits = message.find_first_not_of("0123456789");
  const bool has_place = digits > 0 && digits < message.size() && message[digits] == ':';
  return absl::StrCat(file, has_place ? ":" : ": ", message);
}

std::string WithoutControls(absl::string_view text) {
  std::string printable(text);
  std::replace_if(
      printable.begin(), printable.end(),
      [](char c) { return absl::ascii_iscntrl(c) && c != '\n' && c != '\t'; }, '?');
  return printable;
}

std::string FormatBytes(uint64_t bytes) {
  if (bytes < 1024) return absl::StrCat(bytes, " B");
  double amount = static_cast<double>(bytes) / 1024;
  absl::string_view units = "KMGTPE";
  for (; amount >= 1024; amount /= 1024) units.remove_prefix(1);
  return absl::StrFormat("%.1f %ciB", amount, units.front());
}

std::string EnumWord(absl::string_view name, absl::string_view prefix) {
  return absl::StrReplaceAll(absl::AsciiStrToLower(absl::StripPrefix(name, prefix)), {{"_", " "}});
}

Table::Table(std::string title, std::vector<std::string> columns) : title_(std::move(title)) {
  rows_.push_back(std::move(columns));
}

void Table::Add(std::vector<std::string> row) { rows_.push_back(std::move(row)); }

std::string Table::ToString() const {
  // One long name should not push every row to the right.
  constexpr size_t kMaxWidth = 48;
  if (rows_.size() == 1) return "";
  std::vector<size_t> widths(rows_.front().size());
  for (const auto& row : rows_) {
    for (size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], std::min(row[i].size(), kMaxWidth));
    }
  }
  std::string text = absl::StrCat("\n", title_, "\n");
  for (const auto& row : rows_) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      absl::StrAppendFormat(&line, "  %-*s", static_cast<int>(widths[i]), row[i]);
    }
    absl::StrAppend(&text, absl::StripTrailingAsciiWhitespace(line), "\n");
  }
  return WithoutControls(text);
}

}  // namespace foldry::cli
