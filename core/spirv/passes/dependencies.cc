// Escape analysis for the variables that stay in memory. A variable and the parameters that it is
// passed to form one object. An object is tracked if all its accesses are plain loads and stores:
// its contents can then fold, and its stores matter only if something loads from it.
//
//   g = 4; f(g);         =>    g and f's parameter are one tracked object
//   atomicAdd(h, 1);     =>    h has escaped, so every store to it is an effect

#include "core/spirv/passes/dependencies.h"

#include <utility>

namespace foldry::spirv {
namespace {

using spv::StorageClass;

class DependencyFinder {
 public:
  DependencyFinder(Module& module, const Bodies& bodies, Arena& scratch)
      : module_(module), bodies_(bodies) {
    found_.object_of = PlainVector<ObjectIndex>(module.defs.size(), module.arena);
    found_.calls.Reset(module.functions.size(), module.calls.size(), module.arena);
    found_.effects.Reset(module.blocks.size(), module.blocks.size(), module.arena);
    found_.objects.reserve(32, module.arena);
    found_.objects.push_back({});
    leader_.reserve(64, scratch);
    calls_.reserve(module.calls.size(), scratch);
    leader_.push_back(0);
    pointers_.reserve(bodies.insts.size() / 4, scratch);
    accesses_.reserve(bodies.insts.size() / 3, scratch);
  }

  Dependencies Run() && {
    for (const InstIndex index : module_.variables) AddObject(module_.insts[index]);
    for (const InstIndex index : bodies_.notable) Classify(index, module_.insts[index]);
    FindEscapes();
    FindTakenFunctions();
    // Nothing else can take the address of a variable or a function.
    for (const InstIndex index : module_.statements) VisitGlobal(module_.insts[index]);
    for (const InstIndex index : module_.special) VisitGlobal(module_.insts[index]);
    for (const InstIndex index : module_.trailer) VisitGlobal(module_.insts[index]);
    OpenFunctions();
    for (const InstIndex index : calls_) PassArguments(module_.insts[index]);
    for (const Id pointer : pointers_)
      found_.object_of[pointer] = Leader(found_.object_of[pointer]);
    found_.loads.Reset(found_.objects.size(), accesses_.size(), module_.arena);
    found_.stores.Reset(found_.objects.size(), accesses_.size(), module_.arena);
    for (const InstIndex index : accesses_) SettleAccess(index, module_.insts[index]);
    return std::move(found_);
  }

 private:
  void AddObject(const Inst& inst) {
    const Def& def = module_.defs[inst.result];
    const Type& pointer = module_.types[def.type];
    if (pointer.shape != Shape::kPointer) return;
    const Type& pointee =
        module_.types[def.Is(Def::kVariable) ? module_.ContentOf(inst) : pointer.element];
    Object object{.variable = inst.op == Op::OpFunctionParameter ? Id{} : inst.result};
    object.is_local = pointer.storage == StorageClass::Function;
    object.is_own = object.is_local || pointer.storage == StorageClass::Private;
    object.is_volatile = def.Is(Def::kVolatile) || pointee.is_volatile;
    const bool has_own_memory =
        object.is_own || (pointer.storage == StorageClass::Workgroup && !MayOverlap(def, pointee));
    // Then nothing depends on which object a pointer leads to.
    if (!has_own_memory && !module_.has_volatile) return;
    object.tracked = has_own_memory && pointer.element != 0 && !object.is_volatile &&
                     !inst.Is(Inst::kUnknown) && !def.Is(Def::kLinked);
    leader_.push_back(found_.objects.size());
    found_.objects.push_back(object);
    SetObject(inst.result, leader_.back());
  }

  // Workgroup blocks, alone or in arrays, all start at the same address.
  bool MayOverlap(const Def& variable, const Type& content) const {
    return variable.Is(Def::kAliased) || module_.defs[content.id].Is(Def::kBlock) ||
           module_.Has(spv::Capability::WorkgroupMemoryExplicitLayoutKHR);
  }

  void SetObject(Id pointer, ObjectIndex object) {
    found_.object_of[pointer] = object;
    pointers_.push_back(pointer);
    if (module_.defs[pointer].Is(Def::kPinned)) Escape(pointer);
  }

