// What each entry point uses, across calls.
#pragma once

#include <cstdint>
#include <vector>

#include "core/spirv/module.h"
#include "core/spirv/signature/access.h"

namespace foldry::spirv {

// Entry points often share most of their callees. So a function whose accesses do not depend on its
// caller is traced once, and what it uses with all that it calls is remembered.
class EntryUsages {
 public:
  EntryUsages(const Module& module, const CodeView& view);

  // With the resources that it lists.
  SparseUsage Of(const EntryPoint& entry);

 private:
  struct Summary {
    SparseUsage usage;
    // Those whose usage is not yet part of it.
    std::vector<FunctionIndex> callees;
    bool is_traced = false;
    uint32_t last_search = 0;
  };

  void Summarise(FunctionIndex root);
  void Absorb(Summary& caller);

  const Module& module_;
  PartTracer tracer_;
  std::vector<Summary> summaries_;  // by function
  uint32_t searches_ = 0;
};

}  // namespace foldry::spirv
