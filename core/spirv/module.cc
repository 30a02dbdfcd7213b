#include "core/spirv/module.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace foldry::spirv {

static_assert(std::endian::native == std::endian::little, "words are read and written in place");

bool Module::Has(spv::Capability capability) const {
  return std::find(capabilities.begin(), capabilities.end(), capability) != capabilities.end();
}

absl::string_view Module::StringAt(const Inst& inst, uint32_t operand) const {
  if (operand >= inst.size) return "";
  const char* text = reinterpret_cast<const char*>(OperandsOf(inst) + operand);
  return {text, strnlen(text, sizeof(uint32_t) * (inst.size - operand))};
}

absl::string_view Module::NameOf(Id id) const { return StringAt(insts[AnnotationOf(id).name], 1); }

uint64_t Module::LiteralOf(const Inst& inst) const {
  const uint32_t* literal = OperandsOf(inst);
  const uint64_t bits = literal[0] | (inst.size > 1 ? uint64_t{literal[1]} << 32 : 0);
  return bits & TypeOf(inst.result).scalar.mask();
}

}  // namespace foldry::spirv
