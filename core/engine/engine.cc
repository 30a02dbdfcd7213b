#include "foldry/engine.h"

#include <memory>
#include <utility>

#include "core/base/once.h"
#include "core/base/status.h"
#include "core/engine/guard.h"
#include "core/engine/options_reader.h"
#include "core/spirv/header.h"
#include "core/spirv/optimiser/compiler.h"

using foldry::Invalid;
using foldry::engine::Guarded;

struct FoldryModule {
  std::unique_ptr<foldry::spirv::Compiler> compiler;
  foldry::Lazy<foldry::spirv::Signature> signature;
};

struct FoldryVariant {
  foldry::spirv::Compiled compiled;
};

namespace {

absl::Status NullArgument() {
  return Invalid("an argument is NULL; give the input, and a place for the result");
}

}  // namespace

FoldryStatus foldry_module_create(const void* code, size_t size, FoldryModule** module,
                                  FoldryError* error) {
  if (module != nullptr) *module = nullptr;
  return Guarded(error, [&]() -> absl::Status {
    if (code == nullptr || module == nullptr) return NullArgument();
    const absl::string_view bytes(static_cast<const char*>(code), size);
    if (!foldry::spirv::HasMagicNumber(bytes)) {
      return Invalid(
          "this is not SPIR-V, which starts with the magic number 0x07230203; give a compiled "
          "module, and its size in bytes");
    }
    FOLDRY_ASSIGN_OR_RETURN(auto compiler, foldry::spirv::Compiler::Read(bytes));
    *module = new FoldryModule{std::move(compiler)};
    return absl::OkStatus();
  });
}

void foldry_module_destroy(FoldryModule* module) { delete module; }

FoldryStatus foldry_module_signature(const FoldryModule* module, const FoldrySignature** signature,
                                     FoldryError* error) {
  if (signature != nullptr) *signature = nullptr;
  return Guarded(error, [&]() -> absl::Status {
    if (module == nullptr || signature == nullptr) return NullArgument();
    if (module->signature.Find() == nullptr) {
      FOLDRY_ASSIGN_OR_RETURN(auto found, module->compiler->Inspect());
      module->signature.Offer(std::make_unique<foldry::spirv::Signature>(std::move(found)));
    }
    *signature = &module->signature.Find()->contents;
    return absl::OkStatus();
  });
}

FoldryStatus foldry_variant_create(const FoldryModule* module, const FoldryOptions* options,
                                   FoldryVariant** variant, FoldryError* error) {
  if (variant != nullptr) *variant = nullptr;
  return Guarded(error, [&]() -> absl::Status {
    if (module == nullptr || variant == nullptr) return NullArgument();
    static constexpr FoldryOptions kDefaults{};
    foldry::engine::OptionsReader reader;
    FOLDRY_ASSIGN_OR_RETURN(const auto read,
                            reader.Read(options != nullptr ? *options : kDefaults));
    FOLDRY_ASSIGN_OR_RETURN(auto compiled, module->compiler->Compile(read, [](const char*) {}));
    *variant = new FoldryVariant{std::move(compiled)};
    return absl::OkStatus();
  });
}

void foldry_variant_destroy(FoldryVariant* variant) { delete variant; }

const uint32_t* foldry_variant_code(const FoldryVariant* variant) {
  return variant != nullptr ? variant->compiled.words.data() : nullptr;
}

size_t foldry_variant_size(const FoldryVariant* variant) {
  return variant != nullptr ? sizeof(uint32_t) * variant->compiled.words.size() : 0;
}

const FoldrySignature* foldry_variant_signature(const FoldryVariant* variant) {
  if (variant == nullptr || !variant->compiled.signature) return nullptr;
  return &variant->compiled.signature->contents;
}

const char* foldry_variant_note(const FoldryVariant* variant, size_t index) {
  if (variant == nullptr || index >= variant->compiled.notes.size()) return nullptr;
  return variant->compiled.notes[index].c_str();
}
