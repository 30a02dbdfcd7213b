// The optimiser's pipeline, in order.
//
// The folder does all that marks can express: it promotes variables, propagates constants and
// removes dead branches. The passes here create and rewrite code in a draft, and the two take
// turns.

#include "core/spirv/optimiser/optimiser.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_join.h"
#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/spirv/optimiser/passes.h"
#include "core/spirv/optimiser/verifier.h"
#include "core/spirv/reader.h"

namespace foldry::spirv {
namespace {

using opt::Draft;

// Each round may make further counts and indices constant.
constexpr int kMostUnrollRounds = 4;

template <bool (*kPass)(Draft&, opt::Function&)>
bool OnEachFunction(Draft& draft) {
  bool changed = false;
  for (opt::Function& function : draft.functions) {
    if (function.entry != nullptr) changed |= kPass(draft, function);
  }
  return changed;
}

struct Pass {
  const char* name;
  bool (*run)(Draft&);
};

// They follow the last round of unrolling.
constexpr Pass kCleanUps[] = {
    {"number-values", OnEachFunction<opt::NumberValues>},
    {"dead-stores", OnEachFunction<opt::RemoveDeadStores>},
    // The next three need to know what is really used.
    {"dead-code", OnEachFunction<opt::RemoveDeadCode>},
    {"dead-parameters", opt::RemoveDeadParameters},
    {"idle-loops", OnEachFunction<opt::RemoveIdleLoops>},
    {"if-conversion", OnEachFunction<opt::ConvertIfs>},
    {"tidy-branches", OnEachFunction<opt::TidyBranches>},
    // Now uses are counted, so the rules that need a single use apply. So do those for selects.
    {"renumber-values", OnEachFunction<opt::NumberValues>},
};

std::vector<absl::string_view> PassNames(const v1::Options& options) {
  if (!Optimises(options)) return {"promote", "fold"};
  std::vector<absl::string_view> names = {"inline", "promote", "fold", "unroll", "refold"};
  for (const Pass& pass : kCleanUps) names.emplace_back(pass.name);
  return names;
}

absl::Status Verify(Draft& draft, absl::string_view pass) {
  const std::string fault = draft.obstacle().empty() ? opt::FindFault(draft) : draft.obstacle();
  if (fault.empty()) return absl::OkStatus();
  return absl::InternalError(absl::StrCat("the pass ", pass, " left a faulty module: ", fault,
                                          "; compile it without -O, and report this"));
}

// Why no pass may run on a draft of the input, or nothing.
std::string FindObstacle(Draft& draft) {
  if (!draft.obstacle().empty()) return draft.obstacle();
  const std::string fault = opt::FindFault(draft);
  return fault.empty() ? "" : absl::StrCat("it seems invalid (", fault, ")");
}

absl::StatusOr<Compiled> Dump(std::string bytes) {
  FOLDRY_ASSIGN_OR_RETURN(Module module, ReadModule(bytes));
  FOLDRY_ASSIGN_OR_RETURN(std::string signature, Inspect(module));
  return Compiled{std::move(bytes), std::move(signature)};
}

// One variant, from its first fold on.
class Pipeline {
 public:
  Pipeline(const v1::Options& options, PassDone done) : options_(options), done_(done) {
    // Fields are bound by name in every round, since unrolling makes more indices constant. So
    // names and blocks stay until the last.
    between_.set_strip_debug(false);
    between_.set_keep_bindings(options.keep_bindings() || !options.bind().empty());
  }

  absl::StatusOr<Compiled> Run(const Folder& folder, bool is_verified) {
    FOLDRY_ASSIGN_OR_RETURN(Compiled folded, folder.Fold(between_, Signing::kBytesOnly, done_));
    if (Dumps("promote") || Dumps("fold")) return Dump(std::move(folded.bytes));
    // The constants that are left are the open ones, and they have their defaults.
    for (v1::Options* later : {&between_, &last_}) {
      later->clear_spec();
      later->clear_spec_bits();
      later->clear_keep_spec();
      later->add_keep_spec("all");
    }
    FOLDRY_RETURN_IF_ERROR(Open(folded.bytes, is_verified));
    if (!is_verified) obstacle_ = FindObstacle(*draft_);
    if (!obstacle_.empty()) return Finish(/*changed=*/false);

    const opt::Goal goal =
        options_.optimize() == v1::OPTIMIZE_SIZE ? opt::Goal::kSize : opt::Goal::kSpeed;
    opt::GrowthBudget budget(*module_);
    bool changed = false;
    size_t promotable_before = SIZE_MAX;
    for (int round = 0; round < kMostUnrollRounds; ++round) {
      const bool unrolled = opt::UnrollLoops(*draft_, goal, budget);
      FOLDRY_RETURN_IF_ERROR(EndPass("unroll"));
      if (Dumps("unroll")) return Dump(opt::WriteDraft(*draft_));
      // The folder promotes before it folds, so what folding or unrolling exposed needs another
      // round.
      const size_t promotable = opt::CountPromotable(*draft_);
      const bool promotes = promotable != 0 && (unrolled || promotable < promotable_before);
      promotable_before = promotable;
      changed = unrolled;
      if (!promotes) break;
      changed = false;
      FOLDRY_ASSIGN_OR_RETURN(folded, FoldDraft(unrolled, between_, Signing::kBytesOnly));
      FOLDRY_RETURN_IF_ERROR(Open(folded.bytes, /*is_verified=*/true));
    }
    if (Dumps("refold")) return Dump(opt::WriteDraft(*draft_));

    for (const Pass& pass : kCleanUps) {
      changed |= pass.run(*draft_);
      FOLDRY_RETURN_IF_ERROR(EndPass(pass.name));
      if (Dumps(pass.name)) return Dump(opt::WriteDraft(*draft_));
    }
    return Finish(changed);
  }

