#include "core/spirv/signature/entry_usage.h"

#include <algorithm>
#include <utility>

namespace foldry::spirv {
namespace {

// A longer list is not copied into each caller's, since that would be quadratic in a chain of
// calls.
constexpr size_t kLongestCopied = 256;

void Add(SparseUsage& sum, const SparseUsage& part) {
  sum.uses.insert(sum.uses.end(), part.uses.begin(), part.uses.end());
  sum.untraced |= part.untraced;
}

// Leaves one entry for each variable, in order.
void Combine(std::vector<SparseUsage::Use>& uses) {
  std::ranges::sort(uses, {}, [](SparseUsage::Use use) { return uint32_t{use.variable}; });
  size_t size = 0;
  for (const SparseUsage::Use use : uses) {
    if (size != 0 && uses[size - 1].variable == use.variable) {
      uses[size - 1].flags |= use.flags;
    } else {
      uses[size++] = use;
    }
  }
  uses.resize(size);
}

}  // namespace

EntryUsages::EntryUsages(const Module& module, const CodeView& view)
    : module_(module), tracer_(module, view), summaries_(module.functions.size()) {}

// Callees first. A function stays on the stack until they are done.
void EntryUsages::Summarise(FunctionIndex root) {
  std::vector<std::pair<FunctionIndex, bool>> stack = {{root, false}};
  while (!stack.empty()) {
    const auto [function, is_finished] = stack.back();
    stack.pop_back();
    Summary& summary = summaries_[function];
    if (is_finished) Absorb(summary);
    if (std::exchange(summary.is_traced, true)) continue;
    summary.usage = tracer_.Trace(function, summary.callees);
    stack.emplace_back(function, true);
    for (const FunctionIndex callee : summary.callees) stack.emplace_back(callee, false);
  }
}

void EntryUsages::Absorb(Summary& caller) {
  std::vector<FunctionIndex> left;
  for (const FunctionIndex function : caller.callees) {
    const Summary& callee = summaries_[function];
    if (callee.callees.empty() && callee.usage.uses.size() <= kLongestCopied) {
      Add(caller.usage, callee.usage);
    } else {
      left.push_back(function);
    }
  }
  caller.callees = std::move(left);
  Combine(caller.usage.uses);
}

SparseUsage EntryUsages::Of(const EntryPoint& entry) {
  Summarise(entry.function);
  SparseUsage usage;
  ++searches_;
  for (std::vector<FunctionIndex> stack = {entry.function}; !stack.empty();) {
    Summary& summary = summaries_[stack.back()];
    stack.pop_back();
    if (std::exchange(summary.last_search, searches_) == searches_) continue;
    Add(usage, summary.usage);
    stack.insert(stack.end(), summary.callees.begin(), summary.callees.end());
  }
  ForEachListedResource(module_, entry, [&](InstIndex variable) {
    usage.uses.push_back({variable, Usage::kUsed});
  });
  Combine(usage.uses);
  return usage;
}

}  // namespace foldry::spirv
