// One kernel as a static C function.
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
  // Its definition. The body is in pieces, so that a long one is copied only once.
  std::string head;
  std::vector<std::string> body;
  // The parameters, in order. With `has_state`, a zeroed `struct fy_stateN*` comes first.
  std::set<CInput> inputs;
  bool has_state = false;
  bool converts_from_half = false;
  bool converts_to_half = false;
};

// Defines `static int fy_kernelN(...)`, for N the index of a legalized kernel.
CKernel EmitCKernel(const Program& program, const Unpacked& unpacked, size_t index);

}  // namespace foldry::graph
