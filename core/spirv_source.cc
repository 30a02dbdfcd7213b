// A SPIR-V module as a Source: it translates between the protocol's messages and the compiler.

#include "core/spirv_source.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/base/status.h"
#include "core/signature_wire.h"
#include "core/spirv/header.h"
#include "core/spirv/optimiser/compiler.h"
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

absl::StatusOr<Level> LevelOf(v1::Optimize level) {
  if (level == v1::OPTIMIZE_UNSPECIFIED) return Level::kFoldOnly;
  if (level == v1::OPTIMIZE_SPEED) return Level::kSpeed;
  if (level == v1::OPTIMIZE_SIZE) return Level::kSize;
  return Invalid("there is no optimisation level ", level, "; use -O or -Os");
}

class SpirvSource final : public Source {
 public:
  explicit SpirvSource(std::unique_ptr<Compiler> compiler) : compiler_(std::move(compiler)) {}

  absl::StatusOr<Output> Compile(const v1::Options& options, PassDone done) override {
    FOLDRY_ASSIGN_OR_RETURN(Compiled compiled, Run(options, done));
    Output output{std::string(BytesOf(compiled.words)),
                  SerializeSignature(compiled.signature->contents)};
    for (std::string& message : compiled.notes) {
      v1::Diagnostic& note = output.diagnostics.emplace_back();
      note.set_severity(v1::SEVERITY_NOTE);
      note.set_message(std::move(message));
    }
    return output;
  }

  std::optional<std::string> CanonicalForm() const override { return std::nullopt; }

 private:
  absl::StatusOr<Compiled> Run(const v1::Options& options, PassDone done) const {
    FOLDRY_RETURN_IF_ERROR(RefuseGraphOptions(options));
    FOLDRY_ASSIGN_OR_RETURN(const Level level, LevelOf(options.optimize()));
    std::vector<SpecText> spec;
    std::vector<SpecBits> spec_bits;
    std::vector<BoundField> bind;
    for (const auto& [name, text] : options.spec()) spec.push_back({name, text});
    for (const auto& [id, bits] : options.spec_bits())
      spec_bits.push_back({.spec_id = id, .bits = bits});
    for (const auto& [path, text] : options.bind()) bind.push_back({path, text});
    // A map has no order, and the same options must always give the same error.
    std::ranges::sort(spec, {}, &SpecText::name);
    std::ranges::sort(spec_bits, {}, &SpecBits::spec_id);
    std::ranges::sort(bind, {}, &BoundField::path);
    const std::vector<absl::string_view> keep_spec(options.keep_spec().begin(),
                                                   options.keep_spec().end());
    return compiler_->Compile({.spec = spec,
                               .spec_bits = spec_bits,
                               .keep_spec = keep_spec,
                               .bind = bind,
                               .entry = options.entry(),
                               .dump_after = options.dump_after(),
                               .max_workgroups = options.max_workgroups(),
                               .level = level,
                               .strip_debug = options.strip_debug(),
                               .keep_bindings = options.keep_bindings(),
                               .verify = options.validate(),
                               .with_signature = true},
                              done);
  }

  const std::unique_ptr<Compiler> compiler_;
};

}  // namespace
}  // namespace spirv

absl::StatusOr<std::string> InspectSpirv(absl::string_view bytes, PassDone done) {
  FOLDRY_ASSIGN_OR_RETURN(const auto module, spirv::ReadModule(bytes));
  done("read");
  FOLDRY_ASSIGN_OR_RETURN(const spirv::Signature signature, spirv::Inspect(*module));
  return SerializeSignature(signature.contents);
}

absl::StatusOr<std::unique_ptr<Source>> ReadSpirvSource(absl::string_view bytes, PassDone done) {
  FOLDRY_ASSIGN_OR_RETURN(auto compiler, spirv::Compiler::Read(bytes));
  done("read");
  return std::make_unique<spirv::SpirvSource>(std::move(compiler));
}

}  // namespace foldry
