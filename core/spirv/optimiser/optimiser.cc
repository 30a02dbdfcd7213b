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
#include "core/spirv/errors.h"
#include "core/spirv/header.h"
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

// The clean-ups need to know what is really used, and gain from shared values. Code that comes
// straight from the folder is nearly so already.
bool Prepare(Draft& draft) {
  const bool numbered = OnEachFunction<opt::NumberValues>(draft);
  const bool removed = opt::RemoveDeadCode(draft);
  for (const opt::Function& function : draft.functions) draft.CountUses(function);
  return numbered || removed;
}

// They follow the last round of unrolling.
constexpr Pass kCleanUps[] = {
    {"prepare", [](Draft& draft) { return draft.needs_folding && Prepare(draft); }},
    {"dead-parameters", opt::RemoveDeadParameters},
    {"idle-loops", OnEachFunction<opt::RemoveIdleLoops>},
    {"if-conversion", OnEachFunction<opt::ConvertIfs>},
    {"tidy-branches", OnEachFunction<opt::TidyBranches>},
    // After the conversion, so that the rules for selects apply, and the arms share their values.
    {"number-values", OnEachFunction<opt::NumberValues>},
    {"dead-stores", OnEachFunction<opt::RemoveDeadStores>},
    {"dead-code", opt::RemoveDeadCode},
};

