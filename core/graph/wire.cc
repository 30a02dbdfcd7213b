#include "core/graph/wire.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "absl/strings/match.h"
#include "core/base/status.h"
#include "core/graph/passes/schedule.h"
#include "core/graph/ranges.h"
#include "core/graph/verifier.h"
#include "foldry/v1/graph.pb.h"
#include "google/protobuf/arena.h"

#if GOOGLE_PROTOBUF_VERSION < 4022000
#include "google/protobuf/stubs/logging.h"
#endif

namespace foldry::graph {
namespace {

constexpr uint32_t kWireMagic = 0x42474B46;

// From v1::SCALAR_TYPE_BOOL on.
constexpr std::array<scalar::Type, 13> kWireTypes = {{
    scalar::kBool,
    {scalar::Kind::kSigned, 8},
    {scalar::Kind::kSigned, 16},
    {scalar::Kind::kSigned, 32},
    {scalar::Kind::kSigned, 64},
    {scalar::Kind::kUnsigned, 8},
    {scalar::Kind::kUnsigned, 16},
    {scalar::Kind::kUnsigned, 32},
    {scalar::Kind::kUnsigned, 64},
    {scalar::Kind::kFloat, 16},
    {scalar::Kind::kFloat, 32},
    {scalar::Kind::kFloat, 64},
    scalar::kBfloat16,
}};

v1::ScalarType WireType(Type type) {
  const auto* found = std::find(kWireTypes.begin(), kWireTypes.end(), type.scalar);
  return static_cast<v1::ScalarType>(found - kWireTypes.begin() + 1);
}

absl::StatusOr<Type> TypeFromWire(int type, uint32_t lanes) {
  if (type < 1 || type > static_cast<int>(kWireTypes.size())) {
    return Invalid("its type is missing or unknown (", type, ")");
  }
  if (lanes > kMaxLanes) return Invalid("a vector may have at most ", kMaxLanes, " lanes");
  return Type{kWireTypes[type - 1], static_cast<uint8_t>(std::max(lanes, 1U))};
}

// Too large a number stays too large for the verifier.
uint8_t SmallNumber(uint32_t number) { return std::min(number, 255U); }

absl::StatusOr<Field> FieldFromWire(int kind, uint32_t dimension) {
  if (kind < Field::kHost || kind > Field::kStride) {
    return Invalid("its field is missing or unknown (", kind, ")");
  }
  Field field{static_cast<Field::Kind>(kind)};
  if (field.has_dimension()) field.dimension = SmallNumber(dimension);
  return field;
}

int64_t SignedForWire(Type type, uint64_t bits) {
  return static_cast<int64_t>(ValueOf(type, bits));
}

absl::StatusOr<uint64_t> BitsFromWire(Type type, int64_t value) {
  const uint64_t bits = BitsOf(type, value);
  if (SignedForWire(type, bits) == value) return bits;
  return Invalid(value, " does not fit ", TypeName(type));
}

absl::Status ReadBuffer(const v1::GraphBuffer& message, DeclarationVerifier& declarations,
                        Program& program) {
  if (message.space() < v1::MEMORY_SPACE_ARGUMENT || message.space() > v1::MEMORY_SPACE_TEMPORARY) {
    return Invalid("its memory space is missing or unknown (", message.space(), ")");
  }
  FOLDRY_ASSIGN_OR_RETURN(const Type type, TypeFromWire(message.type(), message.lanes()));
  FOLDRY_RETURN_IF_ERROR(
      declarations.Add(Buffer{message.name(), static_cast<Space>(message.space()), type,
                              message.slot(), message.rank(), message.size()}));
  for (const v1::BoundField& bound : message.bound()) {
    FOLDRY_ASSIGN_OR_RETURN(const Field field, FieldFromWire(bound.field(), bound.dimension()));
    FOLDRY_ASSIGN_OR_RETURN(const uint64_t bits, BitsFromWire(field.type(), bound.value()));
    FOLDRY_RETURN_IF_ERROR(BindField(program.buffers.back(), field, bits));
  }
  return absl::OkStatus();
}

absl::Status ReadScalar(const v1::GraphScalar& message, DeclarationVerifier& declarations,
                        Program& program) {
  FOLDRY_ASSIGN_OR_RETURN(const Type type, TypeFromWire(message.type(), 1));
  Scalar scalar{message.name(), type};
  if (message.has_min()) {
    FOLDRY_ASSIGN_OR_RETURN(scalar.min, BitsFromWire(type, message.min()));
  }
  if (message.has_max()) {
    FOLDRY_ASSIGN_OR_RETURN(scalar.max, BitsFromWire(type, message.max()));
  }
  FOLDRY_RETURN_IF_ERROR(declarations.Add(std::move(scalar)));
  if (!message.has_bound_bits()) return absl::OkStatus();
  if (message.bound_bits() > type.scalar.mask()) {
    return Invalid("its bound bits do not fit ", TypeName(type));
  }
  return BindScalar(program.scalars.back(), message.bound_bits());
}

absl::StatusOr<NodeId> ReadNode(Op op, const v1::GraphNode& message,
                                const std::vector<NodeId>& earlier, KernelVerifier& verifier) {
  Node node{.op = op};
  if (message.operands_size() > Info(op).max_operands) {
    return WrongOperandCount(op, message.operands_size());
  }
  for (const uint32_t operand : message.operands()) {
    if (operand >= earlier.size()) {
      return Invalid("it refers to node ", operand, ", but operands must come first");
    }
    node.operand[node.operand_count++] = earlier[operand];
  }
  if (message.type() != v1::SCALAR_TYPE_UNSPECIFIED) {
    FOLDRY_ASSIGN_OR_RETURN(node.type, TypeFromWire(message.type(), message.lanes()));
  }
  if (op == Op::kConst) node.immediate = message.bits();
  if (op == Op::kScalar) node.immediate = message.scalar();
  if (node.names_buffer()) node.immediate = message.buffer();
  if (Isa(op, OpClass::kAxis)) node.part = SmallNumber(message.dimension());
  if (Isa(op, OpClass::kLane)) node.part = SmallNumber(message.lane());
  if (op == Op::kField) {
    FOLDRY_ASSIGN_OR_RETURN(node.field, FieldFromWire(message.field(), message.dimension()));
  }
  return verifier.Add(node);
}

absl::Status ReadNodes(const std::string& what,
                       const google::protobuf::RepeatedPtrField<v1::GraphNode>& nodes,
                       KernelVerifier& verifier) {
  std::vector<NodeId> ids;
  ids.reserve(nodes.size());
  for (const v1::GraphNode& node : nodes) {
    const std::optional<Op> op = OpFromWire(node.op());
    if (!op) {
      return Invalid(what, ", node ", ids.size(), ": operation ", node.op(),
                     " is unknown; if the graph is from a newer Foldry, upgrade this one");
    }
    const absl::StatusOr<NodeId> id = ReadNode(*op, node, ids, verifier);
    if (!id.ok()) {
      return Invalid(what, ", node ", ids.size(), " (", Info(*op).mnemonic,
                     "): ", id.status().message());
    }
    ids.push_back(*id);
  }
  return absl::OkStatus();
}

absl::Status ReadSize(const v1::GraphBuffer& message, const Program& program, Buffer& buffer) {
  if (buffer.space != Space::kTemporary || message.size_nodes().empty()) return absl::OkStatus();
  KernelVerifier verifier(program, message.size_nodes_size());
  FOLDRY_RETURN_IF_ERROR(
      ReadNodes("the size of " + Quoted(buffer.name), message.size_nodes(), verifier));
  return std::move(verifier).FinishSize(buffer);
}

absl::Status ReadKernel(const v1::GraphKernel& message, DeclarationVerifier& declarations,
                        Program& program) {
  const std::string what = absl::StrCat("kernel ", Quoted(message.name()));
  if (message.workgroup_size_size() > 3) return Invalid(what, " has more than 3 workgroup sizes");
  std::array<uint32_t, 3> size{1, 1, 1};
  std::copy(message.workgroup_size().begin(), message.workgroup_size().end(), size.begin());
  FOLDRY_RETURN_IF_ERROR(declarations.AddKernel(message.name(), size));

  KernelVerifier verifier(program, message.nodes_size());
  FOLDRY_RETURN_IF_ERROR(ReadNodes(what, message.nodes(), verifier));
  const absl::Status status = std::move(verifier).Finish(program.kernels.back());
  return status.ok() ? status : Invalid(what, ": ", status.message());
}

google::protobuf::ArenaOptions GraphArenaOptions() {
  google::protobuf::ArenaOptions options;
  options.start_block_size = 16 << 10;
  options.max_block_size = 1 << 20;
  return options;
}

}  // namespace

bool IsWireGraph(absl::string_view bytes) { return absl::StartsWith(bytes, "\rFKGB"); }

absl::StatusOr<Program> ReadWire(absl::string_view bytes) {
  google::protobuf::Arena arena(GraphArenaOptions());
  auto& message = *v1::Graph::default_instance().New(&arena);
#if GOOGLE_PROTOBUF_VERSION < 4022000
  // Protobuf would log a name that is not UTF-8, besides failing. Later ones log through Abseil.
  const google::protobuf::LogSilencer silencer;
#endif
  if (bytes.size() > std::numeric_limits<int>::max() ||
      !message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) ||
      message.magic() != kWireMagic || message.version() == 0) {
    return Invalid("the graph is cut short or damaged, or its version is not set; write it again, ",
                   "and copy it as binary data");
  }
  if (message.version() > kNewestVersion) {
    return Invalid("the graph is of version ", message.version(),
                   ", and this Foldry reads versions 1 to ", kNewestVersion, "; upgrade it");
  }
  Program program;
  DeclarationVerifier declarations(program);
  if (!message.name().empty()) FOLDRY_RETURN_IF_ERROR(declarations.SetName(message.name()));
  program.max_workgroups = message.max_workgroups();
  for (int i = 0; i < message.buffers_size(); ++i) {
    const absl::Status status = ReadBuffer(message.buffers(i), declarations, program);
    if (!status.ok()) return Invalid("buffer ", i, ": ", status.message());
  }
  for (int i = 0; i < message.scalars_size(); ++i) {
    const absl::Status status = ReadScalar(message.scalars(i), declarations, program);
    if (!status.ok()) return Invalid("scalar ", i, ": ", status.message());
  }
  for (int i = 0; i < message.buffers_size(); ++i) {
    FOLDRY_RETURN_IF_ERROR(ReadSize(message.buffers(i), program, program.buffers[i]));
  }
  for (const v1::GraphKernel& kernel : message.kernels()) {
    FOLDRY_RETURN_IF_ERROR(ReadKernel(kernel, declarations, program));
  }
  if (program.kernels.empty()) return Invalid("the graph has no kernel; add one");
  if (message.version() < program.FormatVersion()) {
    return Invalid("temporary buffers and bf16 are not in version 1; set the graph's version to 2");
  }
  Canonicalize(program);
  return program;
}

