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

// It keeps the module's analyses, so a further variant costs less than the first.
class Folder {
 public:
  explicit Folder(Module module) : module_(std::move(module)) {}
  // The analyses point into the module.
  Folder(Folder&&) = delete;

  absl::StatusOr<Compiled> Fold(const v1::Options& options, Signing signing, PassDone done);

 private:
  const Resources& CurrentResources();
  std::vector<std::string> Notes(const Resources& resources) const;

  Module module_;
  std::optional<absl::StatusOr<Analyses>> analyses_;  // made by the first compile
  std::optional<Facts> facts_;                        // of the latest variant
  std::optional<Resources> resources_;
};

// The serialized v1::Signature of a module as it is.
absl::StatusOr<std::string> Inspect(Module module);

}  // namespace foldry::spirv
