// Serializes a protobuf message field by field. Building a signature as an object first would take
// six times as long, which `./dev bench engine` measures. Fields at their defaults are left out, as
// proto3 leaves them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string>

#include "absl/strings/string_view.h"
#include "core/base/plain_vector.h"
#include "google/protobuf/io/coded_stream.h"

namespace foldry {

class WireWriter {
 public:
  explicit WireWriter(size_t expected_size) { bytes_.reserve(expected_size); }

  void Integer(int field, uint32_t value) {
    if (value != 0) OptionalInteger(field, value);
  }
  void OptionalInteger(int field, uint32_t value) {
    Varint(field << 3);
    Varint(value);
  }
  void Bool(int field, bool value) { Integer(field, value ? 1 : 0); }

  void Text(int field, absl::string_view text) {
    if (!text.empty()) RepeatedText(field, text);
  }
  void RepeatedText(int field, absl::string_view text) {
    Varint(field << 3 | kHasLength);
    Varint(text.size());
    std::copy(text.begin(), text.end(), bytes_.Extend(text.size()));
  }

  // A message, or packed numbers: whatever `write` writes.
  template <typename Write>
  void Nested(int field, Write write) {
    Varint(field << 3 | kHasLength);
    const size_t start = bytes_.size() + 1;
    bytes_.Extend(1);
    write();
    const uint32_t size = bytes_.size() - start;
    if (const size_t more = Coded::VarintSize32(size) - 1; more != 0) {
      bytes_.Extend(more);
      std::memmove(&bytes_[start + more], &bytes_[start], size);
    }
    Coded::WriteVarint32ToArray(size, &bytes_[start - 1]);
  }

  void Varint(uint32_t value) {
    if (value < 0x80) return bytes_.push_back(value);
    Coded::WriteVarint32ToArray(value, bytes_.Extend(Coded::VarintSize32(value)));
  }

  std::string Finish() const {
    return {reinterpret_cast<const char*>(bytes_.data()), bytes_.size()};
  }

 private:
  using Coded = google::protobuf::io::CodedOutputStream;
  static constexpr int kHasLength = 2;

  PlainVector<uint8_t> bytes_;
};

}  // namespace foldry
