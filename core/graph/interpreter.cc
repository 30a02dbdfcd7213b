#include "core/graph/interpreter.h"

#include <algorithm>
#include <cstring>

#include "core/base/status.h"
#include "core/graph/ranges.h"
#include "core/graph/reference_math.h"

namespace foldry::graph {
namespace {

using Triple = std::array<int32_t, 3>;
using Memory = std::map<uint64_t, std::string>;

uint64_t FieldBits(const Buffer& buffer, const BufferArgument& argument, Field field) {
  if (field.kind >= Field::kTypeCode && field.kind <= Field::kTypeLanes)
    return *buffer.Known(field);
  const auto found = argument.fields.find(field);
  return found == argument.fields.end() ? 0 : found->second;
}

absl::Status CheckPromises(const Program& program, const Arguments& arguments) {
  if (arguments.buffers.size() != program.buffers.size() ||
      arguments.scalars.size() != program.scalars.size()) {
    return Invalid("give one argument for each buffer and scalar");
  }
  const auto broken = [](const std::string& name) {
    return absl::FailedPreconditionError(Quoted(name) + " is not as it was declared or bound");
  };
  for (size_t i = 0; i < program.buffers.size(); ++i) {
    const Buffer& buffer = program.buffers[i];
    for (const auto& [field, bits] : buffer.bound) {
      if (FieldBits(buffer, arguments.buffers[i], field) != bits) return broken(buffer.name);
    }
  }
  for (size_t i = 0; i < program.scalars.size(); ++i) {
    const Scalar& scalar = program.scalars[i];
    const uint64_t bits = arguments.scalars[i];
    if (scalar.bound.value_or(bits) != bits ||
        !DeclaredInterval(scalar).Contains(ValueOf(scalar.type, bits))) {
      return broken(scalar.name);
    }
  }
  return absl::OkStatus();
}

// What an atomic stores.
uint64_t AtomicResult(Op op, Type type, uint64_t old, uint64_t first, uint64_t second) {
  if (op == Op::kAtomicCompareExchange) return old == first ? second : old;
  if (op == Op::kAtomicExchange) return first;
  const Op plain = *OpFromMnemonic(Info(op).mnemonic + std::strlen("atomic_"));
  return ReferenceResult(plain, type, type, old, first);
}

// Runs one workgroup after another. In each, every invocation runs until its next collective
// operation, which is then done for all of them.
class KernelInterpreter {
 public:
  KernelInterpreter(const Program& program, const Kernel& kernel, Arguments& arguments,
                    Memory& temporaries)
      : program_(program),
        kernel_(kernel),
        nodes_(kernel.nodes),
        arguments_(arguments),
        temporaries_(temporaries) {
    for (const Node& node : nodes_) {
      first_lane_.push_back(lane_count_);
      lane_count_ += node.type.lanes;
    }
  }

  Triple Counts() const {
    Invocation host = Start(0);
    for (; nodes_[host.next].op != Op::kLaunch; ++host.next) Compute(host, host.next);
    Triple counts;
    for (int axis = 0; axis < 3; ++axis) {
      counts[axis] = static_cast<int32_t>(Operand(host, nodes_[host.next], axis));
    }
    return counts;
  }

  absl::Status Run() {
    counts_ = Counts();
    for (int axis = 0; axis < 3; ++axis) {
      if (counts_[axis] <= program_.WorkgroupLimit(kernel_, axis)) continue;
      return absl::FailedPreconditionError("kernel " + Quoted(kernel_.name) +
                                           " launches too many workgroups");
    }
    if (*std::min_element(counts_.begin(), counts_.end()) < 1) return absl::OkStatus();
    for (group_[2] = 0; group_[2] < counts_[2]; ++group_[2]) {
      for (group_[1] = 0; group_[1] < counts_[1]; ++group_[1]) {
        for (group_[0] = 0; group_[0] < counts_[0]; ++group_[0]) {
          FOLDRY_RETURN_IF_ERROR(RunWorkgroup());
        }
      }
    }
    return absl::OkStatus();
  }

 private:
  struct Invocation {
    uint32_t place = 0;  // in the workgroup, x first
    size_t next = 0;
    std::vector<uint64_t> lanes;
    std::vector<size_t> open;  // the ifs, elses and loops that it is in
    Memory memory;
  };

  Invocation Start(uint32_t place) const { return {place, 0, std::vector<uint64_t>(lane_count_)}; }
  bool IsDone(const Invocation& self) const { return self.next >= nodes_.size(); }
  uint64_t& Lane(Invocation& self, size_t id, int lane = 0) const {
    return self.lanes[first_lane_[id] + (nodes_[id].type.is_vector() ? lane : 0)];
  }
  uint64_t Operand(Invocation& self, const Node& node, int index, int lane = 0) const {
    return index < node.operand_count ? Lane(self, node.operand[index], lane) : 0;
  }
  Wide Number(Invocation& self, NodeId id) const {
    return ValueOf(nodes_[id].type, Lane(self, id));
  }

