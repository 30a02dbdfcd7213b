#include "core/spirv/declarations.h"

#include <algorithm>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "core/spirv/decorations.h"
#include "core/spirv/errors.h"
#include "core/spirv/unknowns.h"

namespace foldry::spirv {
namespace {

// Specialisation constants of other kinds than ours: OpSpecConstantDataKHR, and INTEL's tests of
// the target, its architecture and its capabilities.
bool IsSettledByDriver(Op op) { return op == Op{5148} || (op >= Op{6251} && op <= Op{6253}); }

// Types other than arrays whose shape is given by constants.
bool HasDimensions(Op op) {
  return op == kOpTypeCooperativeMatrix || op == Op::OpTypeCooperativeMatrixNV ||
         op == kOpTypeVectorId || op == kOpTypeTensor || op == kOpTypeTensorLayout ||
         op == kOpTypeTensorView;
}

class DeclarationReader {
 public:
  explicit DeclarationReader(Module& module) : module_(module) {
    module.variables.reserve(32, module.arena);
    module.special.reserve(128, module.arena);
    module.statements.reserve(128, module.arena);
    module.capabilities.reserve(16, module.arena);
  }

  absl::Status Run() {
    FOLDRY_RETURN_IF_ERROR(ReadDecorations(module_));
    const Inst* const insts = module_.insts.data();
    for (const InstIndex index : module_.globals) {
      const Inst& inst = insts[index];
      if (inst.family == Family::kAnnotation && !inst.Is(Inst::kUnknown)) continue;
      if (inst.op == Op::OpConstant && ReadPlainConstant(inst)) continue;
      if (inst.type != 0 ? !ReadValue(index, inst) : !Read(index, inst)) {
        return Malformed(Describe(inst.op).name, " %", inst.result,
                         " uses a type or an id that is not declared before it");
      }
      Sort(index, inst);
    }
    ReadMemberDecorations(module_);
    if (!has_memory_model_)
      return Malformed("there is no OpMemoryModel, as if the file were truncated");
    // Other capabilities imply Kernel, so a kernel need not declare it.
    const bool is_kernel = is_opencl_ || module_.Has(spv::Capability::Kernel);
    module_.structured = !is_kernel || std::ranges::any_of(module_.capabilities, ImpliesShader);
    return absl::OkStatus();
  }

 private:
  // A third of all globals.
  bool ReadPlainConstant(const Inst& inst) {
    Def& def = module_.defs[inst.result];
    const Def& type = module_.defs[inst.type];
    if (def.flags != 0 || type.flags != (Def::kType | Def::kLeaf)) return false;
    def.type = type.type;
    def.flags = Def::kLeaf;
    return true;
  }

  // So that later passes need not look at every global.
  void Sort(InstIndex index, const Inst& inst) {
    Def& def = module_.defs[inst.result];
    if (def.Is(Def::kSpecial)) module_.special.push_back(index);
    if (inst.result != 0 && inst.ids == 0 && !inst.Is(Inst::kMixed | Inst::kUnknown) &&
        !def.Is(Def::kIdDecorated))
      def.flags |= Def::kLeaf;
    const bool is_plain =
        inst.family == Family::kConstant || (inst.family == Family::kType && def.Is(Def::kType));
    if (!is_plain || inst.Is(Inst::kUnknown) || def.Is(Def::kOpaque | Def::kLinked)) {
      module_.statements.push_back(index);
    }
  }

  [[gnu::noinline]] bool Read(InstIndex index, const Inst& inst) {
    switch (inst.op) {
      case Op::OpCapability:
        module_.capabilities.push_back(spv::Capability{module_.words[inst.at]});
        return true;
      case Op::OpExtension:
        module_.extensions.push_back(index);
        if (const absl::string_view name = module_.StringAt(inst, 0); !IsKnownExtension(name)) {
          NoteUnknown(module_, absl::StrCat("extension ", absl::CEscape(name)));
        }
        return true;
      case Op::OpMemoryModel:
        has_memory_model_ = true;
        is_opencl_ = inst.size > 1 &&
                     spv::MemoryModel{module_.words[inst.at + 1]} == spv::MemoryModel::OpenCL;
        return true;
      case Op::OpEntryPoint:
        module_.entry_points.push_back({.inst = index});
        return true;
      case Op::OpTypeForwardPointer:
        DeclarePointer(module_.words[inst.at], module_.words[inst.at + 1]);
        return true;
      default:
        if (inst.result == 0) return true;
        return (inst.family != Family::kType && Describe(inst.op).name != nullptr) ||
               ReadType(inst);
    }
  }

