#include "core/spirv/modes.h"

#include <algorithm>
#include <string>

#include "core/spirv/errors.h"

namespace foldry::spirv {
namespace {

constexpr uint32_t kAllFloatWidths = 16 | 32 | 64;

bool IsLocalSize(const Module& module, const Inst& inst) {
  const spv::ExecutionMode mode{module.words[inst.at + 1]};
  return mode == spv::ExecutionMode::LocalSize || mode == spv::ExecutionMode::LocalSizeId;
}

void ReadFloatControl(Module& module, const Inst& inst, uint32_t& keeps_denormals) {
  FloatControls& controls = module.float_controls;
  const uint32_t width = inst.size > 2 ? module.words[inst.at + 2] & kAllFloatWidths : 0;
  switch (spv::ExecutionMode{module.words[inst.at + 1]}) {
    case spv::ExecutionMode::DenormPreserve:
      keeps_denormals |= width;
      break;
    case spv::ExecutionMode::DenormFlushToZero:
      controls.flushes_denormals |= width;
      break;
    case spv::ExecutionMode::RoundingModeRTZ:
    case spv::ExecutionMode::RoundingModeRTPINTEL:
    case spv::ExecutionMode::RoundingModeRTNINTEL:
      controls.unknown_rounding |= width;
      break;
    case spv::ExecutionMode::FloatingPointModeALTINTEL:
      controls.unknown_rounding |= width;
      controls.flushes_denormals |= width;
      break;
    default:
      if (inst.Is(Inst::kUnknown)) {
        controls.unknown_rounding = controls.flushes_denormals = kAllFloatWidths;
      }
  }
}

// A decoration that we do not understand may give a function its own float modes, or let code
// elsewhere call it. Returns whether there is such a function.
bool LinkOpaqueFunctions(Module& module) {
  bool found = false;
  for (const Function& function : module.functions) {
    Def& def = module.defs[module.insts[function.header].result];
    if (!def.Is(Def::kOpaque)) continue;
    def.flags |= Def::kLinked;
    found = true;
  }
  return found;
}

}  // namespace

absl::Status ReadEntryPoints(Module& module) {
  const bool linked = LinkOpaqueFunctions(module) || module.Has(spv::Capability::Linkage);
  module.has_outside_callers = linked;
  if (module.entry_points.empty() && !linked && module.trailer.empty()) {
    return Malformed("there is no entry point, as if the file were truncated");
  }
  PlainVector<InstIndex> local_size(module.functions.size(), module.arena);
  PlainVector<uint32_t> keeps_denormals(module.functions.size(), module.arena);
  for (const InstIndex index : module.statements) {
    const Inst& inst = module.insts[index];
    if (inst.op != Op::OpExecutionMode && inst.op != Op::OpExecutionModeId) continue;
    const FunctionIndex function = module.FunctionOf(module.words[inst.at]);
    if (IsLocalSize(module, inst)) local_size[function] = index;
    ReadFloatControl(module, inst, keeps_denormals[function]);
  }
  FloatControls& controls = module.float_controls;
  // Whoever links this module chooses its modes.
  if (linked) controls.unknown_rounding = controls.flushes_denormals = kAllFloatWidths;
  controls.keeps_denormals = linked ? 0 : kAllFloatWidths;
  for (EntryPoint& entry : module.entry_points) {
    const Inst& inst = module.insts[entry.inst];
    const Id function = module.words[inst.at + 1];
    entry.function = function < module.defs.size() ? module.FunctionOf(function) : FunctionIndex{};
    if (module.functions[entry.function].blocks.size() == 0) {
      return Malformed("an entry point's function is missing, as if the file were truncated");
    }
    entry.model = spv::ExecutionModel{module.words[inst.at]};
    entry.name = std::string(module.StringAt(inst, 2));
    entry.first_interface = std::min<uint32_t>(3 + entry.name.size() / 4, inst.size);
    entry.local_size = local_size[entry.function];
    controls.keeps_denormals &= keeps_denormals[entry.function];
    module.ForEachId(inst, [&](Id id) {
      if (module.defs[id].Is(Def::kVariable)) --module.uses[id];
    });
  }
  return absl::OkStatus();
}

}  // namespace foldry::spirv
