#include "core/spirv/unsupported.h"

#include <array>

#include "core/spirv/errors.h"

namespace foldry::spirv {
namespace {

constexpr spv::Capability kLongComposites{6089};
constexpr spv::Capability kSpecConditional{6245};

struct Refusal {
  Op op;
  const char* name;
};

// The first four add operands to the instruction before them. The rest make whole parts of the
// module depend on a constant.
constexpr std::array<Refusal, 8> kRefusals = {{
    {Op{6090}, "OpTypeStructContinuedINTEL"},
    {Op{6091}, "OpConstantCompositeContinuedINTEL"},
    {Op{6092}, "OpSpecConstantCompositeContinuedINTEL"},
    {Op{6096}, "OpCompositeConstructContinuedINTEL"},
    {Op{6248}, "OpConditionalExtensionINTEL"},
    {Op{6249}, "OpConditionalEntryPointINTEL"},
    {Op{6250}, "OpConditionalCapabilityINTEL"},
    {Op{6254}, "OpConditionalCopyObjectINTEL"},
}};

// The validator lets this pass, though a function's values are defined only while it runs.
bool GraphUsesLocalValue(const Module& module) {
  bool found = false;
  for (const InstIndex index : module.trailer) {
    module.ForEachId(module.insts[index], [&](Id id) { found |= module.defs[id].Is(Def::kLocal); });
  }
  return found;
}

}  // namespace

absl::Status RefuseUnsupported(const Module& module) {
  if (!module.graph_entries.empty() && GraphUsesLocalValue(module))
    return Unsupported("a graph that uses a value of a function");
  if (!module.Has(kLongComposites) && !module.Has(kSpecConditional)) return absl::OkStatus();
  for (const Inst& inst : module.insts) {
    for (const Refusal& refusal : kRefusals) {
      if (inst.op == refusal.op) return Unsupported(refusal.name);
    }
  }
  return absl::OkStatus();
}

}  // namespace foldry::spirv
