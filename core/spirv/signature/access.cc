#include "core/spirv/signature/access.h"

#include <algorithm>
#include <optional>
#include <tuple>
#include <utility>

#include "core/base/hash_map.h"

namespace foldry::spirv {
namespace {

using spv::StorageClass;

constexpr uint32_t kAllFields = kMeasureLimit;
constexpr uint8_t kWrites = Usage::kStored | Usage::kChanged;
// Most accesses are a chain on a variable. Longer walks are remembered, so that none is repeated.
constexpr int kStepsWithoutMemory = 3;
constexpr size_t kWalksPerInstruction = 8;
// Flags beside those of Usage: some walk came here, and one from a returned value did.
constexpr uint8_t kReached = 32;
constexpr uint8_t kReturned = 64;
// A longer list would be copied into each function of a chain of calls.
constexpr size_t kMostReturned = 256;

bool IsOwn(StorageClass storage) {
  return storage == StorageClass::Function || storage == StorageClass::Private;
}

bool IsRawAddress(StorageClass storage) {
  return storage == StorageClass::PhysicalStorageBuffer ||
         storage == StorageClass::CrossWorkgroup || storage == StorageClass::Generic;
}

}  // namespace

class AccessTracer {
 public:
  AccessTracer(const Module& module, const CodeView& view)
      : module_(module), view_(view), scanned_(module.functions.size()) {
    usage_.flags = PlainVector<Mark>(module.globals.limit);
    walks_.reserve(128);
    flagged_.reserve(32);
    usage_.fields.reserve(128);
  }

  Usage Run(absl::Span<const FunctionIndex> functions) && {
    functions_.Append(functions);
    while (!functions_.empty()) {
      const FunctionIndex function = functions_.back();
      functions_.pop_back();
      if (std::exchange(scanned_[function], 1) != 0) continue;
      ScanFunction(module_.functions[function]);
    }
    FinishWalks();
    return std::move(usage_);
  }

  // Finds the Passing of each function that has one, callees first.
  void FindPassings() {
    // Code elsewhere may pass anything, and a Private variable is a way round the parameters.
    if (module_.has_outside_callers || HasPrivateReferences()) return;
    std::vector<std::vector<FunctionIndex>> callers(module_.functions.size());
    PlainVector<uint32_t> callees_left(module_.functions.size());
    std::vector<FunctionIndex> ready;
    for (FunctionIndex index = 1; index < module_.functions.size(); ++index) {
      if (!view_.Has(module_.functions[index].header) || !SharesReferences(index)) continue;
      ForEachKept(module_.functions[index], [&](const Inst& inst) {
        if (inst.op != Op::OpFunctionCall) return;
        const FunctionIndex callee = module_.FunctionOf(Operand(inst, 0));
        if (!SharesReferences(callee)) return;
        callers[callee].push_back(index);
        ++callees_left[index];
      });
      if (callees_left[index] == 0) ready.push_back(index);
    }
    while (!ready.empty()) {
      const FunctionIndex function = ready.back();
      ready.pop_back();
      if (!FindPassing(function)) continue;
      for (const FunctionIndex caller : callers[function]) {
        if (--callees_left[caller] == 0) ready.push_back(caller);
      }
    }
  }

  // See PartTracer::Trace. It leaves the tracer ready for the next part.
  SparseUsage RunPart(FunctionIndex root, std::vector<FunctionIndex>& independent) {
    WalkPart(root, independent);
    SparseUsage part{.untraced = usage_.untraced};
    for (const InstIndex variable : flagged_) {
      const StorageClass storage = module_.TypeOf(module_.insts[variable].result).storage;
      if (storage != StorageClass::Private) part.uses.push_back({variable, usage_.flags[variable]});
    }
    ForgetPart();
    return part;
  }

 private:
  // All that a caller needs to know of a function that takes or returns references. With this, the
  // caller is traced without it.
  struct Passing {
    std::vector<uint8_t> parameters;  // the flags of the accesses through each
    std::vector<Id> returned;         // the variables that its result may refer to
    bool returns_untraced = false;
  };

