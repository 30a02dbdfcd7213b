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

}  // namespace

absl::Status RefuseUnsupported(const Module& module) {
  if (!module.Has(kLongComposites) && !module.Has(kSpecConditional)) return absl::OkStatus();
  for (const Inst& inst : module.insts) {
    for (const Refusal& refusal : kRefusals) {
      if (inst.op == refusal.op) return Unsupported(refusal.name);
    }
  }
  return absl::OkStatus();
}

}  // namespace foldry::spirv
