#include "core/spirv/stage_places.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <vector>

#include "core/base/hash_map.h"

namespace foldry::spirv {
namespace {

// The same components of a run of locations.
struct LocationSpan {
  uint64_t first;
  uint64_t limit;
  Indices components;
  uint32_t index;
  bool patch;
  TypeIndex type;
};

// Whether the outermost array is by vertex or by primitive, and so takes no locations.
bool IsArrayed(spv::ExecutionModel model, spv::StorageClass storage, bool patch) {
  using Model = spv::ExecutionModel;
  const bool is_input = storage == spv::StorageClass::Input;
  if (model == Model::TessellationControl) return !patch;
  if (model == Model::TessellationEvaluation || model == Model::Geometry) return is_input && !patch;
  return !is_input && (model == Model::MeshEXT || model == Model::MeshNV);
}

bool IsByVertex(const Module& module, Id variable) {
  return std::any_of(module.insts.begin() + module.annotating.first,
                     module.insts.begin() + module.annotating.limit, [&](const Inst& inst) {
                       const uint32_t* words = module.OperandsOf(inst);
                       return inst.op == Op::OpDecorate && words[0] == variable &&
                              spv::Decoration{words[1]} == spv::Decoration::PerVertexNV;
                     });
}

Indices ComponentsOf(const Type& type, uint32_t first) {
  if (type.is_aggregate() || type.size > 16 || first > 3) return {0, 4};
  const uint32_t lanes = std::max(type.count, 1U) * (type.scalar.width == 64 ? 2 : 1);
  return {first, std::min(first + lanes, 4U)};
}

std::vector<LocationSpan> FindSpans(const Module& module, const Layout& layout,
                                    const EntryPoint& entry, spv::StorageClass storage) {
  std::vector<LocationSpan> spans;
  HashSet<Id> seen;  // before SPIR-V 1.4, a variable may be listed twice
  ForEachStageVariable(module, entry, storage, [&](const Inst& variable) {
    if (!seen.insert(variable.result)) return;
    const Annotation& annotation = module.AnnotationOf(variable.result);
    TypeIndex type = module.ContentOf(variable);
    const auto members = layout.types().MembersOf(layout.types()[layout.Innermost(type)]);
    const bool patch =
        module.defs[variable.result].Is(Def::kPatch) || (!members.empty() && members[0].patch);
    if (layout.types()[type].is_array() &&
        (IsArrayed(entry.model, storage, patch) || IsByVertex(module, variable.result))) {
      type = layout.types()[type].element;
    }
    const auto add = [&](TypeIndex of, uint32_t location, uint32_t component) {
      if (location == kAbsent) return;
      spans.push_back({location, location + layout.Locations(of),
                       ComponentsOf(layout.types()[layout.Innermost(of)], component),
                       annotation.index, patch, of});
    };
    if (annotation.location != kAbsent) return add(type, annotation.location, annotation.component);
    ForEachMemberPlace(layout, type, kAbsent, [&](const Member& member, uint32_t location) {
      add(member.type, location, member.component);
    });
  });
  return spans;
}

// 0 where any length will do.
uint32_t FixedLength(const Module& module, const EntryPoint& entry, uint32_t built_in) {
  using B = spv::BuiltIn;
  const B which{built_in};
  if (which == B::TessLevelOuter) return 4;
  if (which == B::TessLevelInner) return 2;
  const bool is_by_primitive =
      (which >= B::PrimitivePointIndicesEXT && which <= B::CullPrimitiveEXT) ||
      which == B::PrimitiveId || which == B::Layer || which == B::ViewportIndex ||
      which == B::PrimitiveShadingRateKHR;
  if (entry.model != spv::ExecutionModel::MeshEXT || !is_by_primitive) return 0;
  for (const InstIndex index : module.statements) {
    const Inst& mode = module.insts[index];
    const uint32_t* words = module.OperandsOf(mode);
    if (mode.op == Op::OpExecutionMode && mode.size > 2 &&
        module.FunctionOf(words[0]) == entry.function &&
        spv::ExecutionMode{words[1]} == spv::ExecutionMode::OutputPrimitivesNV) {
      return words[2];
    }
  }
  return 0;
}

}  // namespace

TypeIndex FindMisfitBuiltIn(const Module& module, const Layout& layout, const EntryPoint& entry,
                            spv::StorageClass storage) {
  TypeIndex misfit = 0;
  const auto check = [&](TypeIndex type, uint32_t built_in) {
    const Type& array = layout.types()[type];
    const uint32_t length = FixedLength(module, entry, built_in);
    if (array.is_array() && array.count != 0 && length != 0 && array.count != length) misfit = type;
  };
  ForEachStageVariable(module, entry, storage, [&](const Inst& variable) {
    const TypeIndex type = module.ContentOf(variable);
    check(type, module.AnnotationOf(variable.result).built_in);
    for (const Member& member : layout.types().MembersOf(layout.types()[layout.Innermost(type)])) {
      check(layout.types()[member.type].is_array() ? member.type : type, member.built_in);
    }
  });
  return misfit;
}

std::optional<LocationClash> FindLocationClash(const Module& module, const Layout& layout,
                                               const EntryPoint& entry, spv::StorageClass storage) {
  std::vector<LocationSpan> spans = FindSpans(module, layout, entry, storage);
  std::stable_sort(spans.begin(), spans.end(),
                   [](const LocationSpan& a, const LocationSpan& b) { return a.first < b.first; });
  std::map<std::tuple<uint32_t, bool, uint32_t>, const LocationSpan*> latest;
  for (const LocationSpan& span : spans) {
    for (const uint32_t component : span.components) {
      const LocationSpan*& before = latest[{span.index, span.patch, component}];
      if (before != nullptr && before->limit > span.first)
        return LocationClash{before->type, span.type, span.first};
      before = &span;
    }
  }
  return std::nullopt;
}

}  // namespace foldry::spirv
