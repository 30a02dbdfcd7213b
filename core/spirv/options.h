// What to make of a module. These mirror v1::Options, so that the engine needs no protobuf.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "absl/strings/string_view.h"

namespace foldry::spirv {

enum class Level : uint8_t { kFoldOnly, kSpeed, kSize };

struct SpecText {
  absl::string_view name;  // or a decimal SpecId
  absl::string_view text;
};

struct SpecBits {
  uint32_t spec_id = 0;
  uint64_t bits = 0;
  std::optional<size_t> size;  // in bytes, which the constant must have too

  bool operator==(const SpecBits&) const = default;
};

struct BoundField {
  absl::string_view path;
  absl::string_view text;
  uint32_t size = 0;  // in bytes, which the field must have too; 0 where `text` gives the value
  uint64_t bits = 0;
};

// It owns nothing.
struct Options {
  std::span<const SpecText> spec;
  std::span<const SpecBits> spec_bits;  // by SpecId, each once
  std::span<const absl::string_view> keep_spec;
  std::span<const BoundField> bind;
  absl::string_view entry;
  absl::string_view dump_after;
  uint32_t max_workgroups = 0;
  Level level = Level::kFoldOnly;
  bool strip_debug = false;
  bool keep_bindings = false;
  // The optimiser's verifier runs after every pass, and a fault is an INTERNAL error.
  bool verify = false;
  bool with_signature = false;
};

// For Options::keep_spec.
inline constexpr absl::string_view kAllConstants[] = {"all"};

}  // namespace foldry::spirv
