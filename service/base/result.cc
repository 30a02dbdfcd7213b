#include "service/base/result.h"

#include <vector>

#include "absl/strings/match.h"
#include "foldry/v1/service.pb.h"
#include "service/base/wire.h"

namespace foldry {
namespace {

// Diagnostics are left out too: those of a graph may differ with its spelling.
std::vector<absl::string_view> OutcomeFields(absl::string_view result) {
  std::vector<absl::string_view> fields;
  wire::ForEachField(result, [&](const wire::Field& field) {
    if (field.number != v1::Result::kPassTimesFieldNumber &&
        field.number != v1::Result::kDiagnosticsFieldNumber) {
      fields.push_back(field.raw);
    }
  });
  return fields;
}

}  // namespace

ResultParts SplitResult(absl::string_view result) {
  // Enough for the times of the passes.
  constexpr size_t kUsualDetailBytes = 256;
  ResultParts parts;
  parts.details.reserve(kUsualDetailBytes);
  wire::ForEachField(result, [&](const wire::Field& field) {
    if (field.number == v1::Result::kArtifactFieldNumber) {
      parts.artifact = field.bytes;
    } else if (field.number == v1::Result::kSignatureFieldNumber) {
      parts.signature = field.bytes;
    } else {
      parts.details.append(field.raw.data(), field.raw.size());
    }
  });
  return parts;
}

bool StartsAsModule(absl::string_view bytes) {
  return absl::StartsWith(bytes, "\x03\x02\x23\x07") || absl::StartsWith(bytes, "\x07\x23\x02\x03");
}

double CompileSeconds(absl::string_view result) {
  uint64_t nanoseconds = 0;
  const auto add = [&](const wire::Field& field) {
    if (field.number != v1::Result::kPassTimesFieldNumber) return;
    wire::ForEachField(field.bytes, [&](const wire::Field& part) { nanoseconds += part.integer; });
  };
  wire::ForEachField(result, add, v1::Result::kArtifactFieldNumber);
  return static_cast<double>(nanoseconds) * 1e-9;
}

bool IsCacheable(absl::string_view result) {
  bool is_transient = false;
  const auto look = [&](const wire::Field& field) {
    if (field.number != v1::Result::kToolFieldNumber) return;
    wire::ForEachField(field.bytes, [&](const wire::Field& part) {
      is_transient |= part.number == v1::ToolOutput::kTransientFieldNumber;
    });
  };
  wire::ForEachField(result, look, v1::Result::kArtifactFieldNumber);
  return !is_transient;
}

bool SameOutcome(absl::string_view first, absl::string_view second) {
  return OutcomeFields(first) == OutcomeFields(second);
}

}  // namespace foldry
