// How vectors are spelled with the vector types of GCC and Clang. A vector of bools is one of
// 32-bit integers that are 0 or -1.
#pragma once

#include <array>
#include <string>

#include "core/graph/emit/c_text.h"
#include "core/graph/ranges.h"

namespace foldry::graph {

// In place of a number of lanes: as many as suit the processor, which C knows as FY_LANES.
inline constexpr int kNativeLanes = 0;

std::string CVectorType(Type lane, int lanes);

// A scalar as a vector's initializer takes it.
std::string CLane(Type type, const COperand& value);

// Whether C has the operation for scalars only.
bool GoesLaneByLane(const Nodes& nodes, const Node& node);

std::string CVectorSelect(Type type, int lanes, absl::string_view mask, absl::string_view a,
                          absl::string_view b);

// The expression of a legalized arithmetic node. The operands need no brackets.
std::string CVectorExpression(const Nodes& nodes, const Ranges& ranges, NodeId id, int lanes,
                              const std::array<std::string, 3>& operands);

// The vector that begins at `element` in memory, where it need not be aligned.
std::string CVectorLoad(Type type, int lanes, absl::string_view element);
std::string CVectorStore(Type type, int lanes, absl::string_view element, absl::string_view value);

}  // namespace foldry::graph