std::vector<absl::string_view> PassNames(const Options& options) {
  if (options.level == Level::kFoldOnly) return {"promote", "fold"};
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

absl::Status VerifyWords(const PlainVector<uint32_t>& words, absl::string_view pass) {
  FOLDRY_ASSIGN_OR_RETURN(const auto module, ReadModule(BytesOf(words)));
  Draft draft(*module);
  return Verify(draft, pass);
}

// Why no pass may run on a draft of the input, or nothing.
std::string FindObstacle(Draft& draft) {
  if (!draft.obstacle().empty()) return draft.obstacle();
  const std::string fault = opt::FindFault(draft);
  return fault.empty() ? "" : absl::StrCat("it seems invalid (", fault, ")");
}

absl::StatusOr<Compiled> Dump(const PlainVector<uint32_t>& words) {
  FOLDRY_ASSIGN_OR_RETURN(auto module, ReadModule(BytesOf(words)));
  Compiled dump;
  dump.words.Append(words);
  FOLDRY_ASSIGN_OR_RETURN(dump.signature, Inspect(*module));
  return dump;
}

absl::StatusOr<Compiled> OnlyFolded(absl::StatusOr<Compiled> result, absl::string_view obstacle) {
  if (result.ok())
    result->notes.push_back(
        absl::StrCat("the module was folded but not optimised, because ", obstacle));
  return result;
}

// Whether folding could help the passes that follow it. A module that is already in SSA form, and
// has nothing to specialise, needs only the last fold.
bool GainsFromFolding(const Module& module) {
  const auto is_private = [&](InstIndex variable) {
    return module.TypeOf(module.insts[variable].result).storage == spv::StorageClass::Private;
  };
  const auto has_variables = [&](const Function& function) {
    if (function.blocks.size() == 0) return false;
    const Indices entry = module.blocks[function.blocks.first].insts;
    return std::any_of(module.insts.begin() + entry.first, module.insts.begin() + entry.limit,
                       [](const Inst& inst) { return inst.op == Op::OpVariable; });
  };
  return !module.special.empty() || std::ranges::any_of(module.variables, is_private) ||
         std::ranges::any_of(module.functions, has_variables);
}

void IgnorePass(const char* /*pass*/) {}

// One variant of a module whose calls have been inlined.
class Pipeline {
 public:
  // Unless `is_verified`, a fault in the first draft is the input's.
  Pipeline(const Options& options, bool is_verified, PassDone done)
      : options_(options), is_verified_(is_verified), done_(done) {}

  absl::StatusOr<Compiled> FoldAndRun(const Folder& folder) {
    FOLDRY_ASSIGN_OR_RETURN(Compiled folded, folder.Fold(Between(options_), IgnorePass));
    done_("fold");
    if (Dumps("promote") || Dumps("fold")) return Dump(folded.words);
    // The constants that are left are the open ones, and they have their defaults.
    options_.spec = {};
    options_.spec_bits = {};
    options_.keep_spec = kAllConstants;
    Keep(folded);
    FOLDRY_ASSIGN_OR_RETURN(auto module, ReadModule(BytesOf(std::exchange(folded.words, {}))));
    return Run(std::move(module));
  }

  absl::StatusOr<Compiled> Run(std::unique_ptr<Module> module) {
    FOLDRY_RETURN_IF_ERROR(Open(std::move(module)));
    if (!obstacle_.empty()) return OnlyFolded(FoldDraft(options_), obstacle_);

    FOLDRY_RETURN_IF_ERROR(UnrollAndRefold());
    done_("unroll");
    if (Dumps("unroll") || Dumps("refold")) return Dump(opt::WriteDraft(*draft_).words);

    draft_->needs_folding |= !is_folded_ || !module_->unknowns.empty();
    for (const Pass& pass : kCleanUps) {
      is_edited_ |= pass.run(*draft_);
      FOLDRY_RETURN_IF_ERROR(VerifyAfter(pass.name));
      if (Dumps(pass.name)) return Dump(opt::WriteDraft(*draft_).words);
    }
    done_("simplify");

    const bool folds = draft_->needs_folding || AlwaysFoldsLast(options_);
    FOLDRY_ASSIGN_OR_RETURN(Compiled result, folds ? FoldDraft(options_) : FinishDraft());
    done_("finish");
    if (options_.verify) FOLDRY_RETURN_IF_ERROR(Reopen(result.words));
    return result;
  }

 private:
  // Names and unused blocks stay until the last fold, so the options that remove them need one.
  static bool AlwaysFoldsLast(const Options& options) {
    return options.strip_debug || !options.bind.empty();
  }

  // For every fold but the last. Fields are bound by name each time, since unrolling makes more
  // indices constant, and so names and blocks must stay until then.
  static Options Between(Options options) {
    options.with_signature &= !AlwaysFoldsLast(options);
    options.strip_debug = false;
    options.keep_bindings |= !options.bind.empty();
    return options;
  }

  bool Dumps(absl::string_view pass) const { return options_.dump_after == pass; }

  absl::Status UnrollAndRefold() {
    const bool is_for_size = options_.level == Level::kSize;
    opt::GrowthBudget budget(*module_);
    size_t promotable_before = SIZE_MAX;
    for (int round = 0; round < kMostUnrollRounds; ++round) {
      is_edited_ =
          opt::UnrollLoops(*draft_, is_for_size ? opt::Goal::kSize : opt::Goal::kSpeed, budget);
      FOLDRY_RETURN_IF_ERROR(VerifyAfter("unroll"));
      if (Dumps("unroll")) break;
      // The folder promotes before it folds, so the indices that it or unrolling made constant take
      // another round. Without such a variable or a bound field, the last fold is enough.
      const size_t promotable = opt::CountPromotable(*draft_);
      const bool gains = is_edited_ ? promotable != 0 || !options_.bind.empty()
                                    : promotable != 0 && promotable < promotable_before;
      if (!gains) break;
      promotable_before = promotable;
      FOLDRY_ASSIGN_OR_RETURN(Compiled folded, FoldDraft(Between(options_)));
      Keep(folded);
      FOLDRY_RETURN_IF_ERROR(Reopen(folded.words));
    }
    return absl::OkStatus();
  }

  absl::Status Open(std::unique_ptr<Module> module) {
    if (module->undefined != 0)
      return Malformed("id %", module->undefined, " is used but not defined");
    draft_.emplace(*module);
    module_ = std::move(module);
    if (std::exchange(is_verified_, true)) {
      return draft_->obstacle().empty() ? VerifyAfter("fold") : Verify(*draft_, "fold");
    }
    obstacle_ = FindObstacle(*draft_);
    return absl::OkStatus();
  }

  absl::Status Reopen(const PlainVector<uint32_t>& words) {
    FOLDRY_ASSIGN_OR_RETURN(auto module, ReadModule(BytesOf(words)));
    return Open(std::move(module));
  }

  absl::Status VerifyAfter(absl::string_view pass) {
    return options_.verify ? Verify(*draft_, pass) : absl::OkStatus();
  }

  void Keep(Compiled& folded) {
    signature_ = std::move(folded.signature);
    notes_ = std::move(folded.notes);
    is_folded_ = true;
  }

  // No pass has asked for a fold, so only the size in the signature has changed.
  Compiled FinishDraft() {
    opt::RemoveDeadDeclarations(*draft_);
    Written written = opt::WriteDraft(*draft_);
    if (signature_) signature_->contents.instruction_count = written.instruction_count;
    return {std::move(written.words), std::move(signature_), std::move(notes_)};
  }

  // It closes the draft. What is freed first is used again while it is still in the cache.
  absl::StatusOr<Compiled> FoldDraft(const Options& options) {
    PlainVector<uint32_t> words;
    if (std::exchange(is_edited_, false)) words = opt::WriteDraft(*draft_).words;
    draft_.reset();
    if (!words.empty()) {
      module_.reset();
      FOLDRY_ASSIGN_OR_RETURN(module_, ReadModule(BytesOf(std::exchange(words, {}))));
    }
    return Folder(std::move(module_), IgnorePass).Fold(options, IgnorePass);
  }

  Options options_;
  bool is_verified_;
  const PassDone done_;
  std::unique_ptr<Module> module_;
  std::optional<Draft> draft_;  // of `module_`
  bool is_edited_ = false;
  bool is_folded_ = false;  // `module_` is the result of a fold
  // From that fold.
  std::optional<Signature> signature_;
  std::vector<std::string> notes_;
  std::string obstacle_;
};

}  // namespace