void ToMessage(const Buffer& buffer, v1::GraphBuffer& message) {
  message.set_name(buffer.name);
  message.set_space(static_cast<v1::MemorySpace>(buffer.space));
  message.set_type(WireType(buffer.type));
  if (buffer.type.is_vector()) message.set_lanes(buffer.type.lanes);
  message.set_slot(buffer.slot);
  message.set_rank(buffer.rank);
  message.set_size(buffer.size);
  for (const Node& node : buffer.size_nodes) ToMessage(node, *message.add_size_nodes());
  for (const auto& [field, bits] : buffer.bound) {
    v1::BoundField& bound = *message.add_bound();
    bound.set_field(static_cast<v1::BufferField>(field.kind));
    bound.set_dimension(field.dimension);
    bound.set_value(SignedForWire(field.type(), bits));
  }
}

void ToMessage(const Scalar& scalar, v1::GraphScalar& message) {
  message.set_name(scalar.name);
  message.set_type(WireType(scalar.type));
  if (scalar.min) message.set_min(SignedForWire(scalar.type, *scalar.min));
  if (scalar.max) message.set_max(SignedForWire(scalar.type, *scalar.max));
  if (scalar.bound) message.set_bound_bits(*scalar.bound);
}

void ToMessage(const Node& node, v1::GraphNode& message) {
  message.set_op(static_cast<v1::Opcode>(Info(node.op).wire));
  if (!node.type.is_void()) message.set_type(WireType(node.type));
  if (node.type.is_vector()) message.set_lanes(node.type.lanes);
  for (const NodeId operand : node.operands()) message.add_operands(operand);
  if (node.op == Op::kConst) message.set_bits(node.immediate);
  if (node.op == Op::kScalar) message.set_scalar(node.immediate);
  if (node.names_buffer()) message.set_buffer(node.immediate);
  if (Isa(node.op, OpClass::kAxis)) message.set_dimension(node.part);
  if (Isa(node.op, OpClass::kLane)) message.set_lane(node.part);
  if (node.op == Op::kField) {
    message.set_field(static_cast<v1::BufferField>(node.field.kind));
    message.set_dimension(node.field.dimension);
  }
}

std::string WriteWire(const Program& program) {
  google::protobuf::Arena arena(GraphArenaOptions());
  auto& message = *v1::Graph::default_instance().New(&arena);
  message.set_magic(kWireMagic);
  message.set_version(program.FormatVersion());
  message.set_name(program.name);
  message.set_max_workgroups(program.max_workgroups);
  for (const Buffer& buffer : program.buffers) ToMessage(buffer, *message.add_buffers());
  for (const Scalar& scalar : program.scalars) ToMessage(scalar, *message.add_scalars());
  for (const Kernel& kernel : program.kernels) {
    v1::GraphKernel& out = *message.add_kernels();
    out.set_name(kernel.name);
    for (const uint32_t size : kernel.workgroup_size) out.add_workgroup_size(size);
    for (const Node& node : kernel.nodes) ToMessage(node, *out.add_nodes());
  }
  return message.SerializeAsString();
}

}  // namespace foldry::graph