  ObjectIndex Leader(ObjectIndex object) {
    while (leader_[object] != object) object = leader_[object] = leader_[leader_[object]];
    return object;
  }

  void Escape(Id pointer) { found_.objects[Leader(found_.object_of[pointer])].tracked = false; }

  void Classify(InstIndex index, Inst& inst) {
    module_.ForEachMaybeId(inst, [&](Id id) { TakeFunction(inst, id); });
    switch (inst.op) {
      case Op::OpVariable:
      case Op::OpFunctionParameter:
        return AddObject(inst);
      case Op::OpAccessChain:
      case Op::OpInBoundsAccessChain:
      case Op::OpCopyObject:
        if (const ObjectIndex object = found_.object_of[module_.words[inst.at]]; object != 0) {
          SetObject(inst.result, object);
        }
        return;
      case Op::OpLoad:
        if (found_.object_of[module_.words[inst.at]] == 0 && inst.flags == 0 &&
            !module_.has_volatile)
          return;
        [[fallthrough]];
      case Op::OpStore:
      case Op::OpCopyMemory:
        return accesses_.push_back(index);
      case Op::OpFunctionCall:
        return calls_.push_back(index);
      default:
        if (inst.is_plain_debug()) return found_.debug_insts.push_back(index);
        if (inst.Is(Inst::kEffect) ? inst.family != Family::kFlow : MayReadVolatile(inst))
          found_.effects.Add(inst.block, index);
    }
  }

  // For the pure reads other than OpLoad, whose source is not traced.
  bool MayReadVolatile(const Inst& inst) const {
    return module_.has_volatile && (inst.access == Access::kLoad || inst.op == Op::OpImageRead ||
                                    inst.op == Op::OpImageSparseRead);
  }

  // Whether the object stays tracked though `user` takes a pointer into it.
  bool IsPlainUse(const Inst& user, Id pointer) const {
    switch (user.op) {
      case Op::OpAccessChain:
      case Op::OpInBoundsAccessChain:
      case Op::OpCopyObject:
        return found_.object_of[user.result] == found_.object_of[pointer];
      case Op::OpStore:
        if (module_.words[user.at + 1] == pointer) return false;
        [[fallthrough]];
      case Op::OpLoad:
      case Op::OpCopyMemory:
        return !user.Is(Inst::kOrdered | Inst::kUnknown);
      default:
        return user.op == Op::OpFunctionCall;
    }
  }

  void FindEscapes() {
    for (const Id pointer : pointers_) {
      Object& object = found_.objects[found_.object_of[pointer]];
      if (!object.tracked) continue;
      bodies_.users.ForEach(pointer, [&](InstIndex user) {
        object.tracked &= IsPlainUse(module_.insts[user], pointer);
      });
    }
  }

  void FindTakenFunctions() {
    for (const FunctionIndex function : bodies_.callees_first) {
      const Id id = module_.insts[module_.functions[function].header].result;
      InstIndex previous = 0;
      bodies_.users.ForEach(id, [&](InstIndex index) {
        Inst& user = module_.insts[index];
        // A call that also passes the function is listed twice in a row.
        const bool again = std::exchange(previous, index) == index;
        if (again || user.op != Op::OpFunctionCall || module_.words[user.at] != id)
          TakeFunction(user, id);
      });
    }
  }

  void TakeFunction(Inst& inst, Id id) {
    const FunctionIndex function = module_.FunctionOf(id);
    if (function == 0) return;
    module_.functions[function].open = true;
    inst.flags |= Inst::kTakesFunction;
    if (inst.block != 0) return;
    found_.referenced_by_globals.push_back(
        {static_cast<InstIndex>(&inst - module_.insts.data()), function});
  }