  // A function has none if it stores a reference through a pointer, or returns one that it took.
  bool FindPassing(FunctionIndex index) {
    const Function& function = module_.functions[index];
    std::vector<FunctionIndex> independent;
    WalkPart(index, independent);
    usage_.untraced = false;
    BranchToSources({0, kReturned, 0, kAllFields}, module_.insts[function.header].result);
    FinishWalks();
    Passing passing{.returns_untraced = usage_.untraced};
    for (const InstIndex variable : flagged_) {
      if ((usage_.flags[variable] & kReturned) != 0)
        passing.returned.push_back(module_.insts[variable].result);
    }
    bool is_complete = !sources_.contains(0) && passing.returned.size() <= kMostReturned;
    for (const InstIndex parameter : function.parameters()) {
      passing.parameters.push_back(parameter_flags_[module_.insts[parameter].result]);
      is_complete &= (passing.parameters.back() & kReturned) == 0;
    }
    ForgetPart();
    if (is_complete) passings_[index] = std::move(passing);
    return is_complete;
  }

  void WalkPart(FunctionIndex root, std::vector<FunctionIndex>& independent) {
    for (functions_.push_back(root); !functions_.empty();) {
      const FunctionIndex function = functions_.back();
      functions_.pop_back();
      if (std::exchange(scanned_[function], 1) != 0) continue;
      seen_.push_back(function);
      if (function != root && (passings_.contains(function) || !SharesReferences(function))) {
        independent.push_back(function);
      } else {
        ScanFunction(module_.functions[function]);
      }
    }
    FinishWalks();
  }

  void ForgetPart() {
    for (const InstIndex variable : flagged_) usage_.flags[variable] = 0;
    for (const FunctionIndex function : seen_) scanned_[function] = 0;
    usage_.untraced = false;
    usage_.fields.clear();
    flagged_.clear();
    seen_.clear();
    sources_.clear();
    parameter_flags_.clear();
    walked_.clear();
  }

  void FinishWalks() {
    while (!walks_.empty()) {
      Walk walk = walks_.back();
      walks_.pop_back();
      while (Step(walk)) ++walk.steps;
    }
  }

  bool HasPrivateReferences() {
    if (!has_private_references_) {
      has_private_references_ = std::ranges::any_of(module_.variables, [this](InstIndex index) {
        const Id variable = module_.insts[index].result;
        return IsOwn(module_.TypeOf(variable).storage) && MayLeadToResource(variable);
      });
    }
    return *has_private_references_;
  }

  // Whether a reference can pass between the function's body and its callers.
  bool SharesReferences(FunctionIndex callee) {
    const Function& function = module_.functions[callee];
    if (function.blocks.size() == 0) return false;
    bool passes =
        HasPrivateReferences() || module_.TypeOf(module_.insts[function.header].result).refers;
    for (const InstIndex index : function.parameters()) {
      const Id parameter = module_.insts[index].result;
      const Type& type = module_.TypeOf(parameter);
      const bool is_shared =
          type.shape == Shape::kPointer && type.storage == StorageClass::Workgroup;
      passes |= !is_shared && MayLeadToResource(parameter);
    }
    return passes;
  }

  void Flag(InstIndex variable, uint8_t flags) {
    if (usage_.flags[variable] == 0 && flags != 0) flagged_.push_back(variable);
    usage_.flags[variable] |= flags;
  }

  // An access to some fields of what `id` points to.
  struct Walk {
    Id id;
    uint8_t flags;
    uint32_t first_field;
    uint32_t field_count;
    int steps = 0;
  };

  // 0 for a constant that folding made.
  Id Resolve(Id id) const {
    const Id replacement = id < view_.replacement.size() ? view_.replacement[id] : Id{};
    if (replacement == 0) return id;
    return replacement < view_.replacement.size() ? replacement : Id{};
  }
  Id Operand(const Inst& inst, uint32_t position) const {
    return position < inst.ids ? Resolve(module_.words[inst.at + position]) : Id{};
  }

  template <typename Visit>
  void ForEachInput(const Inst& inst, Visit visit) const {
    const bool by_edge = inst.op == Op::OpPhi && !view_.edges.empty();
    const EdgeIndex first_edge = module_.blocks[inst.block].predecessors.first;
    module_.ForEachIdPosition(inst, [&](uint32_t i) {
      if (!by_edge || view_.edges[first_edge + i] != 0) visit(Resolve(module_.words[inst.at + i]));
    });
    module_.ForEachMaybeId(inst, visit);
  }

  void NoteUse(Id id) {
    const Def& def = module_.defs[id];
    if (def.Is(Def::kVariable)) Flag(def.index, Usage::kUsed);
    if (def.Is(Def::kFunction)) functions_.push_back(module_.FunctionOf(id));
  }

