// The rules that a graph must keep. Passes and back ends rely on them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "core/graph/builder.h"
#include "core/graph/graph.h"
#include "core/graph/spread.h"

namespace foldry::graph {

// Checks declarations one by one as it adds them to a program, which must outlive it.
class DeclarationVerifier {
 public:
  explicit DeclarationVerifier(Program& program) : program_(program) {}

  absl::Status SetName(std::string name);
  absl::Status Add(Buffer buffer);
  absl::Status Add(Scalar scalar);
  // Adds a kernel without nodes.
  absl::Status AddKernel(std::string name, std::array<uint32_t, 3> workgroup_size);

 private:
  absl::Status Claim(const std::string& name);

  Program& program_;
  absl::flat_hash_set<std::string> names_, kernel_names_;
  absl::flat_hash_set<uint32_t> slots_;
};

// Records a known value. It is an error if the declaration rules that value out.
absl::Status BindField(Buffer& buffer, Field field, uint64_t bits);
absl::Status BindScalar(Scalar& scalar, uint64_t bits);

// Gives a temporary a plain size if its nodes' counts are constants. An error if that is too large.
absl::Status SettleSize(Buffer& temporary);

// Whether memory operations may touch single lanes of a buffer of vectors, as after SplitVectors.
enum class Stage : uint8_t { kSource, kLowered };

// Checks the nodes of one kernel as it builds them. Messages do not say which node is at fault:
// the caller knows its line or number.
class KernelVerifier {
 public:
  KernelVerifier(const Program& program, size_t expected_nodes, Stage stage = Stage::kSource);

  // The operands must be ids that Add gave. A void type is filled in, and any other is checked.
  absl::StatusOr<NodeId> Add(Node& node);
  absl::StatusOr<NodeId> Add(Node&& node) { return Add(node); }
  absl::Status Finish(Kernel& kernel) &&;
  // In place of Finish, for nodes that give a temporary's size.
  absl::Status FinishSize(Buffer& temporary) &&;

  Type type(NodeId id) const { return builder_[id].type; }
  bool InScope(NodeId id) const { return closed_[scope_[id]] == 0; }
  size_t depth() const { return open_.size() - 1; }

 private:
  struct Scope {
    Op op = Op::kLaunch;
    uint32_t number = 0;
    bool uniform = true;  // all of a workgroup enters it together
    bool has_break = false;
    bool has_collective = false;
  };

  absl::Status InferType(const Node& node, Type& result) const;
  absl::Status InferInput(const Node& node, Type& result) const;
  absl::Status InferArithmetic(const Node& node, Type& result) const;
  absl::Status InferVector(const Node& node, Type& result) const;
  absl::Status InferMemory(const Node& node, Type& result) const;
  absl::Status InferStatement(const Node& node, Type& result) const;
  absl::Status Expect(const Node& node, int operand, Type expected) const {
    const bool fits = operand >= node.operand_count || type(node.operand[operand]) == expected;
    return fits ? absl::OkStatus() : Mismatch(node, operand, expected);
  }
  absl::Status Mismatch(const Node& node, int operand, Type expected) const;
  absl::Status TrackScopes(const Node& node);
  NodeId Record(const Node& node);
  void EnsureLaunch();

  const Program& program_;
  const Stage stage_;
  Builder builder_;
  std::vector<Spread> spread_;
  std::vector<uint32_t> scope_;     // by node: the number of the scope that its value lives in
  std::vector<uint8_t> closed_{0};  // by scope
  std::vector<Scope> open_;
  bool launched_ = false;
};

absl::Status WrongOperandCount(Op op, size_t count);

inline absl::Status CheckOperandCount(Op op, size_t count) {
  const bool fits = count >= Info(op).min_operands && count <= Info(op).max_operands;
  return fits ? absl::OkStatus() : WrongOperandCount(op, count);
}

// Checks the kernels of a program that a pass made, and names the node at fault.
absl::Status Verify(const Program& program, Stage stage = Stage::kSource);

}  // namespace foldry::graph
