// A kernel graph in memory: plain data, which passes read and rebuild.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "core/graph/ops.h"
#include "core/scalar/type.h"

namespace foldry::graph {

// Of the text and wire forms. 2 added temporaries and bf16.
inline constexpr uint32_t kNewestVersion = 2;

inline constexpr uint32_t kMaxLanes = 16;
inline constexpr uint32_t kMaxRank = 16;
inline constexpr uint32_t kMaxWorkgroupSize = 1024;
inline constexpr size_t kMaxNesting = 200;  // clang accepts 256 levels of braces
inline constexpr size_t kMaxDeclarations = 10000;
inline constexpr size_t kMaxNameBytes = 256;
inline constexpr uint32_t kMaxSlot = 65535;
inline constexpr uint32_t kMaxTemporarySize = 0x7FFFFFFF;  // in elements
// For each kernel.
inline constexpr uint64_t kMaxWorkgroupBytes = 256 << 10;
inline constexpr uint64_t kMaxPrivateBytes = 64 << 10;

struct Type {
  scalar::Type scalar;
  uint8_t lanes = 0;  // 0 where there is no value

  constexpr bool is_void() const { return lanes == 0; }
  constexpr bool is_vector() const { return lanes > 1; }
  constexpr bool is_bool() const { return scalar.kind == scalar::Kind::kBool; }
  constexpr bool is_signed() const { return scalar.kind == scalar::Kind::kSigned; }
  constexpr bool is_integer() const { return scalar.is_integer(); }
  constexpr bool is_float() const { return scalar.is_float(); }
  constexpr bool is_bfloat() const { return scalar == scalar::kBfloat16; }
  constexpr int width() const { return scalar.width; }
  constexpr uint32_t lane_bytes() const { return (scalar.width + 7) / 8; }
  constexpr Type lane() const { return {scalar, 1}; }
  constexpr Type as_unsigned() const { return {{scalar::Kind::kUnsigned, scalar.width}, lanes}; }
  friend constexpr bool operator==(Type, Type) = default;
};

inline constexpr Type kBool{scalar::kBool, 1};
inline constexpr Type kI32{{scalar::Kind::kSigned, 32}, 1};
inline constexpr Type kI64{{scalar::Kind::kSigned, 64}, 1};
inline constexpr Type kU32{{scalar::Kind::kUnsigned, 32}, 1};
inline constexpr Type kU64{{scalar::Kind::kUnsigned, 64}, 1};
inline constexpr Type kF16{{scalar::Kind::kFloat, 16}, 1};
inline constexpr Type kF32{{scalar::Kind::kFloat, 32}, 1};
inline constexpr Type kF64{{scalar::Kind::kFloat, 64}, 1};
inline constexpr Type kBf16{scalar::kBfloat16, 1};

// "f32", or "f32x4" for a vector.
std::string TypeName(Type type);
std::optional<Type> ParseType(absl::string_view name);

// A field of a buffer's descriptor. The numbers are graph.proto's.
struct Field {
  enum Kind : uint8_t {
    kNone,
    kHost,
    kDevice,
    kDeviceInterface,
    kTypeCode,
    kTypeBits,
    kTypeLanes,
    kHostDirty,
    kDeviceDirty,
    kMin,
    kExtent,
    kStride,
  };
  Kind kind = kNone;
  uint8_t dimension = 0;

  constexpr bool has_dimension() const { return kind >= kMin; }
  Type type() const;
  // Such as "host" or "extent.1".
  std::string name() const;
  static std::optional<Field> Parse(absl::string_view name);
  friend constexpr bool operator==(Field, Field) = default;
  friend constexpr bool operator<(Field a, Field b) {
    return a.kind != b.kind ? a.kind < b.kind : a.dimension < b.dimension;
  }
};

// An index into a kernel's nodes. It converts to an integer, but no integer converts to it.
enum NodeId : uint32_t { kNoNode = ~uint32_t{0} };

// Members that the operation does not use are 0, so that equal nodes have equal bytes.
struct Node {
  Op op{};
  Type type;
  uint8_t operand_count = 0;
  // Ids: the axis. extract and insert: the lane. Memory operations, once vectors are split: the
  // number of scalars past the indexed one.
  uint8_t part = 0;
  Field field;
  std::array<NodeId, 4> operand{};
  // const: the bits. scalar: its index. field and memory operations: the buffer's index.
  uint64_t immediate = 0;

  static Node Make(Op op, Type type, std::initializer_list<NodeId> operands = {},
                   uint64_t immediate = 0) {
    Node node{.op = op, .type = type, .immediate = immediate};
    for (const NodeId id : operands) node.operand[node.operand_count++] = id;
    return node;
  }

  absl::Span<const NodeId> operands() const { return {operand.data(), operand_count}; }
  bool is_pure() const { return Has(op, kHoistable); }
  bool names_buffer() const { return op == Op::kField || Isa(op, OpClass::kMemory); }
  // Memory operations only.
  NodeId gate() const {
    return operand_count > GateOperand(op) ? operand[GateOperand(op)] : kNoNode;
  }

