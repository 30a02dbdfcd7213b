// Who reads and writes each piece of memory.
#pragma once

#include <cstdint>

#include "core/base/multimap.h"
#include "core/base/plain_vector.h"
#include "core/spirv/module.h"
#include "core/spirv/passes/bodies.h"

namespace foldry::spirv {

using ObjectIndex = Index<struct ObjectIndexTag>;

// A variable, with the parameters that it is passed to and all else that is passed to those.
struct Object {
  Id variable = 0;  // one of them
  // Every access to it is a plain load, store or copy that we can see. Stores to any other object
  // are effects.
  bool tracked = false;
  bool shared = false;  // it is more than one variable or parameter
  bool is_volatile = false;
  // Only one invocation can touch it, so its stores explain all that it holds.
  bool is_own = false;
  // All its variables are Function variables.
  bool is_local = false;
};

// An instruction outside functions that refers to one.
struct FunctionReference {
  InstIndex from;
  FunctionIndex function;
};

struct Dependencies {
  PlainVector<ObjectIndex> object_of;  // by id: of pointers
  PlainVector<Object> objects;
  DenseMultimap<InstIndex> loads;      // by object
  DenseMultimap<InstIndex> stores;     // by object
  DenseMultimap<InstIndex> calls;      // by the function called
  DenseMultimap<InstIndex> effects;    // by block
  PlainVector<InstIndex> debug_insts;  // in functions, in order
  PlainVector<FunctionReference> referenced_by_globals;
};

// Also settles which functions are open, and which loads, stores and calls are effects.
Dependencies FindDependencies(Module& module, const Bodies& bodies, Arena& scratch);

}  // namespace foldry::spirv
