#include "core/spirv/decorations.h"

#include <algorithm>
#include <vector>

#include "core/base/hash_map.h"
#include "core/spirv/decoration_table.h"
#include "core/spirv/errors.h"

namespace foldry::spirv {
namespace {

using spv::Decoration;

constexpr Op kOpMemberDecorateId{5127};

// A group's decorations apply to each of its targets, which could be far more work than the input.
constexpr uint64_t kMostGroupApplications = 1 << 24;

Annotation& Annotate(Module& module, Def& def) {
  if (def.annotation == 0) {
    def.annotation = module.annotations.size();
    module.annotations.emplace_back();
  }
  return module.annotations[def.annotation];
}

bool IsDecoration(Op op) {
  return op == Op::OpDecorate || op == Op::OpDecorateId || op == Op::OpDecorateString;
}

bool IsConstant(const Inst& inst) { return inst.type != 0 && inst.place == Place::kModule; }

void Decorate(Module& module, Id target, const Inst& inst) {
  const uint32_t* words = module.OperandsOf(inst);
  const Decoration decoration{words[1]};
  const uint32_t value = inst.size > 2 ? words[2] : 0;
  Def& def = module.defs[target];
  def.flags |= Def::kDecorated | FlagsOfDecoration(decoration, value);
  if (inst.Is(Inst::kUnknown) && decoration != Decoration::BuiltIn) {
    def.flags |= Def::kPinned | Def::kOpaque;
  }
  module.has_volatile |= decoration == Decoration::Volatile;
  // clang-format off
  switch (decoration) {
    case Decoration::DescriptorSet: Annotate(module, def).set = value; break;
    case Decoration::Binding: Annotate(module, def).binding = value; break;
    case Decoration::Location: Annotate(module, def).location = value; break;
    case Decoration::Component: Annotate(module, def).component = value; break;
    case Decoration::Index: Annotate(module, def).index = value; break;
    case Decoration::SpecId: Annotate(module, def).spec_id = value; break;
    case Decoration::ArrayStride: Annotate(module, def).array_stride = value; break;
    case Decoration::BuiltIn: Annotate(module, def).built_in = value; break;
    default: break;
  }
  // clang-format on
  if (decoration == Decoration::BuiltIn && spv::BuiltIn{value} == spv::BuiltIn::WorkgroupSize &&
      IsConstant(module.InstOf(target))) {
    module.workgroup_sizes.push_back(target);
  }
}

// `words` start at the decoration.
void DecorateMember(Member& member, absl::Span<const uint32_t> words) {
  const uint32_t value = words.size() > 1 ? words[1] : 0;
  // clang-format off
  switch (Decoration{words[0]}) {
    case Decoration::Offset: member.offset = value; member.has_offset = true; break;
    case Decoration::Location: member.location = value; break;
    case Decoration::Component: member.component = value; break;
    case Decoration::Patch: member.patch = true; break;
    case Decoration::MatrixStride: member.matrix_stride = value; break;
    case Decoration::BuiltIn: member.built_in = value; break;
    case Decoration::RowMajor: member.row_major = true; break;
    case Decoration::NonWritable: member.non_writable = true; break;
    default: break;
  }
  // clang-format on
}

void MakeVolatile(Module& module, Id structure, uint32_t decoration) {
  if (Decoration{decoration} != Decoration::Volatile) return;
  module.defs[structure].flags |= Def::kVolatile;
  module.has_volatile = true;
}

// Calls visit(the applying instruction, a target's position in it, a decoration) for each triple.
template <typename Visit>
absl::Status ForEachGroupApplication(const Module& module, Visit visit) {
  HashMap<Id, std::vector<InstIndex>> groups;
  uint64_t work = 0;
  for (const InstIndex index : module.globals) {
    const Inst& inst = module.insts[index];
    if (IsDecoration(inst.op)) groups[module.words[inst.at]].push_back(index);
    if (inst.op != Op::OpGroupDecorate && inst.op != Op::OpGroupMemberDecorate) continue;
    const std::vector<InstIndex>& decorations = groups[module.words[inst.at]];
    work += decorations.size() * inst.size;
    if (work > kMostGroupApplications) {
      return Unsupported("a module whose decoration groups apply more than ",
                         kMostGroupApplications, " times");
    }
    for (const InstIndex decoration : decorations) {
      module.ForEachIdPosition(inst, [&](uint32_t i) {
        if (i != 0) visit(inst, i, module.insts[decoration]);
      });
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ReadDecorations(Module& module) {
  module.annotations.reserve(std::min<size_t>(module.globals.size() / 2, 128), module.arena);
  module.annotations.push_back({});
  const Inst* const insts = module.insts.data();
  for (const InstIndex index : module.globals) {
    const Inst& inst = insts[index];
    if (inst.family != Family::kAnnotation) {
      if (inst.op == Op::OpDecorationGroup) module.has_groups = true;
      continue;
    }
    if (module.annotating.first == 0) module.annotating.first = index;
    module.annotating.limit = index + 1;
    const Id target = module.words[inst.at];
    Def& def = module.defs[target];
    --module.uses[target];
    if (inst.op == Op::OpName) {
      Annotate(module, def).name = index;
    } else if (IsDecoration(inst.op)) {
      Decorate(module, target, inst);
    } else if (inst.op == Op::OpMemberDecorate) {
      MakeVolatile(module, target, module.words[inst.at + 2]);
    }
    if (inst.Is(Inst::kMixed) || inst.op == Op::OpDecorateId || inst.op == kOpMemberDecorateId) {
      def.flags |= Def::kDecorated | Def::kIdDecorated | Def::kPinned;
      module.id_decorations.push_back(index);
    }
  }
  if (!module.has_groups) return absl::OkStatus();
  return ForEachGroupApplication(module, [&](const Inst& group, uint32_t i, const Inst& inst) {
    const Id target = module.words[group.at + i];
    if (group.op == Op::OpGroupDecorate) return Decorate(module, target, inst);
    MakeVolatile(module, target, module.words[inst.at + 1]);
  });
}

void ReadMemberDecorations(Module& module) {
  const auto member_at = [&module](uint32_t at) {
    return module.types.FindMember(module.TypeOf(module.words[at]), module.words[at + 1]);
  };
  for (const InstIndex index : module.annotating) {
    const Inst& inst = module.insts[index];
    if (inst.op != Op::OpMemberName && inst.op != Op::OpMemberDecorate) continue;
    Member* member = member_at(inst.at);
    if (member == nullptr) continue;
    if (inst.op == Op::OpMemberName) {
      member->name = index;
    } else {
      DecorateMember(*member, {module.OperandsOf(inst) + 2, inst.size - 2U});
    }
  }
  if (!module.has_groups) return;
  // ReadDecorations has already reported a failure.
  ForEachGroupApplication(module, [&](const Inst& group, uint32_t i, const Inst& inst) {
    if (group.op != Op::OpGroupMemberDecorate) return;
    if (Member* member = member_at(group.at + i)) {
      DecorateMember(*member, {module.OperandsOf(inst) + 1, inst.size - 1U});
    }
  }).IgnoreError();
}

}  // namespace foldry::spirv