  template <typename Visit>
  void ForEachKept(const Function& function, Visit visit) const {
    const absl::Span<const InstIndex> all = view_.notable;
    for (const InstIndex* next =
             std::lower_bound(all.begin(), all.end(), function.parameters().limit);
         next != all.end() && *next < function.limit; ++next) {
      if (view_.Has(*next)) visit(module_.insts[*next]);
    }
  }

  void ScanFunction(const Function& function) {
    ForEachKept(function, [this](const Inst& inst) { Scan(inst); });
  }

  void Scan(const Inst& inst) {
    if (inst.op == Op::OpPhi && !module_.TypeOf(inst.result).refers) return;
    if (inst.flags != 0 || (inst.op != Op::OpAccessChain && inst.op != Op::OpLoad)) {
      return ScanAnyAccess(inst);
    }
    const Id pointer = Resolve(module_.words[inst.at]);
    NoteUse(pointer);
    if (inst.op == Op::OpLoad) StartLoad(pointer);
  }

  void StartLoad(Id pointer) {
    // Loading an image gives a reference to it, and reads no texel.
    const Type& type = module_.TypeOf(pointer);
    if (type.shape != Shape::kPointer || type.storage != StorageClass::UniformConstant)
      Start(pointer, Usage::kLoaded);
  }

  [[gnu::noinline]] void ScanAnyAccess(const Inst& inst) {
    ForEachInput(inst, [&](Id id) {
      if (!inst.Is(Inst::kDebug) || HoldsResources(module_.TypeOf(id).storage)) NoteUse(id);
    });
    if (inst.Is(Inst::kDebug)) return;
    const Id first = Operand(inst, 0);
    switch (inst.access) {
      case Access::kLoad:
        return StartLoad(first);
      case Access::kStore:
        Start(first, kWrites);
        return NoteStoredReference(first, Operand(inst, 1));
      case Access::kAtomicLoad:
        return Start(first, Usage::kAtomic);
      case Access::kAtomic:
        return Start(first, Usage::kAtomic | Usage::kChanged);
      case Access::kReference:
        return ScanReference(inst, first);
      case Access::kRead:
        return ForEachInput(inst, [this](Id id) { Start(id, Usage::kLoaded); });
      case Access::kOther:
        return ScanOther(inst, first);
      case Access::kNone:
      case Access::kChain:
      case Access::kUntypedChain:
        return;
    }
  }

  [[gnu::noinline]] void ScanReference(const Inst& inst, Id first) {
    if (inst.op == Op::OpArrayLength) {
      const auto members = module_.types.MembersOf(module_.types[module_.TypeOf(first).element]);
      if (const uint32_t index = module_.words[inst.at + 1]; index < members.size()) {
        walks_.push_back(
            {first, 0, members[index].fields_before, module_.types[members[index].type].fields});
      }
    } else if (inst.op == kOpUntypedArrayLength) {
      Start(Operand(inst, 1), 0, /*whole=*/true);
    } else if (inst.op == Op::OpReturnValue && module_.TypeOf(first).refers) {
      const Function& function = module_.functions[module_.blocks[inst.block].function];
      sources_[module_.insts[function.header].result].push_back(first);
    } else if (inst.op == Op::OpFunctionCall) {
      const Function& callee = module_.functions[module_.FunctionOf(first)];
      if (callee.blocks.size() == 0) return ScanOther(inst, first);
      const Passing* const passing = passings_.Find(module_.FunctionOf(first));
      for (uint32_t i = 1; i < inst.size && i <= callee.parameter_count; ++i) {
        const Id argument = Operand(inst, i);
        if (!MayLeadToResource(argument)) continue;
        if (passing == nullptr) {
          sources_[module_.insts[callee.header + i].result].push_back(argument);
        } else if (const uint8_t flags = passing->parameters[i - 1]; flags != 0) {
          Branch({0, static_cast<uint8_t>(flags & ~kReached), 0, kAllFields}, argument);
        }
      }
    }
  }