absl::Status CheckDumpedPass(const Options& options) {
  if (options.dump_after.empty()) return absl::OkStatus();
  const std::vector<absl::string_view> names = PassNames(options);
  if (std::count(names.begin(), names.end(), options.dump_after) != 0) return absl::OkStatus();
  return Invalid("there is no pass \"", Printable(options.dump_after), "\" to dump after",
                 options.level == Level::kFoldOnly ? " without -O" : "", "; choose from ",
                 absl::StrJoin(names, ", "));
}

absl::StatusOr<std::unique_ptr<Optimiser>> Optimiser::Inline(std::unique_ptr<Module> module,
                                                             bool verifies) {
  auto result = std::make_unique<Optimiser>();
  if (!module->calls.empty()) {
    Draft draft(*module);
    result->obstacle_ = FindObstacle(draft);
    result->is_verified_ = result->obstacle_.empty();
    if (auto inlined = result->is_verified_ ? opt::InlineCalls(draft) : std::nullopt) {
      if (verifies) FOLDRY_RETURN_IF_ERROR(VerifyWords(*inlined, "inline"));
      result->inlined_ = *std::move(inlined);
      return result;
    }
  }
  result->inlined_.reserve(module->words.size());
  result->inlined_.Append(module->words);
  result->gains_from_folding_ = GainsFromFolding(*module);
  result->module_.Leave(std::move(module));
  return result;
}

absl::StatusOr<std::unique_ptr<Module>> Optimiser::TakeModule() const {
  if (auto module = module_.Take()) return *std::move(module);
  return ReadModule(BytesOf(inlined_));
}

absl::StatusOr<Compiled> Optimiser::Compile(const Options& options, PassDone done) const {
  if (options.dump_after == "inline") return Dump(inlined_);
  if (!gains_from_folding_ && obstacle_.empty() && options.bind.empty() &&
      options.dump_after != "promote" && options.dump_after != "fold") {
    FOLDRY_ASSIGN_OR_RETURN(auto module, TakeModule());
    return Pipeline(options, is_verified_, done).Run(std::move(module));
  }
  if (folder_.Find() == nullptr) {
    FOLDRY_ASSIGN_OR_RETURN(auto module, TakeModule());
    folder_.Offer(std::make_unique<Folder>(std::move(module), IgnorePass));
  }
  const Folder& folder = *folder_.Find();
  if (!obstacle_.empty()) return OnlyFolded(folder.Fold(options, done), obstacle_);
  return Pipeline(options, is_verified_, done).FoldAndRun(folder);
}

}  // namespace foldry::spirv
