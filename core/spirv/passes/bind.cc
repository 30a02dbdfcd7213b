// Binding gives a block's variable contents that are partly known. Propagation then finds them
// through access chains, as it does for any other variable.
//
//   %c = OpAccessChain %p %count     with p.count=64:
//   %x = OpLoad %c                   =>                  %x is 64

#include "core/spirv/passes/bind.h"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "core/base/nearest.h"
#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/scalar/text.h"
#include "core/spirv/passes/untyped.h"

namespace foldry::spirv {
namespace {

// Takes "[3]", or a lane's name such as ".y", from the front of `text`.
std::optional<uint32_t> ConsumeIndex(absl::string_view& text) {
  if (const size_t lane = absl::string_view(".x.y.z.w").find(text);
      text.size() == 2 && lane % 2 == 0) {
    text = "";
    return lane / 2;
  }
  const size_t end = text.find(']');
  uint32_t index = 0;
  if (!absl::StartsWith(text, "[") || end == absl::string_view::npos ||
      !absl::SimpleAtoi(text.substr(1, end - 1), &index)) {
    return std::nullopt;
  }
  text.remove_prefix(end + 1);
  return index;
}

// The indices that turn `pattern`, with its "[]"s, into `path`.
std::optional<std::vector<uint32_t>> Match(absl::string_view pattern, absl::string_view path) {
  std::vector<uint32_t> indices;
  while (!pattern.empty()) {
    if (absl::ConsumePrefix(&pattern, "[]")) {
      const std::optional<uint32_t> index = ConsumeIndex(path);
      if (!index) return std::nullopt;
      indices.push_back(*index);
    } else if (absl::ConsumePrefix(&path, pattern.substr(0, 1))) {
      pattern.remove_prefix(1);
    } else {
      return std::nullopt;
    }
  }
  return path.empty() ? std::optional(indices) : std::nullopt;
}

absl::StatusOr<uint64_t> ValueOf(const BoundField& given, const Type& type) {
  if (given.size == type.size)
    return type.scalar == scalar::kBool ? uint64_t{given.bits != 0}
                                        : given.bits & type.scalar.mask();
  if (given.size != 0)
    return Invalid("it has ", type.size, " bytes, and is given ", given.size, "; correct the size");
  // Front ends store a block's booleans as integers.
  const bool is_truth = type.scalar.is_integer() && (given.text == "true" || given.text == "false");
  return scalar::Parse(is_truth ? scalar::kBool : type.scalar, given.text);
}

class Binder {
 public:
  Binder(const Module& module, const Resources& resources, Facts& facts)
      : module_(module), resources_(resources), facts_(facts) {}

  absl::Status Bind(const BoundField& given) {
    const absl::string_view path = given.path;
    bool found = false;
    for (const Resource& resource : resources_.list) {
      if (!absl::StartsWith(path, resource.name)) continue;
      for (const uint32_t index : resource.fields) {
        const Field& field = resources_.fields[index];
        const auto indices = Match(resources_.PathOf(field).substr(resource.name.size()),
                                   path.substr(resource.name.size()));
        if (!indices || indices->size() != field.dimensions.size()) continue;
        found = true;
        const absl::Status status = BindScalar(resource, field, *indices, given);
        if (!status.ok()) return Invalid("cannot bind ", Printable(path), ": ", status.message());
      }
    }
    return found ? absl::OkStatus() : NoSuchField(path);
  }

 private:
  absl::Status NoSuchField(absl::string_view path) const {
    std::vector<std::string> names;
    for (const Resource& resource : resources_.list) {
      for (const uint32_t index : resource.fields) {
        const Field& field = resources_.fields[index];
        if (MayBeWritten(resource, field) || field.first_leaf == kAbsent) continue;
        names.push_back(absl::StrReplaceAll(resources_.PathOf(field), {{"[]", "[0]"}}));
      }
    }
    return Invalid("there is no field \"", Printable(path), "\"; ",
                   names.empty() ? "the module has no push-constant or uniform fields"
                                 : absl::StrCat("the nearest are ", NearestNames(path, names),
                                                ", and foldry inspect lists them all"));
  }

  bool IsReadOnly(const Resource& resource, const Field& field) const {
    return field.non_writable || module_.defs[resource.variable].Is(Def::kNonWritable);
  }

  bool MayBeWritten(const Resource& resource, const Field& field) const {
    return resource.kind == FOLDRY_RESOURCE_STORAGE_BUFFER && !IsReadOnly(resource, field);
  }

  bool HasWritableAlias(const Resource& resource) const {
    for (const Resource& other : resources_.list) {
      if (&other == &resource || other.kind != resource.kind || other.set != resource.set ||
          other.binding != resource.binding) {
        continue;
      }
      for (const uint32_t index : other.fields) {
        if (MayBeWritten(other, resources_.fields[index])) return true;
      }
    }
    return false;
  }

  absl::Status BindScalar(const Resource& resource, const Field& field,
                          const std::vector<uint32_t>& indices, const BoundField& given) {
    if (MayBeWritten(resource, field) || HasWritableAlias(resource)) {
      return Invalid(
          "it is in a writable buffer; declare the buffer readonly, or pass the value as a "
          "push constant");
    }
    const Type& type = facts_.types[field.type];
    if (type.shape != Shape::kScalar) return Invalid("only integers and IEEE floats can be bound");
    const Inst& variable = module_.InstOf(resource.variable);
    const TypeIndex content_type = module_.ContentOf(variable);
    const Type& content = facts_.types[content_type];
    const uint32_t block_leaves = facts_.types[resource.type].leaves;
    if (field.first_leaf == kAbsent || content.leaves == 0 || block_leaves == 0) {
      return Invalid("it is in an array whose length is not fixed, or in a block of ",
                     kMeasureLimit, " scalars or more; bind only fields of smaller, fixed blocks");
    }
    uint32_t leaf = field.first_leaf;
    for (size_t i = 0; i < indices.size(); ++i) {
      const Dimension& dimension = resources_.dimensions[field.dimensions.first + i];
      if (indices[i] >= dimension.count) {
        return Invalid("index ", indices[i], " is out of range; give one from 0 to ",
                       dimension.count - 1);
      }
      leaf += indices[i] * dimension.leaves;
    }
    FOLDRY_ASSIGN_OR_RETURN(const uint64_t bits, ValueOf(given, type));
    Fact& pointer = facts_[resource.variable];
    if (pointer.is_unknown()) {
      const uint32_t first = facts_.leaves.size();
      pointer =
          variable.op == Op::OpVariable ? Fact::At(first) : UntypedPointerTo(content_type, first);
      facts_.leaves.resize(facts_.leaves.size() + content.leaves, kAnything);
    }
    Range& value = facts_.leaves[pointer.first_leaf() + leaf];
    if (value.is_constant() && value.first != bits)
      return Invalid("it is given two different values; keep one");
    value = Range::Exactly(bits);
    return absl::OkStatus();
  }

  const Module& module_;
  const Resources& resources_;
  Facts& facts_;
};

}  // namespace

absl::Status BindFields(const Module& module, const Resources& resources, const Options& options,
                        Facts& facts) {
  Binder binder(module, resources, facts);
  for (const BoundField& given : options.bind) FOLDRY_RETURN_IF_ERROR(binder.Bind(given));
  return absl::OkStatus();
}

}  // namespace foldry::spirv
