#include "core/graph/graph.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"

namespace foldry::graph {
namespace {

constexpr std::array<const char*, Field::kStride + 1> kFieldNames = {
    "",          "host",       "device",     "device_interface", "type_code",
    "type_bits", "type_lanes", "host_dirty", "device_dirty",     "min",
    "extent",    "stride"};

}  // namespace

std::string TypeName(Type type) {
  if (type.is_void()) return "no value";
  const std::string lane = scalar::TypeName(type.scalar);
  return type.is_vector() ? absl::StrCat(lane, "x", type.lanes) : lane;
}

std::optional<Type> ParseType(absl::string_view name) {
  const size_t cross = name.find('x');
  const std::optional<scalar::Type> lane = scalar::ParseType(name.substr(0, cross));
  if (!lane) return std::nullopt;
  uint32_t lanes = 1;
  if (cross != name.npos && !absl::SimpleAtoi(name.substr(cross + 1), &lanes)) return std::nullopt;
  if (lanes == 0 || lanes > kMaxLanes) return std::nullopt;
  return Type{*lane, static_cast<uint8_t>(lanes)};
}

Type Field::type() const {
  if (kind <= kDeviceInterface) return kU64;
  return kind == kHostDirty || kind == kDeviceDirty ? kBool : kI32;
}

std::string Field::name() const {
  return has_dimension() ? absl::StrCat(kFieldNames[kind], ".", dimension) : kFieldNames[kind];
}

std::optional<Field> Field::Parse(absl::string_view name) {
  const size_t dot = name.find('.');
  const auto* found = std::find(kFieldNames.begin() + 1, kFieldNames.end(), name.substr(0, dot));
  if (found == kFieldNames.end()) return std::nullopt;
  Field field{static_cast<Kind>(found - kFieldNames.begin())};
  if (field.has_dimension() != (dot != name.npos)) return std::nullopt;
  if (!field.has_dimension()) return field;
  uint32_t dimension = 0;
  if (!absl::SimpleAtoi(name.substr(dot + 1), &dimension) || dimension > 255) return std::nullopt;
  field.dimension = dimension;
  return field;
}

std::optional<uint64_t> Buffer::Known(Field field) const {
  if (field.kind == Field::kTypeCode) {
    return declared_type().is_bfloat() ? 4 : type.is_signed() ? 0 : type.is_float() ? 2 : 1;
  }
  if (field.kind == Field::kTypeBits) return type.width();
  if (field.kind == Field::kTypeLanes) return type.lanes;
  const auto found = bound.find(field);
  if (found == bound.end()) return std::nullopt;
  return found->second;
}

NodeId Kernel::launch() const {
  for (const NodeId id : Ids(nodes)) {
    if (nodes[id].op == Op::kLaunch) return id;
  }
  return kNoNode;
}

bool Kernel::Contains(Op op) const {
  return std::any_of(nodes.begin(), nodes.end(), [op](const Node& node) { return node.op == op; });
}

bool Kernel::Contains(OpClass op_class) const {
  return std::any_of(nodes.begin(), nodes.end(),
                     [op_class](const Node& node) { return Isa(node.op, op_class); });
}

std::vector<uint32_t> Kernel::TouchedBuffers() const {
  std::vector<uint32_t> buffers;
  std::array<uint32_t, 32> recent;  // spares the sort most repeats
  recent.fill(~0U);
  for (const Node& node : nodes) {
    if (!Isa(node.op, OpClass::kMemory)) continue;
    const auto index = static_cast<uint32_t>(node.immediate);
    if (std::exchange(recent[index % recent.size()], index) != index) buffers.push_back(index);
  }
  std::sort(buffers.begin(), buffers.end());
  buffers.erase(std::unique(buffers.begin(), buffers.end()), buffers.end());
  return buffers;
}

int32_t Program::WorkgroupLimit(const Kernel& kernel, int axis) const {
  const uint32_t limit = std::numeric_limits<int32_t>::max() / kernel.workgroup_size[axis];
  return static_cast<int32_t>(max_workgroups == 0 ? limit : std::min(limit, max_workgroups));
}

LocalBytes Program::LocalBytesOf(const Kernel& kernel) const {
  LocalBytes bytes;
  for (const uint32_t index : kernel.TouchedBuffers()) {
    const Buffer& buffer = buffers[index];
    if (buffer.space == Space::kWorkgroup) bytes.workgroup += buffer.bytes();
    if (buffer.space == Space::kPrivate) bytes.invocation += buffer.bytes();
  }
  return bytes;
}

uint32_t Program::FormatVersion() const {
  const auto has_bfloat = [](const auto& items) {
    return std::any_of(items.begin(), items.end(),
                       [](const auto& item) { return item.type.is_bfloat(); });
  };
  bool is_new = has_bfloat(buffers) || has_bfloat(scalars);
  for (const Buffer& buffer : buffers) is_new |= buffer.space == Space::kTemporary;
  for (const Kernel& kernel : kernels) is_new = is_new || has_bfloat(kernel.nodes);
  return is_new ? 2 : 1;
}

std::string Quoted(absl::string_view name) {
  return absl::StrCat("\"", absl::CEscape(name.substr(0, kMaxNameBytes)), "\"");
}

}  // namespace foldry::graph
