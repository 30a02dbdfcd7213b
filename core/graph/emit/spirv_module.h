// The parts of a SPIR-V module that its entry points share. Each is declared on first use.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "core/graph/graph.h"
#include "core/graph/passes/unpack.h"
#include "spirv/unified1/spirv.hpp11"

namespace foldry::graph {

// An id, a literal or an enumerant.
struct SpirvWord {
  template <typename T>
  SpirvWord(T value) : bits(static_cast<uint32_t>(value)) {}  // NOLINT: it stands for any of them
  uint32_t bits;
};
using SpirvWords = std::initializer_list<SpirvWord>;

class SpirvSection {
 public:
  void Add(spv::Op op, SpirvWords operands) {
    uint32_t* word = Start(op, operands.size());
    for (const SpirvWord operand : operands) *word++ = operand.bits;
  }
  // With a result.
  void Add(spv::Op op, uint32_t type, uint32_t id, SpirvWords operands) {
    uint32_t* word = Start(op, operands.size() + 2);
    *word++ = type;
    *word++ = id;
    for (const SpirvWord operand : operands) *word++ = operand.bits;
  }
  void Add(spv::Op op, SpirvWords before, absl::string_view text,
           absl::Span<const uint32_t> after = {});
  void AddList(spv::Op op, uint32_t id, absl::Span<const uint32_t> operands);

  absl::string_view bytes() const {
    return {reinterpret_cast<const char*>(words_.data()), size_ * 4};
  }

 private:
  // Gives the place of the operands, which is zeroed.
  uint32_t* Start(spv::Op op, size_t operands) {
    const size_t start = std::exchange(size_, size_ + 1 + operands);
    if (size_ > words_.size()) words_.resize(size_ + 256);
    words_[start] = (operands + 1) << 16 | static_cast<uint32_t>(op);
    return words_.data() + start + 1;
  }

  std::vector<uint32_t> words_;
  size_t size_ = 0;
};

// Signed and unsigned integers are one SPIR-V type: the instructions tell them apart.
class SpirvModule {
 public:
  SpirvModule(const Program& program, const Unpacked& unpacked);

  uint32_t NewId() { return bound_++; }
  void Require(spv::Capability capability, const char* extension = nullptr);

  uint32_t TypeId(Type type) {
    uint32_t& id = scalar_types_[type.is_bool() ? 0 : type.is_float() ? 2 : 1][type.width() / 16];
    return id != 0 ? id : id = DeclareType(type);
  }
  // The type that an instruction with these operands, at most two, declares.
  uint32_t TypeId(spv::Op op, SpirvWords operands);
  uint32_t PointerType(spv::StorageClass storage, uint32_t pointee) {
    return TypeId(spv::Op::OpTypePointer, {storage, pointee});
  }
  uint32_t ArrayType(const Buffer& buffer);
  uint32_t Constant(Type type, uint64_t bits);
  uint32_t Null(uint32_t type);
  uint32_t glsl() const { return glsl_; }

  // Variables.
  uint32_t BuiltIn(spv::BuiltIn built_in, uint32_t type);
  uint32_t SharedBuffer(uint32_t index);
  uint32_t PushConstants();
  // The member of that block which holds a scalar or a field.
  uint32_t PushConstantMember(const Node& source) const { return members_.at(source); }

  void AddEntryPoint(const Kernel& kernel, uint32_t function, absl::Span<const uint32_t> inputs);
  absl::StatusOr<std::string> Finish();

  SpirvSection decorations, functions;

 private:
  uint32_t DeclareType(Type type);
  uint32_t Variable(spv::StorageClass storage, uint32_t type);
  uint32_t StorageBlock(Type element);

  const Program& program_;
  const Unpacked& unpacked_;
  uint32_t bound_ = 1;
  const uint32_t glsl_;
  bool has_barrier_ = false;
  std::set<spv::Capability> capabilities_;
  std::set<absl::string_view> extensions_;
  SpirvSection entry_points_, modes_, names_, globals_;
  std::vector<uint32_t> entry_functions_;
  // Bools, integers and floats, by width / 16.
  std::array<std::array<uint32_t, 5>, 3> scalar_types_{};
  absl::flat_hash_map<std::pair<spv::Op, uint64_t>, uint32_t> types_;
  absl::flat_hash_map<std::pair<uint32_t, uint64_t>, uint32_t> constants_;
  absl::flat_hash_map<uint32_t, uint32_t> nulls_, blocks_, buffers_;
  absl::flat_hash_map<spv::BuiltIn, uint32_t> built_ins_;
  absl::flat_hash_map<Node, uint32_t> members_;
  uint32_t push_constants_ = 0;
};

// How an argument buffer holds a lane: Vulkan has no bools in buffers.
inline Type StoredType(const Buffer& buffer) {
  const bool is_byte = buffer.type.is_bool() && buffer.space == Space::kArgument;
  return is_byte ? Type{{scalar::Kind::kUnsigned, 8}, 1} : buffer.type.lane();
}

}  // namespace foldry::graph
