// The folder: it specialises a module and removes what that makes dead. It creates no code.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/base/once.h"
#include "core/spirv/module.h"
#include "core/spirv/options.h"
#include "core/spirv/passes/variant.h"
#include "core/spirv/signature/resources.h"
#include "core/spirv/signature/signature.h"

namespace foldry::spirv {

// Called as each pass ends. The name is a string literal.
using PassDone = absl::FunctionRef<void(const char* pass)>;

struct Compiled {
  PlainVector<uint32_t> words;
  std::optional<Signature> signature;  // if the options ask for it
  std::vector<std::string> notes;
};

// It analyses the module once. After that the module is constant, and each variant has its own
// facts, so any number of threads may share one.
class Folder {
 public:
  Folder(std::unique_ptr<Module> module, PassDone done);
  // The analyses point into the module.
  Folder(Folder&&) = delete;

  // A fault that the analysis found fails every variant.
  absl::StatusOr<Compiled> Fold(const Options& options, PassDone done) const;

 private:
  // `own` holds them if they depend on the variant.
  const Resources& ResourcesOf(const Facts& facts, std::optional<Resources>& own) const;

  const std::unique_ptr<Module> owned_;
  const Module& module_ = *owned_;
  // These two only save work, and no variant changes what they hold.
  Spare<Facts> first_facts_;
  Lazy<Resources> shared_resources_;
  const absl::StatusOr<Analyses> analyses_;
};

// The signature of a module as it is.
absl::StatusOr<Signature> Inspect(const Module& module);

}  // namespace foldry::spirv
