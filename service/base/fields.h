// A list of byte strings as one string, for messages between processes of one build.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace foldry {

class FieldWriter {
 public:
  FieldWriter& Number(uint64_t number) {
    bytes_.append(reinterpret_cast<const char*>(&number), sizeof number);
    return *this;
  }

  FieldWriter& Text(absl::string_view text) {
    Number(text.size());
    bytes_.append(text.data(), text.size());
    return *this;
  }

  FieldWriter& List(const std::vector<std::string>& list) {
    Number(list.size());
    for (const std::string& text : list) Text(text);
    return *this;
  }

  std::string Finish() { return std::move(bytes_); }

 private:
  std::string bytes_;
};

// Past the end it reads zeros and empty texts, and ok() turns false.
class FieldReader {
 public:
  explicit FieldReader(absl::string_view bytes) : rest_(bytes) {}

  uint64_t Number() {
    uint64_t number = 0;
    const absl::string_view bytes = Take(sizeof number);
    if (ok_) std::memcpy(&number, bytes.data(), sizeof number);
    return number;
  }

  absl::string_view View() { return Take(Number()); }
  std::string Text() { return std::string(View()); }

  std::vector<std::string> List() {
    std::vector<std::string> list;
    for (uint64_t left = Number(); left > 0 && ok_; --left) list.push_back(Text());
    return list;
  }

  bool ok() const { return ok_; }
  bool empty() const { return rest_.empty(); }

 private:
  absl::string_view Take(uint64_t size) {
    ok_ = ok_ && size <= rest_.size();
    const absl::string_view taken = rest_.substr(0, ok_ ? size : 0);
    rest_.remove_prefix(ok_ ? size : rest_.size());
    return taken;
  }

  absl::string_view rest_;
  bool ok_ = true;
};

}  // namespace foldry