  absl::Status RunWorkgroup() {
    workgroup_memory_.clear();
    std::vector<Invocation> all;
    for (uint32_t place = 0; place < kernel_.invocations(); ++place) all.push_back(Start(place));
    while (true) {
      for (Invocation& self : all) {
        for (; !IsDone(self) && !Isa(nodes_[self.next].op, OpClass::kCollective); ++self.next) {
          FOLDRY_RETURN_IF_ERROR(Step(self));
        }
      }
      const auto waiting = std::find_if(all.begin(), all.end(),
                                        [this](const Invocation& self) { return !IsDone(self); });
      if (waiting == all.end()) return absl::OkStatus();
      const size_t id = waiting->next;
      for (size_t first = 0; first < all.size(); first += arguments_.subgroup_size) {
        Exchange(id, absl::MakeSpan(all).subspan(first, arguments_.subgroup_size));
      }
      for (Invocation& self : all) ++self.next;
    }
  }

  void Exchange(size_t id, absl::Span<Invocation> subgroup) const {
    const Node& node = nodes_[id];
    for (Invocation& self : subgroup) {
      for (int lane = 0; lane < node.type.lanes; ++lane) {
        uint64_t result = 0;
        for (size_t i = 0; i < subgroup.size(); ++i) {
          if (IsDone(subgroup[i])) continue;
          const uint64_t value = Operand(subgroup[i], node, 0, lane);
          if (node.op == Op::kSubgroupAdd) {
            result = ReferenceResult(Op::kAdd, node.type, node.type, result, value);
          } else if (node.op == Op::kSubgroupBallot) {
            result |= i < 64 ? value << i : 0;
          } else if (Operand(self, node, 1) % arguments_.subgroup_size == i) {
            result = value;
          }
        }
        Lane(self, id, lane) = result;
      }
    }
  }

  absl::Status Step(Invocation& self) {
    const size_t id = self.next;
    const Node& node = nodes_[id];
    if (++steps_ > arguments_.most_steps) return absl::ResourceExhaustedError("too many steps");
    if (Isa(node.op, OpClass::kMemory)) return Access(self, id);
    if (node.op == Op::kAssert && Operand(self, node, 0) == 0) {
      return absl::AbortedError("an assertion of kernel " + Quoted(kernel_.name) + " failed");
    }
    if (node.is_pure()) Compute(self, id);
    if (node.op == Op::kReturn) self.next = nodes_.size();
    if (node.op == Op::kIf || node.op == Op::kLoop) {
      if (node.op == Op::kLoop) Lane(self, id) = 0;
      if (Number(self, node.operand[0]) <= 0) SkipScope(self, /*stop_at_else=*/true);
      if (nodes_[self.next].op != Op::kEnd) self.open.push_back(id);
    }
    if (node.op == Op::kElse || node.op == Op::kBreak) {
      for (bool done = false; !done; self.open.pop_back()) {
        done = node.op == Op::kElse || nodes_[self.open.back()].op == Op::kLoop;
        SkipScope(self, /*stop_at_else=*/false);
      }
    }
    if (node.op == Op::kEnd) {
      const size_t opener = self.open.back();
      const Node& loop = nodes_[opener];
      if (loop.op == Op::kLoop && ++Lane(self, opener) < Number(self, loop.operand[0])) {
        self.next = opener;
      } else {
        self.open.pop_back();
      }
    }
    return absl::OkStatus();
  }

  // Moves to the node that closes the innermost scope. A pure node on the way may be used later.
  void SkipScope(Invocation& self, bool stop_at_else) {
    for (int depth = 0; depth >= 0;) {
      const Op op = nodes_[++self.next].op;
      ++steps_;
      if (Has(op, kHoistable)) Compute(self, self.next);
      if (op == Op::kIf || op == Op::kLoop) ++depth;
      if (op == Op::kEnd || (op == Op::kElse && depth == 0 && stop_at_else)) --depth;
    }
  }

  void Compute(Invocation& self, size_t id) const {
    for (int lane = 0; lane < nodes_[id].type.lanes; ++lane) {
      const Node& node = nodes_[id];
      Lane(self, id, lane) = PureLane(self, node, lane);
      if (node.op == Op::kBitcast && IsNan(nodes_[node.operand[0]].type, Lane(self, id, lane)))
        arguments_.exposed_nan = true;
    }
  }