  bool ReadValue(InstIndex index, const Inst& inst) {
    Def* const defs = module_.defs.data();
    Def& def = defs[inst.result];
    const Def& type = defs[inst.type];
    if (!type.Is(Def::kType)) return Describe(inst.op).name == nullptr;
    def.type = type.type;
    def.flags |= type.flags & Def::kSpecial;
    if (inst.op == Op::OpConstant) return true;
    switch (inst.op) {
      case Op::OpSpecConstant:
      case Op::OpSpecConstantTrue:
      case Op::OpSpecConstantFalse:
      case Op::OpSpecConstantComposite:
      case Op::OpSpecConstantOp:
        def.flags |= Def::kSpecial;
        break;
      case Op::OpConstantComposite: {
        uint32_t part_flags = 0;
        module_.ForEachId(inst, [&](Id id) { part_flags |= defs[id].flags; });
        def.flags |= part_flags & Def::kSpecial;
        break;
      }
      default:
        if (inst.op == kOpSpecConstantCompositeReplicate || IsSettledByDriver(inst.op))
          def.flags |= Def::kSpecial;
        if (inst.op == Op::OpVariable ||
            (inst.op == kOpUntypedVariable && !inst.Is(Inst::kUnknown))) {
          def.flags = (def.flags & ~Def::kSpecial) | Def::kVariable;
          module_.variables.push_back(index);
          if (module_.types[def.type].storage == spv::StorageClass::UniformConstant)
            MakeHandle(module_.ContentOf(inst));
        }
    }
    return true;
  }

  // Whatever a descriptor holds is a handle, also if its type is one that nobody listed.
  void MakeHandle(TypeIndex content) {
    Types& types = module_.types;
    const TypeIndex held = types[content].is_array() ? types[content].element : content;
    if (held == 0 || types[held].shape != Shape::kOpaque || types[held].promotable) return;
    types[held].shape = Shape::kHandle;
    types[held].refers = types[content].refers = true;
  }

  void DeclarePointer(Id id, uint32_t storage) {
    const Op op = module_.InstOf(id).op;
    if (module_.defs[id].Is(Def::kType) || (op != Op::OpTypePointer && op != kOpTypeUntypedPointer))
      return;
    Type& type = Declare(id);
    type.shape = Shape::kPointer;
    type.storage = spv::StorageClass{storage};
    type.size = type.alignment = 8;
    type.refers = true;
  }

  Type& Declare(Id id) {
    Def& def = module_.defs[id];
    def.flags |= Def::kType;
    def.type = module_.types.size();
    return module_.types.Add(id);
  }

  void DeclareNumber(Id id, scalar::Kind kind, uint32_t width, bool standard) {
    using spv::Capability;
    const bool is_float = kind == scalar::Kind::kFloat;
    standard &= width == 16 || width == 32 || width == 64 || (width == 8 && !is_float);
    Type& type = Declare(id);
    type.shape = standard ? Shape::kScalar : Shape::kNumber;
    type.scalar = {kind, static_cast<uint8_t>(std::clamp(width, 1U, 64U))};
    type.leaves = standard ? 1 : 0;
    type.size = type.alignment = (type.scalar.width + 7) / 8;
    type.complete = standard;
    const Capability needed = is_float     ? Capability::Float16
                              : width == 8 ? Capability::Int8
                                           : Capability::Int16;
    type.storage_only = standard && width < 32 && !module_.Has(needed);
    type.promotable = !type.storage_only;
  }

  void DeclareBool(Id id) {
    Type& type = Declare(id);
    type.shape = Shape::kScalar;
    type.leaves = 1;
    type.size = type.alignment = 4;
    type.complete = type.promotable = true;
  }

  void DeclareHandle(Id id) {
    Type& type = Declare(id);
    type.shape = Shape::kHandle;
    type.refers = true;
  }

  // Returns the type of an operand, or 0 if it is none.
  TypeIndex PartType(Def& whole, Id part) const {
    const Def& def = module_.defs[part];
    whole.flags |= def.flags & Def::kSpecial;
    return def.Is(Def::kType) ? def.type : TypeIndex{};
  }

