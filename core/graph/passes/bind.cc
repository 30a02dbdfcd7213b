#include "core/graph/passes/bind.h"

#include "absl/container/flat_hash_map.h"
#include "core/base/nearest.h"
#include "core/base/printable.h"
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

absl::Status UnknownPath(const Program& program, absl::string_view path) {
  std::vector<std::string> names;
  names.reserve(program.scalars.size());
  for (const Scalar& scalar : program.scalars) names.push_back(Printable(scalar.name));
  for (const Buffer& buffer : program.buffers) {
    for (uint32_t dimension = 0; dimension < buffer.rank; ++dimension) {
      for (const Field::Kind kind : {Field::kMin, Field::kExtent, Field::kStride}) {
        const Field field{kind, static_cast<uint8_t>(dimension)};
        names.push_back(absl::StrCat(Printable(buffer.name), ".", field.name()));
      }
    }
  }
  return Invalid("cannot bind ", Quoted(path), ", which is no scalar or field of the graph; ",
                 names.empty() ? "leave it out" : "the nearest are " + NearestNames(path, names));
}

class Binder {
 public:
  explicit Binder(Program& program) : program_(program) {
    for (Scalar& scalar : program.scalars) scalars_[scalar.name] = &scalar;
    for (Buffer& buffer : program.buffers) buffers_[buffer.name] = &buffer;
  }

  absl::Status Bind(absl::string_view path, absl::string_view value) {
    if (const auto found = scalars_.find(path); found != scalars_.end()) {
      FOLDRY_ASSIGN_OR_RETURN(const uint64_t bits, BoundBits(path, found->second->type, value));
      return BindScalar(*found->second, bits);
    }
    // A buffer's name may hold dots too.
    for (size_t dot = path.find('.'); dot <= kMaxNameBytes; dot = path.find('.', dot + 1)) {
      const auto found = buffers_.find(path.substr(0, dot));
      const std::optional<Field> field = Field::Parse(path.substr(dot + 1));
      if (found == buffers_.end() || !field) continue;
      FOLDRY_ASSIGN_OR_RETURN(const uint64_t bits, BoundBits(path, field->type(), value));
      return BindField(*found->second, *field, bits);
    }
    return UnknownPath(program_, path);
  }

 private:
  const Program& program_;
  absl::flat_hash_map<absl::string_view, Scalar*> scalars_;
  absl::flat_hash_map<absl::string_view, Buffer*> buffers_;
};

}  // namespace

absl::Status Bind(Program& program, const std::map<std::string, std::string>& values) {
  if (values.empty()) return absl::OkStatus();
  Binder binder(program);
  for (const auto& [path, value] : values) FOLDRY_RETURN_IF_ERROR(binder.Bind(path, value));
  return absl::OkStatus();
}

}  // namespace foldry::graph
