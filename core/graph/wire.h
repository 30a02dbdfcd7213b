// The protobuf form of a graph (.kgb).
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/graph/graph.h"

namespace foldry::v1 {
class GraphBuffer;
class GraphNode;
class GraphScalar;
}  // namespace foldry::v1

namespace foldry::graph {

bool IsWireGraph(absl::string_view bytes);

// Gives a verified, canonical program.
absl::StatusOr<Program> ReadWire(absl::string_view bytes);
std::string WriteWire(const Program& program);

void ToMessage(const Buffer& buffer, v1::GraphBuffer& message);
void ToMessage(const Scalar& scalar, v1::GraphScalar& message);
void ToMessage(const Node& node, v1::GraphNode& message);

}  // namespace foldry::graph