  [[gnu::noinline]] void ScanOther(const Inst& inst, Id first) {
    if (inst.op == Op::OpCopyMemory || inst.op == Op::OpCopyMemorySized) {
      const bool sized = inst.op == Op::OpCopyMemorySized;
      Start(first, kWrites, sized);
      Start(Operand(inst, 1), Usage::kLoaded, sized);
      return NoteStoredReference(first, Operand(inst, 1));
    }
    // Casts make another reference to the same thing.
    if (!inst.Is(Inst::kEffect) && (inst.op == Op::OpBitcast || inst.op == Op::OpConvertPtrToU))
      return;
    // What is not known to be pure may write through any pointer or handle that it takes.
    const bool may_write = inst.Is(Inst::kUnknown) || !Describe(inst.op).pure();
    uint8_t flags = Usage::kLoaded | (may_write ? kWrites : 0);
    if (inst.Is(Inst::kGlsl)) flags = inst.Is(Inst::kEffect) ? kWrites : uint8_t{Usage::kLoaded};
    ForEachInput(inst, [&](Id id) { Start(id, flags); });
  }

  bool MayLeadToResource(Id id) const {
    const Type& type = module_.TypeOf(id);
    if (module_.defs[id].Is(Def::kType | Def::kFunction)) return false;
    if (type.shape != Shape::kPointer) return type.refers;
    return IsOwn(type.storage) ? module_.types[type.element].refers : true;
  }

  void Start(Id id, uint8_t flags, bool whole = false) {
    const Type& type = module_.TypeOf(id);
    if (!type.refers || module_.defs[id].Is(Def::kType | Def::kFunction)) return;
    if (type.shape == Shape::kPointer) {
      usage_.untraced |= IsRawAddress(type.storage);
      if (!HoldsResources(type.storage) && type.storage != StorageClass::Image) return;
    }
    whole |= type.element == 0;
    walks_.push_back({id, flags, 0, whole ? kAllFields : module_.types[type.element].fields});
  }

  // Front ends keep images and buffer pointers in variables, until a legaliser has run.
  void NoteStoredReference(Id pointer, Id value) {
    if (!IsOwn(module_.TypeOf(pointer).storage) || !MayLeadToResource(value)) return;
    for (int step = 0;
         step < kStepsWithoutMemory && module_.InstOf(pointer).access == Access::kChain; ++step) {
      pointer = Operand(module_.InstOf(pointer), 0);
    }
    sources_[module_.InstOf(pointer).op == Op::OpVariable ? pointer : Id{}].push_back(value);
  }

  void Branch(Walk walk, Id to) {
    walk.id = to;
    walk.steps = kStepsWithoutMemory;
    walks_.push_back(walk);
  }

  void BranchToSources(const Walk& walk, Id of) {
    const std::vector<Id>* const found = sources_.Find(of);
    if (found == nullptr) return;
    for (const Id source : *found) Branch(walk, source);
  }

  static void Blur(Walk& walk) {
    walk.first_field = 0;
    walk.field_count = kAllFields;
  }

  void StepOverChain(const Inst& chain, Walk& walk) const {
    walk.id = Operand(chain, chain.access == Access::kUntypedChain ? 1 : 0);
    const bool has_element =
        chain.op == Op::OpPtrAccessChain || chain.op == Op::OpInBoundsPtrAccessChain;
    if (!has_element && chain.op != Op::OpAccessChain && chain.op != Op::OpInBoundsAccessChain)
      Blur(walk);
    if (walk.field_count == kAllFields) return;
    const Type* type = &module_.types[module_.TypeOf(walk.id).element];
    for (uint32_t i = has_element ? 2 : 1; i < chain.size; ++i) {
      if (type->shape != Shape::kStruct) {
        type = &module_.types[type->element];
        continue;
      }
      const Inst& constant = module_.InstOf(module_.words[chain.at + i]);
      const uint64_t index = constant.op == Op::OpConstant ? module_.LiteralOf(constant) : kAbsent;
      if (index >= type->count) return Blur(walk);
      const Member& member = module_.types.MembersOf(*type)[index];
      walk.first_field += member.fields_before;
      type = &module_.types[member.type];
    }
    if (walk.first_field >= kAllFields) Blur(walk);
  }

