#include "core/compile.h"

#include "absl/strings/match.h"
#include "core/base/status.h"
#include "core/graph_source.h"

namespace foldry {

bool IsSpirv(absl::string_view bytes) {
  return absl::StartsWith(bytes, "\x03\x02\x23\x07") || absl::StartsWith(bytes, "\x07\x23\x02\x03");
}

absl::StatusOr<std::unique_ptr<Source>> Source::Read(absl::string_view bytes, PassDone done) {
  if (bytes.empty()) return Invalid("the file is empty; check the step that writes it");
  if (IsGraph(bytes)) return ReadGraphSource(bytes, done);
  return absl::UnimplementedError("no reader for this kind of source yet");
}

}  // namespace foldry