  void VisitGlobal(Inst& inst) {
    const bool only_describes = inst.op == Op::OpEntryPoint || inst.op == Op::OpExecutionMode ||
                                inst.op == Op::OpExecutionModeId ||
                                inst.op == Op::OpGroupDecorate ||
                                inst.family == Family::kAnnotation;
    if (only_describes && !inst.Is(Inst::kUnknown)) return;
    module_.ForEachMaybeId(inst, [&](Id id) { TakeFunction(inst, id); });
    if (only_describes) return;
    module_.ForEachId(inst, [&](Id id) {
      if (!inst.Is(Inst::kDebug) && found_.object_of[id] != 0) Escape(id);
      if (module_.defs[id].Is(Def::kFunction)) TakeFunction(inst, id);
    });
  }

  void OpenFunctions() {
    for (const EntryPoint& entry : module_.entry_points) {
      Function& function = module_.functions[entry.function];
      function.open |= function.parameter_count != 0;
    }
    for (const FunctionIndex index : bodies_.callees_first) {
      Function& function = module_.functions[index];
      const Def& def = module_.defs[module_.insts[function.header].result];
      function.open |= def.Is(Def::kLinked) || function.blocks.size() == 0;
      if (!function.open) continue;
      for (const InstIndex parameter : function.parameters())
        Escape(module_.insts[parameter].result);
    }
  }

  void PassArguments(const Inst& call) {
    const uint32_t* words = module_.OperandsOf(call);
    const FunctionIndex index = module_.FunctionOf(words[0]);
    const Function& callee = module_.functions[index];
    const InstIndex self = &call - module_.insts.data();
    found_.calls.Add(index, self);
    if (index == 0 || callee.open) found_.effects.Add(call.block, self);
    for (uint32_t i = 1; i < call.size; ++i) {
      const Id parameter =
          i <= callee.parameter_count ? module_.insts[callee.header + i].result : Id{};
      Unite(words[i], parameter);
    }
  }

  void Unite(Id argument, Id parameter) {
    const ObjectIndex a = Leader(found_.object_of[argument]);
    const ObjectIndex b = Leader(found_.object_of[parameter]);
    if (a == b) return;
    if (a == 0 || b == 0) {
      // The parameter may point anywhere.
      found_.objects[b].is_volatile |= b != 0 && module_.has_volatile;
      Escape(argument);
      return Escape(parameter);
    }
    Object& kept = found_.objects[b];
    const Object& other = found_.objects[a];
    const bool alike = kept.variable == 0 || other.variable == 0 ||
                       module_.defs[kept.variable].type == module_.defs[other.variable].type;
    if (kept.variable == 0) kept.variable = other.variable;
    kept.tracked &= other.tracked && alike;
    kept.shared = true;
    kept.is_volatile |= other.is_volatile;
    kept.is_own &= other.is_own;
    kept.is_local &= other.is_local;
    leader_[a] = b;
  }

  bool MayBeVolatile(Id pointer) const {
    const ObjectIndex object = found_.object_of[pointer];
    if (object != 0) return found_.objects[object].is_volatile;
    return module_.has_volatile;
  }

  void SettleAccess(InstIndex index, Inst& inst) {
    const uint32_t* words = module_.OperandsOf(inst);
    bool is_effect = inst.Is(Inst::kOrdered | Inst::kUnknown);
    if (inst.op != Op::OpStore) {
      const Id source = words[inst.op == Op::OpLoad ? 0 : 1];
      const ObjectIndex object = found_.object_of[source];
      if (found_.objects[object].tracked) found_.loads.Add(object, index);
      if (MayBeVolatile(source)) {
        is_effect = true;
        inst.flags |= Inst::kOrdered;
      }
    }
    if (inst.op != Op::OpLoad) {
      const ObjectIndex object = found_.object_of[words[0]];
      if (found_.objects[object].tracked) found_.stores.Add(object, index);
      is_effect |= !found_.objects[object].tracked;
    }
    if (is_effect) found_.effects.Add(inst.block, index);
  }

  Module& module_;
  const Bodies& bodies_;
  Dependencies found_;
  PlainVector<ObjectIndex> leader_;  // a union-find forest
  PlainVector<Id> pointers_;
  PlainVector<InstIndex> accesses_;
  PlainVector<InstIndex> calls_;
};

}  // namespace

Dependencies FindDependencies(Module& module, const Bodies& bodies, Arena& scratch) {
  return DependencyFinder(module, bodies, scratch).Run();
}

}  // namespace foldry::spirv
