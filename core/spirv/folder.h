// The folder: it specialises a module and removes what that makes dead. It creates no code.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/spirv/module.h"
#include "core/spirv/passes/variant.h"
#include "core/spirv/signature/resources.h"
#include "foldry/v1/options.pb.h"

namespace foldry::spirv {

// Called as each pass ends. The name is a string literal.
using PassDone = absl::FunctionRef<void(const char* pass)>;

struct Compiled {
  std::string bytes;
  std::string signature;  // a serialized v1::Signature
  std::vector<std::string> notes;
};

enum class Signing : uint8_t { kWithSignature, kBytesOnly };

// It analyses the module once. After that the module is constant, and each variant has its own
// facts.
class Folder {
 public:
  Folder(Module module, PassDone done);
  // The analyses point into the module.
  Folder(Folder&&) = delete;

  // A fault that the analysis found fails every variant.
  absl::StatusOr<Compiled> Fold(const v1::Options& options, Signing signing, PassDone done) const;

 private:
  // What each variant starts from.
  Facts ConstantFacts() const;
  // `own` holds them if they depend on the variant.
  const Resources& ResourcesOf(const Facts& facts, std::optional<Resources>& own) const;

  Module module_;
  // These three only save work, and no variant changes what they hold.
  mutable std::optional<Facts> first_facts_;
  mutable std::optional<Facts> later_facts_;
  mutable std::optional<Resources> shared_resources_;
  const absl::StatusOr<Analyses> analyses_;
};

// The serialized v1::Signature of a module as it is.
absl::StatusOr<std::string> Inspect(const Module& module);

}  // namespace foldry::spirv
