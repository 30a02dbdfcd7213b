#include "tests/graph/runners.h"

#include <HalideRuntime.h>
#include <dlfcn.h>
#include <dlpack/dlpack.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "core/base/status.h"
#include "core/graph/emit/bfloats.h"
#include "core/graph/emit/c.h"
#include "core/graph/emit/legalize.h"
#include "core/graph/emit/spirv.h"
#include "core/graph/emit/temporaries.h"
#include "core/graph/passes/fuse.h"
#include "core/graph/ranges.h"
#include "core/graph/signature.h"
#include "core/graph/verifier.h"
#include "core/graph/wire.h"
#include "tests/support/khronos.h"
#include "tests/support/process.h"
#include "tests/support/vulkan.h"

namespace foldry::graph {
namespace {

using WireNodes = google::protobuf::RepeatedPtrField<v1::GraphNode>;

uint64_t FieldOf(const BufferArgument& argument, Field::Kind kind, size_t dimension = 0) {
  const auto found = argument.fields.find({kind, static_cast<uint8_t>(dimension)});
  return found == argument.fields.end() ? 0 : found->second;
}

// The signature's declarations, with a kernel that stores a launch's counts to a last buffer.
absl::StatusOr<Program> LaunchProgram(const v1::GraphSignature& signature, const WireNodes& nodes) {
  v1::Graph graph;
  graph.set_magic(0x42474B46);
  graph.set_version(kNewestVersion);
  for (const auto& buffer : signature.buffers()) *graph.add_buffers() = buffer.buffer();
  *graph.mutable_scalars() = signature.scalars();
  v1::GraphBuffer& counts = *graph.add_buffers();
  counts.set_name("launch counts");
  counts.set_space(v1::MEMORY_SPACE_ARGUMENT);
  counts.set_type(v1::SCALAR_TYPE_I32);
  counts.set_slot(kMaxSlot);

  v1::GraphKernel& kernel = *graph.add_kernels();
  kernel.set_name("counts");
  *kernel.mutable_nodes() = nodes;
  const v1::GraphNode launch = *kernel.nodes().rbegin();
  kernel.mutable_nodes()->RemoveLast();
  for (int axis = 0; axis < 3; ++axis) {
    const NodeId index{static_cast<uint32_t>(kernel.nodes_size())};
    ToMessage(Node::Make(Op::kConst, kI32, {}, axis), *kernel.add_nodes());
    ToMessage(Node::Make(Op::kStore, {}, {index, NodeId{launch.operands(axis)}},
                         signature.buffers_size()),
              *kernel.add_nodes());
  }
  return ReadWire(graph.SerializeAsString());
}

absl::StatusOr<std::array<uint32_t, 3>> Counts(const v1::GraphSignature& signature,
                                               const WireNodes& nodes, Arguments arguments) {
  FOLDRY_ASSIGN_OR_RETURN(const Program program, LaunchProgram(signature, nodes));
  arguments.buffers.resize(signature.buffers_size());
  arguments.buffers.push_back({std::string(12, '\0')});
  FOLDRY_RETURN_IF_ERROR(Interpret(program, arguments));
  const std::vector<int32_t> counts = test::FromBytes<int32_t>(arguments.buffers.back().bytes);
  std::array<uint32_t, 3> workgroups{};
  for (int axis = 0; axis < 3; ++axis) workgroups[axis] = std::max(counts[axis], 0);
  return workgroups;
}

absl::StatusOr<std::array<uint32_t, 3>> Workgroups(const v1::GraphSignature& signature,
                                                   int dispatch, const Arguments& arguments) {
  const auto& constant = signature.dispatches(dispatch).workgroup_count();
  if (!constant.empty()) return std::array{constant[0], constant[1], constant[2]};
  return Counts(signature, signature.dispatches(dispatch).launch(), arguments);
}

absl::StatusOr<size_t> TemporaryBytes(const v1::GraphSignature& signature,
                                      const v1::GraphBuffer& buffer, const Arguments& arguments) {
  size_t size = buffer.size();
  if (!buffer.size_nodes().empty()) {
    FOLDRY_ASSIGN_OR_RETURN(const auto counts, Counts(signature, buffer.size_nodes(), arguments));
    size = size_t{counts[0]} * counts[1] * counts[2];
  }
  const std::string type = v1::ScalarType_Name(buffer.type()).substr(std::strlen("SCALAR_TYPE_"));
  return size * std::max(buffer.lanes(), 1U) * ParseType(absl::AsciiStrToLower(type))->lane_bytes();
}

std::string PushedBytes(const v1::GraphSignature& signature, const Arguments& arguments) {
  std::string bytes(signature.push_constant_size(), '\0');
  for (const v1::PushConstant& constant : signature.push_constants()) {
    const v1::GraphNode& source = constant.source();
    const uint64_t bits =
        source.op() == v1::OPCODE_SCALAR
            ? arguments.scalars[source.scalar()]
            : FieldOf(arguments.buffers[source.buffer()], static_cast<Field::Kind>(source.field()),
                      source.dimension());
    std::memcpy(&bytes[constant.offset()], &bits, constant.size());
  }
  return bytes;
}

// One buffer as both ABIs describe it.
struct Descriptors {
  void Describe(const Buffer& buffer, BufferArgument& argument) {
    for (size_t d = 0; d < buffer.rank; ++d) {
      dimensions.emplace_back(FieldOf(argument, Field::kMin, d),
                              FieldOf(argument, Field::kExtent, d),
                              FieldOf(argument, Field::kStride, d));
      shape.push_back(dimensions.back().extent);
      strides.push_back(dimensions.back().stride);
    }
    const Type type = buffer.type;
    const uint8_t code = type.is_bfloat() ? 4 : type.is_float() ? 2 : type.is_signed() ? 0 : 1;
    const size_t offset = argument.origin * type.lanes * type.lane_bytes();
    halide.host = reinterpret_cast<uint8_t*>(argument.bytes.data()) + offset;
    halide.type = halide_type_t(static_cast<halide_type_code_t>(code), type.width(), type.lanes);
    halide.dimensions = static_cast<int32_t>(buffer.rank);
    halide.dim = dimensions.data();
    const DLDataType dtype = type.is_bool() ? DLDataType{6, 8, type.lanes}
                                            : DLDataType{code, type.scalar.width, type.lanes};
    dlpack = {argument.bytes.data(), {kDLCPU, 0}, halide.dimensions, dtype, shape.data(),
              strides.data(),        offset};
  }