  uint64_t PureLane(Invocation& self, const Node& node, int lane) const {
    const std::array<uint32_t, 3>& size = kernel_.workgroup_size;
    const auto local = [&] {
      return self.place / std::array{1U, size[0], size[0] * size[1]}[node.part] % size[node.part];
    };
    // clang-format off
    switch (node.op) {
      case Op::kConst: return node.immediate;
      case Op::kScalar: return arguments_.scalars[node.immediate];
      case Op::kField:
        return FieldBits(program_.buffers[node.immediate], arguments_.buffers[node.immediate], node.field);
      case Op::kGlobalId: return group_[node.part] * size[node.part] + local();
      case Op::kLocalId: return local();
      case Op::kWorkgroupId: return group_[node.part];
      case Op::kWorkgroupCount: return counts_[node.part];
      case Op::kSubgroupLane: return self.place % arguments_.subgroup_size;
      case Op::kSubgroupSize: return arguments_.subgroup_size;
      case Op::kSplat: return Operand(self, node, 0);
      case Op::kExtract: return Operand(self, node, 0, node.part);
      case Op::kInsert: return Operand(self, node, lane == node.part ? 1 : 0, lane);
      default:
        return ReferenceResult(node.op, node.type, nodes_[node.operands().back()].type,
                               Operand(self, node, 0, lane), Operand(self, node, 1, lane),
                               Operand(self, node, 2, lane));
    }
    // clang-format on
  }

  std::string& Bytes(Invocation& self, uint64_t index) {
    const Buffer& buffer = program_.buffers[index];
    if (buffer.space == Space::kArgument) return arguments_.buffers[index].bytes;
    if (buffer.space == Space::kTemporary) return temporaries_[index];
    std::string& bytes = (buffer.space == Space::kPrivate ? self.memory : workgroup_memory_)[index];
    bytes.resize(buffer.bytes());
    return bytes;
  }

  absl::Status Access(Invocation& self, size_t id) {
    const Node& node = nodes_[id];
    const Buffer& buffer = program_.buffers[node.immediate];
    const Type type = node.op == Op::kStore ? nodes_[node.operand[1]].type : node.type;
    if (node.gate() != kNoNode && Lane(self, node.gate()) == 0) {
      for (int lane = 0; lane < node.type.lanes; ++lane) {
        Lane(self, id, lane) = Operand(self, node, GateOperand(node.op) + 1, lane);
      }
      return absl::OkStatus();
    }
    std::string& bytes = Bytes(self, node.immediate);
    const size_t size = type.lane_bytes();
    const size_t origin =
        buffer.space == Space::kArgument ? arguments_.buffers[node.immediate].origin : 0;
    const Wide first = (Number(self, node.operand[0]) + origin) * buffer.type.lanes + node.part;
    if (first < 0 || (first + type.lanes) * size > bytes.size()) {
      return absl::OutOfRangeError(absl::StrCat("kernel ", Quoted(kernel_.name), ", node ", id,
                                                ": the index is outside ", Quoted(buffer.name)));
    }
    for (int lane = 0; lane < type.lanes; ++lane) {
      char* element = &bytes[static_cast<size_t>(first + lane) * size];
      uint64_t old = 0;
      std::memcpy(&old, element, size);
      if (Has(node.op, kHasValue)) Lane(self, id, lane) = type.is_bool() && old != 0 ? 1 : old;
      if (!Has(node.op, kWrites)) continue;
      uint64_t value = Operand(self, node, 1, lane);
      if (node.op != Op::kStore)
        value = AtomicResult(node.op, type, old, value, Operand(self, node, 2));
      std::memcpy(element, &value, size);
    }
    return absl::OkStatus();
  }

  const Program& program_;
  const Kernel& kernel_;
  const Nodes& nodes_;
  Arguments& arguments_;
  Memory& temporaries_;
  std::vector<size_t> first_lane_;  // by node, in Invocation::lanes
  size_t lane_count_ = 0;
  uint64_t steps_ = 0;
  Triple counts_{}, group_{};
  Memory workgroup_memory_;
};

absl::StatusOr<Memory> AllocateTemporaries(const Program& program, Arguments& arguments) {
  Memory temporaries;
  for (size_t i = 0; i < program.buffers.size(); ++i) {
    const Buffer& buffer = program.buffers[i];
    if (buffer.space != Space::kTemporary) continue;
    Wide size = buffer.size;
    if (!buffer.size_nodes.empty()) {
      const Kernel counts{.nodes = buffer.size_nodes};
      size = 1;
      for (const int32_t count :
           KernelInterpreter(program, counts, arguments, temporaries).Counts()) {
        size *= std::max(count, 0);
      }
    }
    if (size > kMaxTemporarySize) {
      return absl::FailedPreconditionError(Quoted(buffer.name) + " has too many elements");
    }
    if (size > arguments.most_steps) return absl::ResourceExhaustedError("too many steps");
    temporaries[i].resize(static_cast<size_t>(size) * buffer.type.lanes * buffer.type.lane_bytes());
  }
  return temporaries;
}

}  // namespace

absl::Status Interpret(const Program& program, Arguments& arguments) {
  FOLDRY_RETURN_IF_ERROR(CheckPromises(program, arguments));
  FOLDRY_ASSIGN_OR_RETURN(Memory temporaries, AllocateTemporaries(program, arguments));
  for (const Kernel& kernel : program.kernels) {
    FOLDRY_RETURN_IF_ERROR(KernelInterpreter(program, kernel, arguments, temporaries).Run());
  }
  return absl::OkStatus();
}

}  // namespace foldry::graph
