#include "core/spirv/passes/roots.h"

#include "core/spirv/declarations.h"
#include "core/spirv/signature/resources.h"

namespace foldry::spirv {
namespace {

using spv::StorageClass;

// Whether a variable that no code uses is still part of what the module shows to its user.
bool IsInterface(StorageClass storage, const Options& options) {
  if (HoldsResources(storage)) return options.keep_bindings;
  return storage != StorageClass::Private && storage != StorageClass::Workgroup;
}

bool IsRootVariable(const Module& module, const Inst& inst, const Options& options) {
  const StorageClass storage{module.words[inst.at]};
  // An entry point's own list decides those that it must hold.
  const bool listed = module.version() >= 0x10400 || storage == StorageClass::Input ||
                      storage == StorageClass::Output;
  return module.defs[inst.result].Is(Def::kLinked | Def::kOpaque) || inst.Is(Inst::kUnknown) ||
         (IsInterface(storage, options) && (options.entry.empty() || !listed));
}

bool IsRoot(const Module& module, const Inst& inst, const Options& options,
            const PlainVector<Mark>& is_entry) {
  switch (inst.op) {
    case Op::OpEntryPoint:
    case Op::OpTypeForwardPointer:
    case Op::OpGroupDecorate:
    case Op::OpGroupMemberDecorate:
    case Op::OpUndef:
      return false;
    case Op::OpExecutionMode:
    case Op::OpExecutionModeId:
      return is_entry[module.FunctionOf(module.words[inst.at])] != 0;
    case Op::OpSource:
    case Op::OpSourceContinued:
    case Op::OpSourceExtension:
    case Op::OpString:
    case Op::OpModuleProcessed:
      return !options.strip_debug;
    case Op::OpExtInstImport:
      return !options.strip_debug || !IsDebugSet(module.StringAt(inst, 0));
    default:
      break;
  }
  if (inst.family == Family::kAnnotation) return false;
  const Def& def = module.defs[inst.result];
  if (inst.Is(Inst::kDebug)) return !options.strip_debug;
  if (def.Is(Def::kVariable)) return IsRootVariable(module, inst, options);
  if (inst.Is(Inst::kUnknown) || def.Is(Def::kOpaque | Def::kLinked)) return true;
  return !def.Is(Def::kType) && (inst.type == 0 || inst.place != Place::kModule);
}

}  // namespace

PlainVector<InstIndex> FindRoots(const Module& module, const Variant& variant) {
  PlainVector<InstIndex> roots;
  roots.reserve(64, variant.scratch);
  PlainVector<Mark> is_entry(module.functions.size(), variant.scratch);
  for (const EntryPoint* entry : variant.entries) {
    is_entry[entry->function] = 1;
    const Inst& inst = module.insts[entry->inst];
    module.ForEachId(inst, [&](Id id) {
      if (module.defs[id].Is(Def::kFunction | Def::kLocal | Def::kLabel)) return;
      if (!module.defs[id].Is(Def::kVariable) ||
          IsInterface(module.TypeOf(id).storage, variant.options)) {
        roots.push_back(module.defs[id].index);
      }
    });
    // Its list cannot be told from its other operands, so it cannot be shortened.
    if (inst.Is(Inst::kUnknown)) roots.push_back(entry->inst);
  }
  for (FunctionIndex function = 1; function < module.functions.size(); ++function) {
    const InstIndex header = module.functions[function].header;
    if (is_entry[function] != 0 || module.defs[module.insts[header].result].Is(Def::kLinked)) {
      roots.push_back(header);
    }
  }
  for (const PlainVector<InstIndex>* candidates : {&module.trailer, &module.statements}) {
    for (const InstIndex index : *candidates) {
      if (IsRoot(module, module.insts[index], variant.options, is_entry) &&
          (variant.stale_reflection.empty() || !variant.stale_reflection.contains(index))) {
        roots.push_back(index);
      }
    }
  }
  for (const SpecValue& value : variant.spec_values) {
    if (value.open) roots.push_back(value.inst);
  }
  // Nothing need refer to them, yet they set the size of the workgroup.
  for (const Id size : module.workgroup_sizes) roots.push_back(module.defs[size].index);
  return roots;
}

}  // namespace foldry::spirv
