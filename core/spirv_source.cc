// A SPIR-V module as a Source: it sends each job to the folder or to the optimiser.

#include "core/spirv_source.h"

#include <optional>
#include <utility>

#include "core/base/status.h"
#include "core/spirv/folder.h"
#include "core/spirv/optimiser/optimiser.h"
#include "core/spirv/reader.h"

namespace foldry {
namespace spirv {
namespace {

absl::Status RefuseGraphOptions(const v1::Options& options) {
  const char* option = nullptr;
  if (options.emit() != v1::EMIT_UNSPECIFIED && options.emit() != v1::EMIT_SPIRV)
    option = "this --emit";
  if (options.abi() != v1::ABI_UNSPECIFIED && options.abi() != v1::ABI_HALIDE) option = "--abi";
  if (options.fuse()) option = "--fuse";
  if (option == nullptr) return absl::OkStatus();
  return Invalid(option, " applies only to kernel graphs, and this is SPIR-V; leave it out");
}

class SpirvSource final : public Source {
 public:
  SpirvSource(absl::string_view bytes, Module module) : bytes_(bytes), unused_(std::move(module)) {}

  absl::StatusOr<Output> Compile(const v1::Options& options, PassDone done) override {
    FOLDRY_RETURN_IF_ERROR(RefuseGraphOptions(options));
    FOLDRY_RETURN_IF_ERROR(CheckOptimiserOptions(options));
    FOLDRY_ASSIGN_OR_RETURN(Compiled compiled,
                            Optimises(options) ? Optimise(options, done) : Fold(options, done));
    Output output{std::move(compiled.bytes), std::move(compiled.signature)};
    for (std::string& message : compiled.notes) {
      v1::Diagnostic& note = output.diagnostics.emplace_back();
      note.set_severity(v1::SEVERITY_NOTE);
      note.set_message(std::move(message));
    }
    return output;
  }

  std::optional<std::string> CanonicalForm() const override { return std::nullopt; }

 private:
  absl::StatusOr<Compiled> Fold(const v1::Options& options, PassDone done) {
    if (!folder_) {
      FOLDRY_ASSIGN_OR_RETURN(Module module, TakeModule());
      folder_.emplace(std::move(module), done);
    }
    return folder_->Fold(options, Signing::kWithSignature, done);
  }

  absl::StatusOr<Compiled> Optimise(const v1::Options& options, PassDone done) {
    if (!optimiser_) {
      FOLDRY_ASSIGN_OR_RETURN(Module module, TakeModule());
      optimiser_.emplace(std::move(module));
    }
    return optimiser_->Compile(options, done);
  }

  // Few sources are compiled both with and without the optimiser, so the second reads it again.
  absl::StatusOr<Module> TakeModule() {
    if (!unused_) return ReadModule(std::exchange(bytes_, {}));
    return *std::exchange(unused_, std::nullopt);
  }

  std::string bytes_;
  std::optional<Module> unused_;
  std::optional<Folder> folder_;
  std::optional<Optimiser> optimiser_;
};

}  // namespace
}  // namespace spirv

absl::StatusOr<std::string> InspectSpirv(absl::string_view bytes, PassDone done) {
  FOLDRY_ASSIGN_OR_RETURN(spirv::Module module, spirv::ReadModule(bytes));
  done("read");
  return spirv::Inspect(module);
}

absl::StatusOr<std::unique_ptr<Source>> ReadSpirvSource(absl::string_view bytes, PassDone done) {
  FOLDRY_ASSIGN_OR_RETURN(spirv::Module module, spirv::ReadModule(bytes));
  done("read");
  return std::make_unique<spirv::SpirvSource>(bytes, std::move(module));
}

}  // namespace foldry
