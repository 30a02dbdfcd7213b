#include "core/graph/emit/c.h"

#include <functional>
#include <map>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/substitute.h"
#include "core/base/status.h"
#include "core/graph/emit/c_kernel.h"
#include "core/graph/emit/c_runtime.h"
#include "core/graph/emit/c_syntax.h"
#include "core/graph/emit/c_thread_runtime.h"
#include "core/graph/emit/c_vector_runtime.h"
#include "core/graph/emit/legalize.h"
#include "core/graph/emit/temporaries.h"

namespace foldry::graph {
namespace {

constexpr int kDlpackBoolCode = 6;

// Writes the entry function: all checks, then the unpacked values, then the kernels in order.
class CEntryWriter {
 public:
  CEntryWriter(const Program& program, const Unpacked& unpacked,
               const std::vector<Temporary>& temporaries, Abi abi)
      : program_(program), unpacked_(unpacked), abi_(abi) {
    for (const Temporary& temporary : temporaries) temporaries_[temporary.buffer] = {temporary};
    for (uint32_t i = 0; i < program.buffers.size(); ++i) {
      if (program.buffers[i].space != Space::kArgument || temporaries_.contains(i)) continue;
      arguments_.push_back(i);
    }
  }

  std::string Write(const std::vector<CKernel>& kernels) && {
    std::set<CInput> inputs;
    for (const CKernel& kernel : kernels) {
      inputs.insert(kernel.inputs.begin(), kernel.inputs.end());
      NoteTemporaries(kernel);
    }
    absl::flat_hash_map<const CKernel*, std::vector<uint32_t>> freed;
    for (const auto& [index, life] : temporaries_) freed[life.last].push_back(index);

    Line("int status = 0;");
    for (const uint32_t index : arguments_) CheckDescriptor(index);
    for (const uint32_t index : arguments_) CheckFields(index);
    for (uint32_t index = 0; index < program_.scalars.size(); ++index) CheckScalar(index);
    for (const CInput& input : inputs) {
      Line(input.type(program_, unpacked_), " ", input.name(), " = ", InputValue(input), ";");
    }
    for (const CKernel& kernel : kernels) {
      for (const CInput& input : kernel.inputs) {
        const Lifetime* life = input.kind == CInput::kData ? LifetimeOf(input) : nullptr;
        if (life != nullptr && life->first == &kernel) Allocate(*life);
      }
      Line("if (status == 0) {");
      absl::StrAppend(&body_, "  ", absl::StrReplaceAll(kernel.call, {{"\n", "\n  "}}), "}\n");
      for (const uint32_t index : freed[&kernel]) Line("free((void*)b", index, ");");
    }
    Line("if (status != 0) return status;");
    for (const uint32_t index : arguments_) {
      if (abi_ != Abi::kHalide || !unpacked_.buffers[index].written()) continue;
      Line("if (a", index, "->device) a", index, "->flags |= 1; /* the host's copy is newer */");
    }
    Line("return 0;");

    const std::string runtime = Runtime(kernels), entries = Entries();
    std::vector<absl::string_view> pieces = {runtime};
    for (const CKernel& kernel : kernels) {
      pieces.insert(pieces.end(), kernel.text.begin(), kernel.text.end());
    }
    pieces.emplace_back(entries);
    return absl::StrJoin(pieces, "");
  }

 private:
  // A temporary has memory only from the first kernel that touches it to the last.
  struct Lifetime {
    Temporary temporary;
    const CKernel* first = nullptr;
    const CKernel* last = nullptr;
    bool has_span = false;
  };

  template <typename... Pieces>
  void Line(const Pieces&... pieces) {
    absl::StrAppend(&body_, "  ", pieces..., "\n");
  }

  Lifetime* LifetimeOf(const CInput& input) {
    const auto found = temporaries_.find(input.index);
    return input.kind == CInput::kScalar || found == temporaries_.end() ? nullptr : &found->second;
  }

  void NoteTemporaries(const CKernel& kernel) {
    for (const CInput& input : kernel.inputs) {
      Lifetime* life = LifetimeOf(input);
      if (life == nullptr) continue;
      life->last = &kernel;
      life->has_span |= input.kind == CInput::kSpan;
      if (life->first != nullptr) continue;
      life->first = &kernel;
      if (const auto& size = life->temporary.computed) temporaries_[size->buffer].last = &kernel;
    }
  }

  void Allocate(const Lifetime& life) {
    const auto [index, size, computed] = life.temporary;
    const std::string data = CInput{CInput::kData, index}.name();
    const std::string count = computed
                                  ? absl::StrCat("b", computed->buffer, "[", computed->element, "]")
                                  : absl::StrCat(size);
    if (computed) {
      Line("if (status == 0 && ", count, " > INT32_MAX) status = ", kAllocationTooLarge, ";");
    }
    // One more, since calloc may give null for none.
    Line("if (status == 0 && !(", data, " = calloc((size_t)", count, " + 1, sizeof *", data, " * ",
         program_.buffers[index].type.lanes, "))) status = ", kOutOfMemory, ";");
    if (!life.has_span) return;
    Line("if (status == 0) ", CInput{CInput::kSpan, index}.name(), ".count = (uint64_t)", count,
         ";");
  }

