#include "core/graph/passes/bind.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"
#include "core/graph/verifier.h"
#include "core/scalar/text.h"

namespace foldry::graph {
namespace {

absl::StatusOr<uint64_t> BoundBits(absl::string_view path, Type type, absl::string_view value) {
  absl::StatusOr<uint64_t> bits = scalar::Parse(type.scalar, value);
  if (!bits.ok()) return Invalid("cannot bind ", Quoted(path), ": ", bits.status().message());
  return bits;
}

std::string BindableNames(const Program& program) {
  constexpr size_t kShown = 12;
  std::vector<std::string> names;
  for (const Scalar& scalar : program.scalars) names.push_back(Quoted(scalar.name));
  for (const Buffer& buffer : program.buffers) {
    if (buffer.space != Space::kArgument) continue;
    names.push_back(Quoted(buffer.name + (buffer.rank > 0 ? ".extent.0" : ".host_dirty")));
  }
  names.resize(std::min(names.size(), kShown));
  return names.empty() ? "the graph has none" : "it has such as " + absl::StrJoin(names, ", ");
}

}  // namespace

absl::Status Bind(Program& program, absl::string_view path, absl::string_view value) {
  for (Scalar& scalar : program.scalars) {
    if (scalar.name != path) continue;
    FOLDRY_ASSIGN_OR_RETURN(const uint64_t bits, BoundBits(path, scalar.type, value));
    return BindScalar(scalar, bits);
  }
  // A buffer's name may hold dots too.
  for (Buffer& buffer : program.buffers) {
    absl::string_view rest = path;
    if (!absl::ConsumePrefix(&rest, buffer.name) || !absl::ConsumePrefix(&rest, ".")) continue;
    if (const std::optional<Field> field = Field::Parse(rest)) {
      FOLDRY_ASSIGN_OR_RETURN(const uint64_t bits, BoundBits(path, field->type(), value));
      return BindField(buffer, *field, bits);
    }
  }
  return Invalid("cannot bind ", Quoted(path), ", which is no scalar or field of the graph; ",
                 BindableNames(program));
}

}  // namespace foldry::graph