  // The same node with `renamed[x]` for each operand x.
  Node Renamed(const std::vector<NodeId>& renamed) const {
    Node node = *this;
    if (operand_count > 0) node.operand[0] = renamed[operand[0]];
    if (operand_count > 1) node.operand[1] = renamed[operand[1]];
    if (operand_count > 2) node.operand[2] = renamed[operand[2]];
    if (operand_count > 3) node.operand[3] = renamed[operand[3]];
    return node;
  }

  // The same node with its first two operands exchanged.
  Node Swapped() const {
    Node node = *this;
    std::swap(node.operand[0], node.operand[1]);
    return node;
  }

  friend bool operator==(const Node& a, const Node& b) {
    return std::memcmp(&a, &b, sizeof(Node)) == 0;
  }
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Node& node) {
    const auto [a, b, c, d] = std::bit_cast<std::array<uint64_t, 4>>(node);
    return Hash::combine(std::move(hash), a, b, c, d);
  }
};
static_assert(std::has_unique_object_representations_v<Node>);

using Nodes = std::vector<Node>;

// For `for (NodeId id : Ids(nodes))`.
class Ids {
 public:
  struct Iterator {
    uint32_t index;
    NodeId operator*() const { return NodeId{index}; }
    void operator++() { ++index; }
    bool operator==(const Iterator&) const = default;
  };
  explicit Ids(const Nodes& nodes) : size_(nodes.size()) {}
  static Iterator begin() { return {0}; }
  Iterator end() const { return {size_}; }

 private:
  uint32_t size_;
};

// The numbers are graph.proto's.
enum class Space : uint8_t { kArgument = 1, kWorkgroup, kPrivate, kTemporary };

struct Buffer {
  std::string name;
  Space space = Space::kArgument;
  Type type;
  uint32_t slot = 0;                // arguments
  uint32_t rank = 0;                // arguments
  uint32_t size = 0;                // the others, in elements
  std::map<Field, uint64_t> bound;  // arguments: the bits of the fields that are known
  // Temporaries whose size is not constant: nodes that end in a launch. The product of its counts
  // is the size.
  Nodes size_nodes;
  // Whether its u16 elements stand for bf16, as after LowerBfloats.
  bool holds_bfloats = false;

  // Whether it lasts for only one kernel.
  bool is_local() const { return space == Space::kWorkgroup || space == Space::kPrivate; }
  Type declared_type() const { return holds_bfloats ? Type{scalar::kBfloat16, type.lanes} : type; }
  uint64_t bytes() const { return uint64_t{size} * type.lanes * type.lane_bytes(); }
  // The field's bits if it is bound, or follows from the buffer's type.
  std::optional<uint64_t> Known(Field field) const;
  bool operator==(const Buffer&) const = default;
};

struct Scalar {
  std::string name;
  Type type;
  std::optional<uint64_t> min, max, bound;  // bits
  bool operator==(const Scalar&) const = default;
};

struct Kernel {
  std::string name;
  std::array<uint32_t, 3> workgroup_size{1, 1, 1};
  // Operands come first, and the first statement is the launch.
  Nodes nodes;

  uint32_t invocations() const { return workgroup_size[0] * workgroup_size[1] * workgroup_size[2]; }
  NodeId launch() const;
  bool Contains(Op op) const;
  bool Contains(OpClass op_class) const;
  // The indices of the buffers that memory operations touch, in rising order.
  std::vector<uint32_t> TouchedBuffers() const;
  bool operator==(const Kernel&) const = default;
};

// Of the workgroup and the private buffers that a kernel touches.
struct LocalBytes {
  uint64_t workgroup = 0, invocation = 0;
};

struct Program {
  std::string name = "main";
  std::vector<Buffer> buffers;
  std::vector<Scalar> scalars;
  std::vector<Kernel> kernels;
  uint32_t max_workgroups = 0;  // 0 promises nothing

  // The bits of a constant, or of a scalar or field whose value is known.
  std::optional<uint64_t> Known(const Node& node) const {
    if (node.op == Op::kConst) return node.immediate;
    if (node.op == Op::kScalar) return scalars[node.immediate].bound;
    if (node.op == Op::kField) return buffers[node.immediate].Known(node.field);
    return std::nullopt;
  }
  // The most workgroups that the kernel may have along an axis. It keeps each id within i32.
  int32_t WorkgroupLimit(const Kernel& kernel, int axis) const;
  LocalBytes LocalBytesOf(const Kernel& kernel) const;
  // The oldest version of the text and wire forms that can hold it.
  uint32_t FormatVersion() const;
  // Calls `visit` with the nodes of each kernel and of each temporary's size.
  template <typename Visit>
  void ForEachNodeList(Visit visit) {
    for (Kernel& kernel : kernels) visit(kernel.nodes);
    for (Buffer& buffer : buffers) {
      if (!buffer.size_nodes.empty()) visit(buffer.size_nodes);
    }
  }
  bool operator==(const Program&) const = default;
};

// A name in quotes and with escapes, fit for a message.
std::string Quoted(absl::string_view name);

}  // namespace foldry::graph