  void CheckDescriptor(uint32_t index) {
    const Buffer& buffer = program_.buffers[index];
    const bool is_byte_bool = abi_ == Abi::kDlpack && buffer.type.is_bool();
    Line("if ((status = fy_check(a", index, ", ",
         is_byte_bool ? kDlpackBoolCode : *buffer.Known({Field::kTypeCode}), ", ",
         is_byte_bool ? 8 : buffer.type.width(), ", ", buffer.type.lanes, ", ", buffer.rank,
         ")) != 0) return status;");
  }

  void CheckFields(uint32_t index) {
    const Buffer& buffer = program_.buffers[index];
    const BufferUse& use = unpacked_.buffers[index];
    for (const auto& [field, bits] : buffer.bound) {
      Line("if (", FieldValue(index, field), " != ", CConstant(field.type(), bits), ") return ",
           kConstraintViolated, ";");
    }
    for (const Field field : use.fields) {
      if (abi_ != Abi::kDlpack || field.kind < Field::kExtent) continue;
      const std::string value = FieldValue(index, field);
      Line("if (", value, " < INT32_MIN || ", value, " > INT32_MAX) return ", kExtentTooLarge, ";");
    }
    // The host's copy is stale then. A graph that looks at the flag is trusted to know.
    const Field dirty{Field::kDeviceDirty};
    if (abi_ == Abi::kHalide && use.touched() && !use.fields.contains(dirty) &&
        !buffer.bound.contains(dirty)) {
      Line("if (", FieldValue(index, dirty), ") return ", kDeviceDirty, ";");
    }
  }

  void CheckScalar(uint32_t index) {
    const Scalar& scalar = program_.scalars[index];
    const Type passed = scalar.type.is_signed() || scalar.type.width() < 64 ? kI64 : kU64;
    const std::string value = absl::StrCat(passed == kU64 ? "(uint64_t)p" : "p", index);
    const auto refuse = [&](const char* comparison, Wide bound, CError error) {
      Line("if (", value, comparison, CConstant(passed, BitsOf(passed, bound)), ") return ", error,
           ";");
    };
    const Interval allowed = DeclaredInterval(scalar), possible = Interval::Of(passed);
    Line("(void)p", index, ";");
    if (scalar.bound)
      return refuse(" != ", ValueOf(scalar.type, *scalar.bound), kConstraintViolated);
    if (allowed.min > possible.min) refuse(" < ", allowed.min, kParameterTooSmall);
    if (allowed.max < possible.max) refuse(" > ", allowed.max, kParameterTooLarge);
  }

  std::string FieldValue(uint32_t index, Field field) {
    const std::string buffer = absl::StrCat("a", index);
    if (field.kind == Field::kHost) return absl::StrCat("(uintptr_t)FY_DATA(", buffer, ")");
    if (field.kind >= Field::kExtent) {
      reads_strides_ |= field.kind == Field::kStride;
      return absl::StrCat(field.kind == Field::kStride ? "FY_STRIDE(" : "FY_EXTENT(", buffer, ", ",
                          field.dimension, ")");
    }
    if (abi_ == Abi::kDlpack) return "0";
    if (field.kind == Field::kMin) return absl::StrCat(buffer, "->dim[", field.dimension, "].min");
    if (field.kind == Field::kDevice) return buffer + "->device";
    if (field.kind == Field::kDeviceInterface) return "(uintptr_t)" + buffer + "->device_interface";
    return absl::StrCat("((", buffer, "->flags & ", field.kind == Field::kHostDirty ? 1 : 2,
                        ") != 0)");
  }

  std::string InputValue(const CInput& input) {
    has_spans_ |= input.kind == CInput::kSpan;
    if (LifetimeOf(input) != nullptr) return input.kind == CInput::kData ? "NULL" : "{0, 0}";
    if (input.kind == CInput::kData) return absl::StrCat("FY_DATA(a", input.index, ")");
    if (input.kind == CInput::kSpan) {
      reads_spans_ = reads_strides_ = true;
      return absl::StrCat("fy_span_of(a", input.index, ", ", program_.buffers[input.index].rank,
                          ")");
    }
    if (input.kind == CInput::kField) {
      return absl::StrCat("(", CType(input.field.type()), ")",
                          FieldValue(input.index, input.field));
    }
    const Type type = program_.scalars[input.index].type;
    const Type integer = type.is_float() ? type.as_unsigned() : type;
    const std::string value = absl::StrCat("(", CType(integer), ")p", input.index);
    return type.is_float() ? CBitcast(type, integer, value) : value;
  }

