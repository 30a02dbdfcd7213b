// One kernel as static C functions.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "core/graph/graph.h"
#include "core/graph/passes/unpack.h"

namespace foldry::graph {

// A variable that the entry function defines from its arguments, and passes to kernels.
struct CInput {
  enum Kind : uint8_t {
    kData,  // a buffer's element 0
    kSpan,  // the indices that a buffer covers
    kField,
    kScalar,
  };
  Kind kind;
  uint32_t index;  // of the buffer or scalar
  Field field;

  std::string name() const;
  std::string type(const Program& program, const Unpacked& unpacked) const;
  friend bool operator<(const CInput& a, const CInput& b);
};

struct CKernel {
  // Its definitions, in pieces, so that a long one is copied only once.
  std::vector<std::string> text;
  std::set<CInput> inputs;
  // Lines for the entry function that run it and set `status`. They need the inputs as variables,
  // `parallel_for` and `context`.
  std::string call;
  bool has_packs = false;
  bool has_lanes = false;
};

// Where a kernel had atomics. They are plain loads and stores once it is legalized.
struct Atomics {
  bool any = false;
  bool on_arguments = false;
};

// For the legalized kernel of that index.
CKernel EmitCKernel(const Program& program, const Unpacked& unpacked, size_t index,
                    Atomics atomics);

}  // namespace foldry::graph
