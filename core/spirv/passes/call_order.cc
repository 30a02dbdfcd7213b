#include "core/spirv/passes/call_order.h"

#include "core/base/multimap.h"

namespace foldry::spirv {

CallOrder OrderFunctions(Module& module, Arena& scratch) {
  const uint32_t count = module.functions.size();
  CallOrder order{.is_called = PlainVector<Mark>(count, scratch)};
  order.callees_first.reserve(count, module.arena);
  DenseMultimap<FunctionIndex> callees;
  callees.Reset(count, module.calls.size(), scratch);
  for (const InstIndex index : module.calls) {
    const Inst& call = module.insts[index];
    const FunctionIndex callee = module.FunctionOf(module.words[call.at]);
    order.is_called[callee] = 1;
    if (callee != 0) callees.Add(module.blocks[call.block].function, callee);
  }

  enum class State : uint8_t { kNew, kEntered, kDone };
  PlainVector<State> states(count, scratch);
  PlainVector<FunctionIndex> stack;
  stack.reserve(count + module.calls.size(), scratch);
  for (FunctionIndex function = count; function-- > 1;) stack.push_back(function);
  while (!stack.empty()) {
    const FunctionIndex function = stack.back();
    if (states[function] == State::kNew) {
      states[function] = State::kEntered;
      callees.ForEach(function, [&](FunctionIndex callee) {
        if (states[callee] == State::kNew) stack.push_back(callee);
        if (states[callee] == State::kEntered) module.functions[callee].open = true;
      });
      continue;
    }
    if (states[function] == State::kEntered) order.callees_first.push_back(function);
    states[function] = State::kDone;
    stack.pop_back();
  }
  return order;
}

}  // namespace foldry::spirv
