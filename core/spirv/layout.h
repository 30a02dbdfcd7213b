// How much room types take: bytes under an explicit layout, and a stage interface's locations.
#pragma once

#include <cstdint>

#include "core/base/plain_vector.h"
#include "core/spirv/module.h"

namespace foldry::spirv {

// It holds for the array lengths that `types` had when it was made.
class Layout {
 public:
  Layout(const Module& module, const Types& types);

  const Types& types() const { return types_; }

  // Bytes from the start of a type to the end of its last scalar. `member` is the one that has the
  // type or holds it in arrays, since that is where a matrix gets its stride.
  uint64_t Extent(TypeIndex type, const Member& member = {}) const;
  // The same, with the whole stride of an array's last element.
  uint64_t PaddedExtent(TypeIndex type) const { return measures_[type].padded; }
  // The type inside all of a type's arrays.
  TypeIndex Innermost(TypeIndex type) const { return measures_[type].innermost; }
  uint64_t Locations(TypeIndex type) const { return measures_[type].locations; }

 private:
  struct Measures {
    TypeIndex innermost = 0;
    uint64_t last_element = 0;  // where the last of the innermost elements starts
    uint64_t extent = 0;        // of anything but an array or a matrix
    uint64_t padded = 0;
    uint64_t locations = 0;
  };

  Measures Measure(TypeIndex index) const;

  const Module& module_;
  const Types& types_;
  PlainVector<Measures> measures_;  // by type
};

// Bytes from one element of an array, a matrix or a vector to the next. `in_matrix` says that a
// vector is a column.
uint32_t StrideOf(const Module& module, const Type& type, const Member& member, bool in_matrix);

}  // namespace foldry::spirv