  std::vector<halide_dimension_t> dimensions;
  std::vector<int64_t> shape, strides;
  halide_buffer_t halide{};
  DLTensor dlpack{};
};

}  // namespace

v1::Options EmitOptions(v1::Emit emit, bool fuse, v1::Abi abi) {
  v1::Options options;
  options.set_emit(emit);
  options.set_fuse(fuse);
  options.set_abi(abi);
  return options;
}

absl::StatusOr<Compiled> CompileGraph(absl::string_view source, const v1::Options& options) {
  const auto untimed = [](const char*) {};
  FOLDRY_ASSIGN_OR_RETURN(const std::unique_ptr<Source> read, Source::Read(source, untimed));
  FOLDRY_ASSIGN_OR_RETURN(const Output output, read->Compile(options, untimed));
  v1::Signature signature;
  if (!signature.ParseFromString(output.signature)) return Invalid("the signature is damaged");
  return Compiled{output.artifact, signature.graph()};
}

absl::StatusOr<Compiled> CompileUnfolded(Program program, const v1::Options& options) {
  const Plan plan = MakePlan(program, options.fuse());
  Fuse(program, plan.boundaries);
  FOLDRY_RETURN_IF_ERROR(Verify(program));
  Compiled compiled;
  Describe(program, plan, compiled.signature);
  const Target target = options.emit() == v1::EMIT_C ? Target::kC : Target::kSpirv;
  LowerBfloats(program);
  if (target == Target::kSpirv) LowerTemporaries(program, target);
  Program lowered = program;
  LowerTemporaries(lowered, target);
  Legalize(lowered, Unpack(lowered), target);
  FOLDRY_RETURN_IF_ERROR(Verify(lowered, Stage::kLowered));
  const Abi abi = options.abi() == v1::ABI_DLPACK ? Abi::kDlpack : Abi::kHalide;
  FOLDRY_ASSIGN_OR_RETURN(compiled.artifact,
                          options.emit() == v1::EMIT_C ? EmitC(program, abi) : EmitSpirv(program));
  return compiled;
}

absl::StatusOr<CFunction> CFunction::Build(const Compiled& compiled,
                                           const std::vector<std::string>& flags) {
  std::vector<std::string> arguments;
  arguments.reserve(compiled.signature.buffers_size() + compiled.signature.scalars_size());
  for (int i = 0; i < compiled.signature.buffers_size(); ++i) {
    arguments.push_back(absl::StrCat("buffers[", i, "]"));
  }
  for (int i = 0; i < compiled.signature.scalars_size(); ++i) {
    arguments.push_back(absl::StrCat("scalars[", i, "]"));
  }
  const std::string source =
      absl::StrCat(compiled.artifact, "int call(void** buffers, int64_t* scalars) {\n",
                   "  (void)buffers, (void)scalars;\n  return ", compiled.signature.c_function(),
                   "(", absl::StrJoin(arguments, ", "), ");\n}\n");

  static int serial = 0;
  const std::string library = std::filesystem::temp_directory_path() /
                              absl::StrCat("foldry-graph-", getpid(), "-", serial++, ".so");
  const char* compiler = std::getenv("CC");
  std::vector<std::string> command = {compiler != nullptr ? compiler : "cc",
                                      "-std=c11",
                                      "-pedantic",
                                      "-Wall",
                                      "-Wextra",
                                      "-Werror",
                                      "-O1",
                                      "-fsanitize=undefined,float-cast-overflow",
                                      "-fsanitize-undefined-trap-on-error"};
  command.insert(command.end(), flags.begin(), flags.end());
  command.insert(command.end(), {"-shared", "-fPIC", "-x", "c", "-", "-o", library, "-lm"});
  FOLDRY_RETURN_IF_ERROR(test::RunProgram(command, source).status());
  void* handle = dlopen(library.c_str(), RTLD_NOW);
  unlink(library.c_str());
  if (handle == nullptr) return absl::InternalError(dlerror());
  CFunction function;
  function.call_ = reinterpret_cast<decltype(call_)>(dlsym(handle, "call"));
  return function;
}

absl::StatusOr<Contents> RunInterpreter(const Program& program, Arguments arguments) {
  arguments.buffers.resize(program.buffers.size());
  FOLDRY_RETURN_IF_ERROR(Interpret(program, arguments));
  Contents contents;
  for (size_t i = 0; i < program.buffers.size(); ++i) {
    if (program.buffers[i].space == Space::kArgument)
      contents.push_back(arguments.buffers[i].bytes);
  }
  return contents;
}

absl::StatusOr<Contents> RunC(const Compiled& compiled, v1::Abi abi, Arguments arguments,
                              const std::vector<std::string>& flags) {
  FOLDRY_ASSIGN_OR_RETURN(const CFunction function, CFunction::Build(compiled, flags));
  FOLDRY_ASSIGN_OR_RETURN(
      const Program declared,
      LaunchProgram(compiled.signature, compiled.signature.dispatches(0).launch()));
  std::vector<Descriptors> descriptors(compiled.signature.buffers_size());
  std::vector<void*> buffers;
  for (size_t i = 0; i < descriptors.size(); ++i) {
    descriptors[i].Describe(declared.buffers[i], arguments.buffers[i]);
    buffers.push_back(abi == v1::ABI_DLPACK ? static_cast<void*>(&descriptors[i].dlpack)
                                            : &descriptors[i].halide);
  }
  std::vector<int64_t> scalars;
  for (size_t i = 0; i < declared.scalars.size(); ++i) {
    scalars.push_back(
        static_cast<int64_t>(ValueOf(declared.scalars[i].type, arguments.scalars[i])));
  }
  if (const int code = function(buffers, scalars); code != 0) {
    return absl::AbortedError(absl::StrCat("it returned ", code));
  }
  Contents contents;
  for (size_t i = 0; i < descriptors.size(); ++i) contents.push_back(arguments.buffers[i].bytes);
  return contents;
}

absl::StatusOr<Contents> RunVulkan(const Compiled& compiled, const Arguments& arguments) {
  FOLDRY_RETURN_IF_ERROR(test::Validate(compiled.artifact, {"--target-env", "vulkan1.1"}));
  const v1::GraphSignature& signature = compiled.signature;
  Contents contents;
  test::Dispatch dispatch{.module = compiled.artifact,
                          .push_constants = PushedBytes(signature, arguments)};
  const auto bind = [&](uint32_t slot, const std::string& bytes) {
    dispatch.bindings.push_back({0, slot, static_cast<uint32_t>(contents.size())});
    contents.push_back(bytes);
  };
  for (int i = 0; i < signature.buffers_size(); ++i) {
    bind(signature.buffers(i).buffer().slot(), arguments.buffers[i].bytes);
  }
  for (const v1::BufferSignature& use : signature.temporaries()) {
    FOLDRY_ASSIGN_OR_RETURN(const size_t bytes, TemporaryBytes(signature, use.buffer(), arguments));
    bind(use.buffer().slot(), std::string(std::max<size_t>(bytes, 4), '\0'));
  }
  const std::string clear(4, '\0');
  if (signature.has_status_binding()) bind(signature.status_binding(), clear);
  std::vector<test::Dispatch> dispatches;
  for (int i = 0; i < signature.dispatches_size(); ++i) {
    dispatch.entry = signature.dispatches(i).entry_point();
    FOLDRY_ASSIGN_OR_RETURN(dispatch.groups, Workgroups(signature, i, arguments));
    dispatches.push_back(dispatch);
  }
  FOLDRY_ASSIGN_OR_RETURN(contents, test::RunOnVulkan(contents, dispatches));
  if (signature.has_status_binding() && contents.back() != clear) {
    return absl::AbortedError("an assertion failed");
  }
  contents.resize(signature.buffers_size());
  return contents;
}

BufferArgument Dense(std::string bytes, const std::vector<uint32_t>& extents) {
  BufferArgument argument{std::move(bytes)};
  uint64_t stride = 1;
  for (size_t d = 0; d < extents.size(); stride *= extents[d++]) {
    argument.fields[{Field::kExtent, static_cast<uint8_t>(d)}] = extents[d];
    argument.fields[{Field::kStride, static_cast<uint8_t>(d)}] = stride;
  }
  return argument;
}

BufferArgument Ints(const std::vector<int32_t>& values) {
  return Dense(test::ToBytes(values), {static_cast<uint32_t>(values.size())});
}

}  // namespace foldry::graph
