#include <algorithm>
#include <bit>
#include <utility>

#include "core/base/status.h"
#include "core/graph/ranges.h"
#include "core/graph/verifier.h"
#include "core/scalar/text.h"

namespace foldry::graph {
namespace {

// Names go into protobuf strings and SPIR-V literals, which need UTF-8 without a NUL.
bool IsNameText(absl::string_view text) {
  constexpr std::array<uint32_t, 5> kLeast = {1, 0, 0x80, 0x800, 0x10000};
  for (size_t i = 0; i < text.size();) {
    const auto lead = static_cast<uint8_t>(text[i++]);
    const int ones = std::countl_one(lead);
    if (ones == 1 || ones > 4) return false;
    uint32_t code = lead & (0x7F >> ones);
    for (int rest = ones - 1; rest > 0; --rest, ++i) {
      if (i == text.size() || (text[i] & 0xC0) != 0x80) return false;
      code = code << 6 | (text[i] & 0x3F);
    }
    if (code < kLeast[ones] || code > 0x10FFFF || (code >= 0xD800 && code < 0xE000)) return false;
  }
  return true;
}

absl::Status CheckName(absl::string_view name) {
  if (!name.empty() && name.size() <= kMaxNameBytes && IsNameText(name)) return absl::OkStatus();
  return Invalid("the name ", Quoted(name), " must be 1 to ", kMaxNameBytes,
                 " bytes of UTF-8 without a NUL");
}

absl::Status CheckRoom(size_t count, const char* what) {
  if (count < kMaxDeclarations) return absl::OkStatus();
  return Invalid("a graph may have at most ", kMaxDeclarations, " ", what, "; split it");
}

absl::Status CheckAgrees(absl::string_view name, Type type, std::optional<uint64_t> known,
                         uint64_t bits) {
  if (!known || *known == bits) return absl::OkStatus();
  return Invalid(Quoted(name), " is already ", scalar::Format(type.scalar, *known),
                 ", so it cannot be bound to ", scalar::Format(type.scalar, bits));
}

absl::Status TooLarge(const Buffer& temporary) {
  return Invalid("temporary ", Quoted(temporary.name), " may have at most ", kMaxTemporarySize,
                 " elements; split it, or make it an argument");
}

}  // namespace

absl::Status DeclarationVerifier::SetName(std::string name) {
  FOLDRY_RETURN_IF_ERROR(CheckName(name));
  program_.name = std::move(name);
  return absl::OkStatus();
}

absl::Status DeclarationVerifier::Claim(const std::string& name) {
  FOLDRY_RETURN_IF_ERROR(CheckName(name));
  if (names_.insert(name).second) return absl::OkStatus();
  return Invalid("two buffers or scalars are named ", Quoted(name), "; rename one");
}

absl::Status DeclarationVerifier::Add(Buffer buffer) {
  FOLDRY_RETURN_IF_ERROR(CheckRoom(program_.buffers.size(), "buffers"));
  FOLDRY_RETURN_IF_ERROR(Claim(buffer.name));
  const std::string what = absl::StrCat("buffer ", Quoted(buffer.name));
  if (buffer.space == Space::kArgument) {
    if (buffer.slot > kMaxSlot) return Invalid(what, " has a slot above ", kMaxSlot);
    if (buffer.rank > kMaxRank) return Invalid(what, " has a rank above ", kMaxRank);
    if (!slots_.insert(buffer.slot).second) {
      return Invalid(what, " has slot ", buffer.slot, ", which is taken; give each its own");
    }
    buffer.size = 0;
  } else if (buffer.space == Space::kTemporary) {
    if (buffer.size > kMaxTemporarySize) return TooLarge(buffer);
    buffer.slot = buffer.rank = 0;
  } else {
    const uint64_t limit = buffer.space == Space::kPrivate ? kMaxPrivateBytes : kMaxWorkgroupBytes;
    if (buffer.size == 0 || buffer.bytes() > limit) {
      return Invalid(what, " must have at least one element and at most ", limit, " bytes");
    }
    buffer.slot = buffer.rank = 0;
  }
  program_.buffers.push_back(std::move(buffer));
  return absl::OkStatus();
}

absl::Status DeclarationVerifier::Add(Scalar scalar) {
  FOLDRY_RETURN_IF_ERROR(CheckRoom(program_.scalars.size(), "scalars"));
  FOLDRY_RETURN_IF_ERROR(Claim(scalar.name));
  const std::string what = absl::StrCat("scalar ", Quoted(scalar.name));
  if (scalar.type.is_vector()) return Invalid(what, " cannot be a vector");
  if (scalar.min || scalar.max) {
    if (!scalar.type.is_integer()) return Invalid(what, " is no integer, so it has no range");
    const Interval declared = DeclaredInterval(scalar);
    if (declared.min > declared.max) return Invalid(what, " has a minimum above its maximum");
    // One spelling for each range.
    scalar.min = BitsOf(scalar.type, declared.min);
    scalar.max = BitsOf(scalar.type, declared.max);
    if (declared.Contains(Interval::Of(scalar.type))) scalar.min = scalar.max = std::nullopt;
  }
  program_.scalars.push_back(std::move(scalar));
  return absl::OkStatus();
}

absl::Status DeclarationVerifier::AddKernel(std::string name,
                                            std::array<uint32_t, 3> workgroup_size) {
  FOLDRY_RETURN_IF_ERROR(CheckRoom(program_.kernels.size(), "kernels"));
  FOLDRY_RETURN_IF_ERROR(CheckName(name));
  if (!kernel_names_.insert(name).second) {
    return Invalid("two kernels are named ", Quoted(name), "; rename one");
  }
  const Wide invocations = Wide{workgroup_size[0]} * workgroup_size[1] * workgroup_size[2];
  if (invocations == 0 || invocations > kMaxWorkgroupSize) {
    return Invalid("kernel ", Quoted(name), " must have 1 to ", kMaxWorkgroupSize,
                   " invocations in a workgroup");
  }
  program_.kernels.push_back({std::move(name), workgroup_size, {}});
  return absl::OkStatus();
}

absl::Status BindField(Buffer& buffer, Field field, uint64_t bits) {
  const std::string name = absl::StrCat(buffer.name, ".", field.name());
  if (buffer.space != Space::kArgument) {
    return Invalid(Quoted(name), " does not exist: only argument buffers have fields");
  }
  if (field.has_dimension() && field.dimension >= buffer.rank) {
    return Invalid(Quoted(name), " does not exist: the buffer's rank is ", buffer.rank);
  }
  if (field.kind == Field::kExtent && ValueOf(kI32, bits) < 0) {
    return Invalid(Quoted(name), " cannot be negative");
  }
  const std::optional<uint64_t> known = buffer.Known(field);
  if (!known) buffer.bound[field] = bits;
  return CheckAgrees(name, field.type(), known, bits);
}

absl::Status SettleSize(Buffer& temporary) {
  const Nodes& nodes = temporary.size_nodes;
  if (nodes.empty()) return absl::OkStatus();
  Wide size = 1;
  for (const NodeId count : nodes.back().operands()) {
    if (nodes[count].op != Op::kConst) return absl::OkStatus();
    size *= std::max<Wide>(ValueOf(kI32, nodes[count].immediate), 0);
  }
  if (size > kMaxTemporarySize) return TooLarge(temporary);
  temporary.size = static_cast<uint32_t>(size);
  temporary.size_nodes.clear();
  return absl::OkStatus();
}

absl::Status BindScalar(Scalar& scalar, uint64_t bits) {
  FOLDRY_RETURN_IF_ERROR(CheckAgrees(scalar.name, scalar.type, scalar.bound, bits));
  if (scalar.min && !DeclaredInterval(scalar).Contains(ValueOf(scalar.type, bits))) {
    const scalar::Type type = scalar.type.scalar;
    return Invalid(Quoted(scalar.name), " is declared to be from ",
                   scalar::Format(type, *scalar.min), " to ", scalar::Format(type, *scalar.max),
                   ", so it cannot be bound to ", scalar::Format(type, bits));
  }
  scalar.bound = bits;
  return absl::OkStatus();
}

}  // namespace foldry::graph
