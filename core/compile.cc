#include "core/compile.h"

#include "absl/strings/match.h"
#include "core/base/status.h"
#include "core/graph_source.h"
#include "core/spirv/header.h"
#include "core/spirv_source.h"

namespace foldry {
namespace {

// Says what the bytes look like, since that decides the fix.
absl::Status NotASource(absl::string_view bytes) {
  if (bytes.empty()) return Invalid("the file is empty; check the step that writes it");
  const absl::string_view start = bytes.substr(0, 1 << 16);
  const auto mentions = [start](absl::string_view text) { return absl::StrContains(start, text); };
  if (mentions("OpCapability") || mentions("OpMemoryModel") || mentions("; SPIR-V")) {
    return Invalid("this is SPIR-V assembly text, not a binary module; assemble it with spirv-as");
  }
  if (mentions("#version") || mentions(" main(")) {
    return Invalid(
        "this is shader source text, such as GLSL or HLSL, not SPIR-V; compile it first, with "
        "glslc or dxc");
  }
  if (bytes.size() < 4)
    return Invalid("the file is too short to be SPIR-V or a graph; it may be truncated");
  return Invalid(
      "this is neither SPIR-V, which starts with the magic number 0x07230203, nor a kernel graph, "
      "whose text starts with \"foldry-graph 1\"; give a .spv, .kg or .kgb file, or add that first "
      "line");
}

}  // namespace

bool IsSpirv(absl::string_view bytes) { return spirv::HasMagicNumber(bytes); }

absl::StatusOr<std::unique_ptr<Source>> Source::Read(absl::string_view bytes, PassDone done) {
  if (IsSpirv(bytes)) return ReadSpirvSource(bytes, done);
  if (IsGraph(bytes)) return ReadGraphSource(bytes, done);
  return NotASource(bytes);
}

absl::StatusOr<std::string> Inspect(absl::string_view bytes, PassDone done) {
  if (IsSpirv(bytes)) return InspectSpirv(bytes, done);
  if (IsGraph(bytes)) return InspectGraph(bytes, done);
  return NotASource(bytes);
}

}  // namespace foldry