  const std::string& obstacle() const { return obstacle_; }

 private:
  bool Dumps(absl::string_view pass) const { return options_.dump_after() == pass; }

  absl::Status Open(absl::string_view bytes, bool is_verified) {
    FOLDRY_ASSIGN_OR_RETURN(module_, ReadModule(bytes));
    draft_.emplace(*module_);
    done_("read");
    if (!is_verified) return absl::OkStatus();
    return options_.validate() || !draft_->obstacle().empty() ? Verify(*draft_, "fold")
                                                              : absl::OkStatus();
  }

  absl::Status EndPass(const char* name) {
    done_(name);
    return options_.validate() ? Verify(*draft_, name) : absl::OkStatus();
  }

  absl::StatusOr<Compiled> FoldDraft(bool changed, const v1::Options& options, Signing signing) {
    const std::string bytes = changed ? opt::WriteDraft(*draft_) : "";
    draft_.reset();
    if (changed) {
      FOLDRY_ASSIGN_OR_RETURN(module_, ReadModule(bytes));
      done_("read");
    }
    return Folder(*std::move(module_), done_).Fold(options, signing, done_);
  }

  // The last fold removes what the passes left dead, and writes the signature.
  absl::StatusOr<Compiled> Finish(bool changed) {
    FOLDRY_ASSIGN_OR_RETURN(Compiled result, FoldDraft(changed, last_, Signing::kWithSignature));
    if (options_.validate() && obstacle_.empty())
      FOLDRY_RETURN_IF_ERROR(Open(result.bytes, /*is_verified=*/true));
    return result;
  }

  const v1::Options& options_;
  v1::Options between_ = options_;  // for every fold but the last
  v1::Options last_ = options_;
  const PassDone done_;
  std::optional<Module> module_;
  std::optional<Draft> draft_;  // of `module_`
  std::string obstacle_;
};

}  // namespace

absl::Status CheckOptimiserOptions(const v1::Options& options) {
  if (!v1::Optimize_IsValid(options.optimize())) {
    return Invalid("there is no optimisation level ", options.optimize(), "; use -O or -Os");
  }
  if (options.dump_after().empty()) return absl::OkStatus();
  const std::vector<absl::string_view> names = PassNames(options);
  if (std::count(names.begin(), names.end(), options.dump_after()) != 0) return absl::OkStatus();
  return Invalid("there is no pass \"", Printable(options.dump_after()), "\" to dump after",
                 Optimises(options) ? "" : " without -O", "; choose from ",
                 absl::StrJoin(names, ", "));
}

absl::Status Optimiser::Inline(const v1::Options& options, PassDone done) {
  if (!module_.calls.empty()) {
    Draft draft(module_);
    obstacle_ = FindObstacle(draft);
    is_verified_ = obstacle_.empty();
    if (is_verified_ && opt::InlineCalls(draft)) {
      if (options.validate()) FOLDRY_RETURN_IF_ERROR(Verify(draft, "inline"));
      inlined_ = opt::WriteDraft(draft);
    }
    done("inline");
  }
  if (!inlined_.empty()) {
    FOLDRY_ASSIGN_OR_RETURN(module_, ReadModule(inlined_));
    done("read");
  } else {
    inlined_.assign(reinterpret_cast<const char*>(module_.words.data()),
                    sizeof(uint32_t) * module_.words.size());
  }
  folder_.emplace(std::move(module_), done);
  return absl::OkStatus();
}

absl::StatusOr<Compiled> Optimiser::Compile(const v1::Options& options, PassDone done) {
  if (!folder_) FOLDRY_RETURN_IF_ERROR(Inline(options, done));
  if (options.dump_after() == "inline") return Dump(inlined_);
  Pipeline pipeline(options, done);
  FOLDRY_ASSIGN_OR_RETURN(
      Compiled result, obstacle_.empty() ? pipeline.Run(*folder_, is_verified_)
                                         : folder_->Fold(options, Signing::kWithSignature, done));
  if (const std::string& obstacle = obstacle_.empty() ? pipeline.obstacle() : obstacle_;
      !obstacle.empty()) {
    result.notes.push_back(
        absl::StrCat("the module was folded but not optimised, because ", obstacle));
  }
  return result;
}

}  // namespace foldry::spirv
