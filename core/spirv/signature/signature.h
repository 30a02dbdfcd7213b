// Describes a module, or what is left of it in one variant.
#pragma once

#include <cstdint>

#include "core/base/arena.h"
#include "core/spirv/module.h"
#include "core/spirv/passes/entry_points.h"
#include "core/spirv/passes/facts.h"
#include "core/spirv/passes/specialise.h"
#include "core/spirv/signature/access.h"
#include "core/spirv/signature/resources.h"
#include "foldry/signature.h"

namespace foldry::spirv {

struct SignatureInput {
  const Module& module;
  CodeView view;
  const EntryPoints& entries;
  const SpecValues& spec_values;
  const Facts& facts;  // with open constants at their defaults
  const Resources& resources;
  uint32_t instruction_count;
};

struct Signature {
  FoldrySignature contents;
  Arena arena;  // all that it points to
};

Signature CollectSignature(const SignatureInput& input);

}  // namespace foldry::spirv
