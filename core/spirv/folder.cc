// The folder's passes, in order.

#include "core/spirv/folder.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_join.h"
#include "core/base/status.h"
#include "core/spirv/control_flow.h"
#include "core/spirv/errors.h"
#include "core/spirv/passes/bind.h"
#include "core/spirv/passes/check_values.h"
#include "core/spirv/passes/liveness.h"
#include "core/spirv/passes/lower.h"
#include "core/spirv/passes/variant.h"
#include "core/spirv/signature/signature.h"
#include "core/spirv/writer.h"

namespace foldry::spirv {
namespace {

constexpr size_t kScratchBytes = 32 << 10;
constexpr char kFieldsOmitted[] = "some blocks have too many fields to list or to bind";

// All that does not depend on the options.
absl::StatusOr<Analyses> Analyse(Module& module, Spare<Facts>& first_facts, PassDone done) {
  if (module.undefined != 0) return Malformed("id %", module.undefined, " is used but not defined");
  Arena scratch(kScratchBytes);
  FOLDRY_RETURN_IF_ERROR(AnalyseControlFlow(module, scratch));
  ComputedScopes scopes = FindComputedScopes(module);
  // Front ends keep every value in a variable, so nothing folds until those are promoted.
  FOLDRY_ASSIGN_OR_RETURN(Bodies bodies, LowerFunctions(module, scratch));
  done("promote");
  // Lowering adds ids, so tables by id come after it.
  Dependencies dependencies = FindDependencies(module, bodies, scratch);
  Facts facts(module, module.arena);
  Constants constants = EvaluatePlainConstants(module, facts, module.arena);
  first_facts.Leave(std::move(facts));
  PlainVector<InstIndex> value_dependent = FindValueDependent(module, bodies);
  done("analyse");
  return Analyses{std::move(bodies), std::move(dependencies), std::move(constants),
                  std::move(scopes), std::move(value_dependent)};
}

std::vector<std::string> Notes(const Module& module, const Facts& facts) {
  std::vector<std::string> notes;
  if (!module.unknowns.empty()) {
    notes.emplace_back(absl::StrCat(
        "newer than this build's SPIR-V grammar, and so kept with all that it may refer to: ",
        absl::StrJoin(module.unknowns, ", ")));
  }
  if (WorkgroupSizesDisagree(module, facts)) {
    notes.emplace_back(
        "the constants that are decorated WorkgroupSize differ, and a driver may take any of "
        "them; all are kept, and the signature gives no workgroup size");
  }

  return notes;
}

// For a dump before folding: every branch may go either way.
Reach ReachEverything(const Module& module) {
  Reach reach{PlainVector<Mark>(module.blocks.size()), {}};
  reach.edges.resize(module.edges.size(), 1);
  for (BlockIndex block = 0; block < module.blocks.size(); ++block) {
    reach.blocks[block] = block == 0 || module.blocks[block].reachable ? 1 : 0;
  }
  return reach;
}

}  // namespace

Folder::Folder(std::unique_ptr<Module> module, PassDone done)
    : owned_(std::move(module)), analyses_(Analyse(*owned_, first_facts_, done)) {}

absl::StatusOr<Compiled> Folder::Fold(const Options& options, PassDone done) const {
  FOLDRY_RETURN_IF_ERROR(analyses_.status());
  const Analyses& analyses = *analyses_;
  Arena scratch(kScratchBytes);
  // Most modules have one variant, which takes the facts that the analysis left.
  std::optional<Facts> left = first_facts_.Take();
  Facts& facts = left ? *left : left.emplace(analyses.constants.ToFacts(module_, scratch));
  std::optional<Resources> own_resources;

  FOLDRY_ASSIGN_OR_RETURN(EntryPoints entries, ChooseEntryPoints(module_, options.entry));
  FOLDRY_ASSIGN_OR_RETURN(SpecValues values, ChooseSpecValues(module_, options, scratch));
  Specialise(module_, values, OpenConstants::kUnknown, facts);
  Variant variant{analyses, options, std::move(entries), std::move(values), facts, scratch};
  variant.stale_reflection = FindStaleReflection(module_, variant.entries);
  // Array lengths and the workgroup size are known only now.
  FOLDRY_RETURN_IF_ERROR(
      CheckWorkgroupSizes(module_, variant.entries, variant.spec_values, variant.facts));
  if (!options.bind.empty()) {
    FOLDRY_RETURN_IF_ERROR(
        BindFields(module_, ResourcesOf(facts, own_resources), options, variant.facts));
  }
  SeedBuiltIns(module_, variant.entries, options.max_workgroups, variant.facts);
  done("bind");

  variant.reach = options.dump_after == "promote"
                      ? ReachEverything(module_)
                      : Propagate(module_, analyses.bodies, analyses.dependencies, variant.entries,
                                  variant.stale_reflection, variant.facts, scratch);
  done("fold");

  // A dissolved construct no longer needs its condition, and one that holds nothing live can go:
  // so marking stands between the two steps that shape the blocks.
  variant.plans = DissolveConstructs(module_, variant.reach, scratch);
  const absl::StatusOr<Live> marked = MarkLive(module_, variant);
  FOLDRY_RETURN_IF_ERROR(marked.status());
  const Live& live = *marked;
  // What is dead may be invalid with these values.
  FOLDRY_RETURN_IF_ERROR(CheckSpecValues(module_, variant, live));
  for (const Function& function : module_.functions) {
    if (live.kept[function.header] != 0)
      ArrangeBlocks(module_, variant.reach, function, variant.plans);
  }
  done("prune");

  FOLDRY_ASSIGN_OR_RETURN(Written written, WriteModule(module_, variant, live));
  done("write");
  Compiled output{.words = std::move(written.words), .notes = Notes(module_, facts)};
  if (!options.with_signature) return output;

  const SpecValues& chosen = variant.spec_values;
  if (std::any_of(chosen.begin(), chosen.end(),
                  [](const SpecValue& value) { return value.open; })) {
    Specialise(module_, chosen, OpenConstants::kAtDefaults, variant.facts);
  }
  const CodeView view{analyses.bodies.notable, live.kept, live.replacement, variant.reach.edges};
  const Resources& resources = ResourcesOf(facts, own_resources);
  output.signature = CollectSignature({module_, view, variant.entries, chosen, variant.facts,
                                       resources, written.instruction_count});
  if (resources.fields_omitted) output.notes.emplace_back(kFieldsOmitted);
  done("signature");
  return output;
}

const Resources& Folder::ResourcesOf(const Facts& facts, std::optional<Resources>& own) const {
  if (const Resources* const shared = shared_resources_.Find()) return *shared;
  own = FindResources(module_, facts.types);
  if (own->depend_on_variant) return *own;
  return shared_resources_.Offer(std::make_unique<Resources>(*std::move(own)));
}

absl::StatusOr<Signature> Inspect(const Module& module) {
  const Options options{.keep_spec = kAllConstants};
  Arena scratch(kScratchBytes);
  Facts facts(module, scratch);
  EvaluatePlainConstants(module, facts, scratch);
  FOLDRY_ASSIGN_OR_RETURN(const EntryPoints entries, ChooseEntryPoints(module, ""));
  FOLDRY_ASSIGN_OR_RETURN(const SpecValues values, ChooseSpecValues(module, options, scratch));
  Specialise(module, values, OpenConstants::kAtDefaults, facts);
  PlainVector<Mark> all;
  all.resize(module.insts.size(), 1);
  PlainVector<InstIndex> notable;
  for (InstIndex index = module.globals.limit; index < module.insts.size(); ++index) {
    if (module.insts[index].is_notable()) notable.push_back(index);
  }
  const Resources resources = FindResources(module, facts.types);
  return CollectSignature(
      {module, {notable, all}, entries, values, facts, resources, module.instruction_count});
}

}  // namespace foldry::spirv
