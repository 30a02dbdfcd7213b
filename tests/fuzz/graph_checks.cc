#include "tests/fuzz/graph_checks.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "core/base/printable.h"
#include "core/compile.h"
#include "core/graph/interpreter.h"
#include "core/graph/ranges.h"
#include "core/graph/reference_math.h"
#include "core/graph/text.h"
#include "core/graph/wire.h"
#include "core/scalar/floats.h"

namespace foldry::graph {
namespace {

constexpr uint64_t kMostSteps = 20000;
constexpr size_t kElements = 256;

void Demand(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "%s\n", what);
  std::abort();
}

void CheckRefusal(const absl::Status& status) {
  Demand(absl::IsInvalidArgument(status) && Printable(status.message()) == status.message(),
         "a refusal is not a printable INVALID_ARGUMENT");
}

// Fractions that round, and the values at which identities fail.
uint64_t SomeFloat(Type type, size_t choice) {
  constexpr std::array<double, 11> kValues = {0.1, -0.0, 1,        -2.5,      0,  1.0 / 3,
                                              1e4, -7,   INFINITY, -INFINITY, NAN};
  return choice % 12 == 11 ? 1 : scalar::FromDouble(type.scalar, kValues[choice % 12]);
}

// Small values that keep the declarations' promises.
Arguments SomeArguments(const Program& program) {
  Arguments arguments{.most_steps = kMostSteps};
  for (const Buffer& buffer : program.buffers) {
    BufferArgument& argument = arguments.buffers.emplace_back();
    if (buffer.space != Space::kArgument) continue;
    const size_t size = buffer.type.lane_bytes();
    argument = {std::string(kElements * buffer.type.lanes * size, '\0'), 8, buffer.bound};
    for (size_t i = 0; i * size < argument.bytes.size(); ++i) {
      const size_t choice = (i * 7 + buffer.slot) % 23;
      const uint64_t bits = buffer.type.is_float() ? SomeFloat(buffer.type, choice) : choice;
      std::memcpy(&argument.bytes[i * size], &bits, size);
    }
    for (uint32_t d = 0; d < buffer.rank; ++d) {
      argument.fields.insert({{Field::kExtent, static_cast<uint8_t>(d)}, 5});
      argument.fields.insert({{Field::kStride, static_cast<uint8_t>(d)}, 1 + 4 * d});
    }
  }
  for (const Scalar& scalar : program.scalars) {
    if (scalar.type.is_float()) {
      const size_t choice = 5 * arguments.scalars.size() + program.kernels.size();
      arguments.scalars.push_back(scalar.bound.value_or(SomeFloat(scalar.type, choice)));
      continue;
    }
    const Interval allowed = DeclaredInterval(scalar);
    const Wide wanted = arguments.scalars.size() % 3 == 2 ? -5 : 3;
    const uint64_t bits = BitsOf(scalar.type, std::clamp(wanted, allowed.min, allowed.max));
    arguments.scalars.push_back(scalar.bound.value_or(bits));
  }
  return arguments;
}

size_t CountSubgroupOperations(const Program& program) {
  size_t count = 0;
  for (const Kernel& kernel : program.kernels) {
    for (const Node& node : kernel.nodes) count += Isa(node.op, OpClass::kSubgroup) ? 1 : 0;
  }
  return count;
}

// Bit for bit, except that any NaN equals any other.
bool HoldSameValues(Type type, const std::string& a, const std::string& b) {
  if (!type.is_float() || a.size() != b.size()) return a == b;
  for (size_t at = 0; at < a.size(); at += type.lane_bytes()) {
    uint64_t x = 0, y = 0;
    std::memcpy(&x, &a[at], type.lane_bytes());
    std::memcpy(&y, &b[at], type.lane_bytes());
    if (x != y && !(IsNan(type, x) && IsNan(type, y))) return false;
  }
  return true;
}

// The interpreter has one order, which folding and fusion keep, so even a race has one result.
void CheckMeaning(const Program& source, const Program& compiled) {
  // It also changes invocation at these, which promise no order and may be dropped.
  if (CountSubgroupOperations(source) != CountSubgroupOperations(compiled)) return;
  Arguments before = SomeArguments(source), after = SomeArguments(compiled);
  if (!Interpret(source, before).ok() || before.exposed_nan) return;
  const absl::Status status = Interpret(compiled, after);
  if (absl::IsResourceExhausted(status)) return;
  Demand(status.ok(), "the compiled graph fails, and its source does not");
  for (size_t i = 0; i < source.buffers.size(); ++i) {
    if (source.buffers[i].space != Space::kArgument) continue;
    Demand(HoldSameValues(source.buffers[i].type, before.buffers[i].bytes, after.buffers[i].bytes),
           "the results differ");
  }
}

}  // namespace

void CheckGraph(absl::string_view bytes) {
  const absl::StatusOr<Program> program = IsWireGraph(bytes) ? ReadWire(bytes) : ParseText(bytes);
  if (!program.ok()) return CheckRefusal(program.status());
  Demand(ParseText(PrintText(*program)).value() == *program, "the text form changes the graph");
  Demand(ReadWire(WriteWire(*program)).value() == *program, "the wire form changes the graph");

  const auto untimed = [](const char*) {};
  const std::unique_ptr<Source> source = Source::Read(bytes, untimed).value();
  Inspect(bytes, untimed).value();
  v1::Options options;
  options.set_fuse(true);
  for (const v1::Emit emit : {v1::EMIT_GRAPH, v1::EMIT_SPIRV, v1::EMIT_C}) {
    options.set_emit(emit);
    const absl::StatusOr<Output> output = source->Compile(options, untimed);
    if (!output.ok()) {
      CheckRefusal(output.status());
    } else if (emit == v1::EMIT_GRAPH) {
      CheckMeaning(*program, ReadWire(output->artifact).value());
    }
  }
}

}  // namespace foldry::graph