  std::string Runtime(const std::vector<CKernel>& kernels) const {
    const bool is_halide = abi_ == Abi::kHalide;
    std::string text = absl::StrCat(c_runtime::kPrologue,
                                    is_halide ? c_runtime::kHalideTypes : c_runtime::kDlpackTypes);
    if (!is_halide && reads_strides_) absl::StrAppend(&text, c_runtime::kDlpackCompactStride);
    if (!arguments_.empty()) {
      absl::StrAppend(&text, is_halide ? c_runtime::kHalideCheck : c_runtime::kDlpackCheck,
                      c_runtime::kCheckData);
    }
    if (has_spans_) absl::StrAppend(&text, c_runtime::kSpan);
    if (reads_spans_) absl::StrAppend(&text, c_runtime::kSpanOf);
    bool from_half = false, to_half = false;
    for (const Kernel& kernel : program_.kernels) {
      for (const Node& node : kernel.nodes) {
        to_half |= node.op == Op::kCast && node.type == kF16;
        from_half |= node.op == Op::kCast && kernel.nodes[node.operand[0]].type == kF16;
      }
    }
    if (from_half || to_half) absl::StrAppend(&text, c_runtime::kHalfType);
    if (from_half) absl::StrAppend(&text, c_runtime::kFromHalf);
    if (to_half) absl::StrAppend(&text, c_runtime::kToHalf);
    const bool has_lanes = absl::c_any_of(kernels, std::mem_fn(&CKernel::has_lanes));
    if (has_lanes || absl::c_any_of(kernels, std::mem_fn(&CKernel::has_packs))) {
      absl::StrAppend(&text, c_runtime::kVectors, has_lanes ? c_runtime::kLanes : "");
    }
    absl::StrAppend(&text, c_runtime::kParallelFor, c_runtime::kThreadPool,
                    kernels.empty() ? "" : c_runtime::kLaunch);
    return text;
  }

  // The external functions share a static one, which no other library's symbol can replace.
  std::string Entries() const {
    std::vector<std::string> parameters;
    std::string passed;
    for (const uint32_t index : arguments_) {
      const Buffer& buffer = program_.buffers[index];
      parameters.push_back(absl::StrCat(
          "\n    ", abi_ == Abi::kHalide ? "halide_buffer_t" : "DLTensor", "* a", index, " /* ",
          CWord(buffer.name), ": ", TypeName(buffer.type), ", rank ", buffer.rank, " */"));
      absl::StrAppend(&passed, ", a", index);
    }
    for (size_t index = 0; index < program_.scalars.size(); ++index) {
      const Scalar& scalar = program_.scalars[index];
      parameters.push_back(absl::StrCat("\n    int64_t p", index, " /* ", CWord(scalar.name), ": ",
                                        TypeName(scalar.type), " */"));
      absl::StrAppend(&passed, ", p", index);
    }
    const std::string serial = parameters.empty() ? "void" : absl::StrJoin(parameters, ",");
    parameters.insert(parameters.begin(), "fy_parallel_for parallel_for, void* context");
    return absl::Substitute(R"(static int fy_main($1) {
  (void)parallel_for, (void)context;
$4}

int $0($2) {
  return fy_main(NULL, NULL$3);
}

int parallel_$0($1) {
  return fy_main(parallel_for, context$3);
}
)",
                            CFunctionName(program_), absl::StrJoin(parameters, ","), serial, passed,
                            body_);
  }

  const Program& program_;
  const Unpacked& unpacked_;
  const Abi abi_;
  std::vector<uint32_t> arguments_;
  std::map<uint32_t, Lifetime> temporaries_;  // by buffer
  std::string body_;
  bool reads_strides_ = false;
  bool reads_spans_ = false;
  bool has_spans_ = false;
};

Atomics AtomicsOf(const Program& program, const Kernel& kernel) {
  Atomics atomics;
  for (const Node& node : kernel.nodes) {
    if (!Isa(node.op, OpClass::kAtomic)) continue;
    atomics.any = true;
    atomics.on_arguments |= program.buffers[node.immediate].space == Space::kArgument;
  }
  return atomics;
}

}  // namespace

std::string CFunctionName(const Program& program) { return "foldry_" + CWord(program.name); }

absl::StatusOr<std::string> EmitC(Program program, Abi abi) {
  for (const Kernel& kernel : program.kernels) {
    for (const Node& node : kernel.nodes) {
      if (!Has(node.op, kSubgroup)) continue;
      return Invalid("kernel ", Quoted(kernel.name), " has ", Info(node.op).mnemonic,
                     ", which C cannot express; emit SPIR-V, or use workgroup memory in its place");
    }
  }
  const std::vector<Temporary> temporaries = LowerTemporaries(program, Target::kC);
  const Unpacked unpacked = Unpack(program);
  std::vector<Atomics> atomics;
  for (const Kernel& kernel : program.kernels) atomics.push_back(AtomicsOf(program, kernel));
  Legalize(program, unpacked, Target::kC);
  std::vector<CKernel> kernels;
  kernels.reserve(program.kernels.size());
  for (size_t i = 0; i < program.kernels.size(); ++i) {
    kernels.push_back(EmitCKernel(program, unpacked, i, atomics[i]));
  }
  return CEntryWriter(program, unpacked, temporaries, abi).Write(kernels);
}

}  // namespace foldry::graph
