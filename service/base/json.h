#pragma once

#include <google/protobuf/message.h>

#include <cstdint>
#include <string>

#include "absl/strings/string_view.h"

namespace foldry {

enum class JsonStyle : uint8_t {
  kIndented,
  kOneLine,
  kIndentedWithoutDefaults,
  kOneLineWithoutDefaults,
};

// With the field names of the .proto file, and a final newline.
std::string ToJson(const google::protobuf::Message& message, JsonStyle style);

// Passes over fields that it does not know, which a later release may have written.
bool FromJson(absl::string_view json, google::protobuf::Message& message);

// A path may hold any bytes, and JSON may not.
std::string JsonText(absl::string_view text);

}  // namespace foldry