  // Returns whether the walk goes on from its new id.
  bool Step(Walk& walk) {
    const Def& def = module_.defs[walk.id];
    const Inst& inst = module_.InstOf(walk.id);
    const Type& type = module_.types[def.type];
    const bool is_own = type.shape == Shape::kPointer && IsOwn(type.storage);
    if (def.Is(Def::kVariable) && !is_own) {
      Flag(def.index, walk.flags);
      usage_.fields.push_back({walk.id, walk.first_field, walk.field_count});
      // A descriptor heap.
      usage_.untraced |= module_.AnnotationOf(walk.id).built_in != kAbsent;
      return false;
    }
    // A cycle of chains gives ever new fields. Without fields, each id is walked a few times.
    if (walked_.size() > kWalksPerInstruction * module_.insts.size()) Blur(walk);
    if (walk.steps >= kStepsWithoutMemory &&
        !walked_.insert({walk.id, walk.flags, walk.first_field, walk.field_count})) {
      return false;
    }
    if (inst.access == Access::kChain || inst.access == Access::kUntypedChain) {
      StepOverChain(inst, walk);
      return true;
    }
    switch (inst.op) {
      case Op::OpLoad: {
        Blur(walk);
        walk.id = Operand(inst, 0);
        const StorageClass storage = module_.TypeOf(walk.id).storage;
        const bool traceable = IsOwn(storage) || storage == StorageClass::UniformConstant;
        usage_.untraced |= !traceable;
        return traceable;
      }
      case Op::OpVariable:
        BranchToSources(walk, walk.id);
        BranchToSources(walk, 0);
        ForEachInput(inst, [&](Id initializer) { Branch(walk, initializer); });
        return false;
      case Op::OpFunctionParameter:
        parameter_flags_[walk.id] |= walk.flags | kReached;
        usage_.untraced |= !sources_.contains(walk.id) && module_.has_outside_callers;
        BranchToSources(walk, walk.id);
        return false;
      case Op::OpFunctionCall:
        if (const Passing* const passing = passings_.Find(module_.FunctionOf(Operand(inst, 0)))) {
          usage_.untraced |= passing->returns_untraced;
          for (const Id variable : passing->returned) Branch(walk, variable);
        }
        BranchToSources(walk, Operand(inst, 0));
        return false;
      case Op::OpUndef:
      case Op::OpConstantNull:
        return false;
      default:
        StepToOperands(inst, walk);
        return false;
    }
  }

  void StepToOperands(const Inst& inst, Walk walk) {
    if (inst.op != Op::OpPhi && inst.op != Op::OpSelect && inst.op != Op::OpCopyObject) Blur(walk);
    bool found = false;
    ForEachInput(inst, [&](Id id) {
      if (!MayLeadToResource(id)) return;
      found = true;
      Branch(walk, id);
    });
    usage_.untraced |= !found;
  }

  const Module& module_;
  const CodeView view_;
  Usage usage_;
  PlainVector<FunctionIndex> functions_;
  PlainVector<Mark> scanned_;
  PlainVector<InstIndex> flagged_;  // the variables whose flags are set
  std::optional<bool> has_private_references_;
  HashMap<FunctionIndex, Passing> passings_;
  HashMap<Id, uint8_t> parameter_flags_;
  PlainVector<FunctionIndex> seen_;  // in this part
  PlainVector<Walk> walks_;
  // The references that a parameter, a function or a variable may hold. Key 0 is any variable.
  HashMap<Id, std::vector<Id>> sources_;
  HashSet<std::tuple<Id, uint8_t, uint32_t, uint32_t>> walked_;
};

void AddGraphAccesses(const Module& module, Usage& usage) {
  for (const InstIndex index : module.graph_entries) {
    const Inst& entry = module.insts[index];
    const auto add = [&](Id id, uint8_t flags) {
      const Def& def = module.defs[id];
      if (def.Is(Def::kVariable)) usage.flags[def.index] |= Usage::kUsed | flags;
    };
    module.ForEachMaybeId(entry, [&](Id id) { add(id, Usage::kLoaded | kWrites); });
    if (entry.ids == 0) continue;
    const Inst& type = module.InstOf(module.InstOf(module.words[entry.at]).type);
    const uint32_t inputs = type.size != 0 ? module.words[type.at] : 0;
    uint32_t position = 0;  // the graph comes first
    module.ForEachId(
        entry, [&](Id id) { add(id, position++ <= inputs ? uint8_t{Usage::kLoaded} : kWrites); });
  }
}

PartTracer::PartTracer(const Module& module, const CodeView& view)
    : tracer_(std::make_unique<AccessTracer>(module, view)) {
  tracer_->FindPassings();
}

PartTracer::~PartTracer() = default;

SparseUsage PartTracer::Trace(FunctionIndex function, std::vector<FunctionIndex>& independent) {
  return tracer_->RunPart(function, independent);
}

Usage TraceAccesses(const Module& module, const CodeView& view,
                    absl::Span<const FunctionIndex> functions) {
  return AccessTracer(module, view).Run(functions);
}

}  // namespace foldry::spirv
