#include "core/spirv/grammar.h"

#include <algorithm>
#include <iterator>

#include "absl/strings/str_cat.h"

namespace foldry::spirv {
namespace {

#include "spirv_grammar.inc"

}  // namespace

const OpInfo& Describe(Op op) {
  const auto opcode = static_cast<uint32_t>(op);
  if (opcode < kCoreOpcodes) [[likely]] {
    return kOps[opcode];
  }
  // The last opcode in the table is an unknown one.
  return kOps[kRowOf[std::min<size_t>(opcode, std::size(kRowOf) - 1)]];
}

bool EndsInPlainEnumerant(const OpInfo& info, absl::Span<const uint32_t> operands) {
  const size_t parameters = operands.size() - 1 - info.enum_at;
  return info.enum_at != 0xFF && parameters <= 1 && operands[info.enum_at] < 64 &&
         (kPlainEnumerants[2 * info.enum_kind + parameters] >> operands[info.enum_at] & 1) != 0;
}

absl::Span<const Operand> Operands(uint16_t first, uint8_t count) {
  return {kOperands + first, count};
}

uint8_t KindOf(NamedKind kind) { return kNamedKinds[static_cast<int>(kind)]; }

const Enumerant* FindEnumerant(uint8_t kind, uint32_t value) {
  const Enumerant* begin = kEnumerants + kFirstEnumerantOf[kind];
  const Enumerant* end = kEnumerants + kFirstEnumerantOf[kind + 1];
  // Core values are mostly their own positions.
  if (value < end - begin && begin[value].value == value) return begin + value;
  const Enumerant* found = std::lower_bound(
      begin, end, value,
      [](const Enumerant& other, uint32_t wanted) { return other.value < wanted; });
  return found != end && found->value == value ? found : nullptr;
}

std::string EnumerantName(NamedKind kind, uint32_t value) {
  const Enumerant* enumerant = FindEnumerant(KindOf(kind), value);
  return enumerant != nullptr ? enumerant->name : absl::StrCat(value);
}

bool ImpliesShader(spv::Capability capability) {
  return std::ranges::count(kShaderCapabilities, static_cast<uint32_t>(capability)) != 0;
}

bool IsKnownExtension(absl::string_view name) {
  // It adds no opcode or enumerant, so the grammar never mentions it.
  if (name == "SPV_KHR_non_semantic_info") return true;
  return std::binary_search(std::begin(kExtensions), std::end(kExtensions), name,
                            [](absl::string_view a, absl::string_view b) { return a < b; });
}

}  // namespace foldry::spirv
