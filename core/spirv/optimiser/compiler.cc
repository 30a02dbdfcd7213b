#include "core/spirv/optimiser/compiler.h"

#include <optional>
#include <utility>

#include "core/base/status.h"
#include "core/spirv/reader.h"

namespace foldry::spirv {

absl::StatusOr<std::unique_ptr<Compiler>> Compiler::Read(absl::string_view bytes) {
  FOLDRY_ASSIGN_OR_RETURN(auto module, ReadModule(bytes));
  auto compiler = std::make_unique<Compiler>();
  compiler->bytes_ = std::string(bytes);
  compiler->module_.Leave(std::move(module));
  return compiler;
}

absl::StatusOr<std::unique_ptr<Module>> Compiler::TakeModule() const {
  if (auto module = module_.Take()) return *std::move(module);
  return ReadModule(bytes_);
}

absl::StatusOr<Compiled> Compiler::Compile(const Options& options, PassDone done) const {
  FOLDRY_RETURN_IF_ERROR(CheckDumpedPass(options));
  if (options.level == Level::kFoldOnly) {
    if (folder_.Find() == nullptr) {
      FOLDRY_ASSIGN_OR_RETURN(auto module, TakeModule());
      folder_.Offer(std::make_unique<Folder>(std::move(module), done));
    }
    return folder_.Find()->Fold(options, done);
  }
  if (optimiser_.Find() == nullptr) {
    FOLDRY_ASSIGN_OR_RETURN(auto module, TakeModule());
    FOLDRY_ASSIGN_OR_RETURN(auto optimiser, Optimiser::Inline(std::move(module), options.verify));
    optimiser_.Offer(std::move(optimiser));
    done("inline");
  }
  return optimiser_.Find()->Compile(options, done);
}

absl::StatusOr<Signature> Compiler::Inspect() const {
  FOLDRY_ASSIGN_OR_RETURN(const auto module, ReadModule(bytes_));
  return spirv::Inspect(*module);
}

}  // namespace foldry::spirv