  bool ReadStruct(const Inst& inst, Def& def) {
    const uint32_t first_member = module_.types.member_count();
    bool has_only_types = true;
    module_.ForEachId(inst, [&](Id id) {
      const TypeIndex member = PartType(def, id);
      has_only_types &= member != 0;
      module_.types.AddMember(member);
    });
    Type& type = Declare(inst.result);
    type.shape = Shape::kStruct;
    type.first_member = first_member;
    type.count = module_.types.member_count() - first_member;
    type.is_volatile = def.Is(Def::kVolatile);
    module_.types.Measure(def.type);
    return has_only_types;
  }

  uint32_t FixedLength(Id length) const {
    const Inst& constant = module_.InstOf(length);
    if (constant.op != Op::OpConstant) return 0;
    const uint64_t count = module_.LiteralOf(constant);
    return count <= kAbsent ? count : 0;
  }

  // A composite whose elements are all of one type.
  bool ReadSequence(const Inst& inst, Shape shape) {
    Def& def = module_.defs[inst.result];
    const uint32_t* words = module_.OperandsOf(inst);
    const TypeIndex element = PartType(def, words[0]);
    if (element == 0 || (shape == Shape::kVector && module_.types[element].is_composite()))
      return false;
    Type& type = Declare(inst.result);
    type.shape = shape;
    type.element = element;
    if (shape == Shape::kArray) {
      type.length = words[1];
      type.count = FixedLength(type.length);
      def.flags |= module_.defs[type.length].flags & Def::kSpecial;
    } else if (shape != Shape::kRuntimeArray) {
      type.scalar = module_.types[element].scalar;
      type.count = words[1];
    }
    module_.types.Measure(def.type);
    return true;
  }

  void ReadOtherType(const Inst& inst, Def& def) {
    if (inst.op == kOpTypeUntypedPointer && inst.size > 0)
      return DeclarePointer(inst.result, module_.words[inst.at]);
    if (HasDimensions(inst.op))
      module_.ForEachId(inst, [&](Id id) { def.flags |= module_.defs[id].flags & Def::kSpecial; });
    if (inst.op == kOpTypeTensor) return DeclareHandle(inst.result);
    Declare(inst.result).promotable =
        inst.op == kOpTypeCooperativeMatrix || inst.op == Op::OpTypeCooperativeMatrixNV;
  }

  bool ReadType(const Inst& inst) {
    using scalar::Kind;
    Def& def = module_.defs[inst.result];
    const uint32_t* words = module_.OperandsOf(inst);
    switch (inst.op) {
      case Op::OpTypeBool:
        DeclareBool(inst.result);
        return true;
      case Op::OpTypeInt:
        DeclareNumber(inst.result, words[1] != 0 ? Kind::kSigned : Kind::kUnsigned, words[0], true);
        return true;
      case Op::OpTypeFloat:
        DeclareNumber(inst.result, Kind::kFloat, words[0], inst.size == 1);
        return true;
      case Op::OpTypeVector:
        return ReadSequence(inst, Shape::kVector);
      case Op::OpTypeMatrix:
        return ReadSequence(inst, Shape::kMatrix);
      case Op::OpTypeArray:
        return ReadSequence(inst, Shape::kArray);
      case Op::OpTypeRuntimeArray:
        return ReadSequence(inst, Shape::kRuntimeArray);
      case Op::OpTypeStruct:
        return ReadStruct(inst, def);
      case Op::OpTypePointer:
        DeclarePointer(inst.result, words[0]);
        // After an unknown storage class, the pointee's word has not been checked.
        if (words[1] >= module_.defs.size() || !module_.defs[words[1]].Is(Def::kType)) return false;
        module_.types[def.type].element = module_.defs[words[1]].type;
        return true;
      case Op::OpTypeImage:
      case Op::OpTypeSampler:
      case Op::OpTypeSampledImage:
      case Op::OpTypeAccelerationStructureKHR:
        DeclareHandle(inst.result);
        return true;
      default:
        ReadOtherType(inst, def);
        return true;
    }
  }

  Module& module_;
  bool has_memory_model_ = false;
  bool is_opencl_ = false;
};

}  // namespace

absl::Status ReadDeclarations(Module& module) { return DeclarationReader(module).Run(); }

bool IsDebugSet(absl::string_view name) {
  return absl::StartsWith(name, "NonSemantic.Shader.DebugInfo") || name == "OpenCL.DebugInfo.100" ||
         name == "DebugInfo";
}

}  // namespace foldry::spirv
