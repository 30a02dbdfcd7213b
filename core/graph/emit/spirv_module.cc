#include "core/graph/emit/spirv_module.h"

#include <algorithm>
#include <bit>

#include "core/base/status.h"

namespace foldry::graph {
namespace {

using spv::Capability;
using spv::Decoration;

constexpr uint32_t kSpirvVersion = 0x10300;
// The specification's universal limits.
constexpr uint32_t kMaxSpirvBound = 4194303;
constexpr size_t kMaxSpirvMembers = 16383;

static_assert(std::endian::native == std::endian::little);

}  // namespace

void SpirvSection::Add(spv::Op op, SpirvWords before, absl::string_view text,
                       absl::Span<const uint32_t> after) {
  const size_t text_words = text.size() / 4 + 1;
  uint32_t* word = Start(op, before.size() + text_words + after.size());
  for (const SpirvWord operand : before) *word++ = operand.bits;
  std::copy(text.begin(), text.end(), reinterpret_cast<char*>(word));
  std::copy(after.begin(), after.end(), word + text_words);
}

void SpirvSection::AddList(spv::Op op, uint32_t id, absl::Span<const uint32_t> operands) {
  uint32_t* word = Start(op, 1 + operands.size());
  *word = id;
  std::copy(operands.begin(), operands.end(), word + 1);
}

SpirvModule::SpirvModule(const Program& program, const Unpacked& unpacked)
    : program_(program), unpacked_(unpacked), glsl_(NewId()) {
  Require(Capability::Shader);
  for (const Kernel& kernel : program.kernels) has_barrier_ |= kernel.Contains(Op::kBarrier);
  for (const PushConstant& constant : unpacked.push_constants) {
    members_.emplace(constant.source, members_.size());
  }
}

void SpirvModule::Require(Capability capability, const char* extension) {
  capabilities_.insert(capability);
  if (extension != nullptr) extensions_.insert(extension);
}

uint32_t SpirvModule::DeclareType(Type type) {
  const int width = type.width();
  if (type.is_bool()) return TypeId(spv::Op::OpTypeBool, {});
  if (type.is_float()) {
    if (width != 32) Require(width == 16 ? Capability::Float16 : Capability::Float64);
    return TypeId(spv::Op::OpTypeFloat, {width});
  }
  if (width != 32) {
    Require(width == 8 ? Capability::Int8 : width == 16 ? Capability::Int16 : Capability::Int64);
  }
  return TypeId(spv::Op::OpTypeInt, {width, 0});
}

uint32_t SpirvModule::TypeId(spv::Op op, SpirvWords operands) {
  uint64_t packed = 0;
  for (const SpirvWord word : operands) packed = packed << 32 | word.bits;
  uint32_t& id = types_[{op, packed}];
  if (id == 0) {
    std::vector<uint32_t> words;
    for (const SpirvWord word : operands) words.push_back(word.bits);
    globals_.AddList(op, id = NewId(), words);
  }
  return id;
}

uint32_t SpirvModule::ArrayType(const Buffer& buffer) {
  return TypeId(spv::Op::OpTypeArray,
                {TypeId(buffer.type), Constant(kU32, buffer.size * buffer.type.lanes)});
}

uint32_t SpirvModule::Constant(Type type, uint64_t bits) {
  const uint32_t type_id = TypeId(type);
  uint32_t& id = constants_[{type_id, bits}];
  if (id != 0) return id;
  id = NewId();
  if (type.is_bool()) {
    globals_.Add(bits != 0 ? spv::Op::OpConstantTrue : spv::Op::OpConstantFalse, {type_id, id});
  } else if (type.width() == 64) {
    globals_.Add(spv::Op::OpConstant, {type_id, id, bits, bits >> 32});
  } else {
    globals_.Add(spv::Op::OpConstant, {type_id, id, bits});
  }
  return id;
}

uint32_t SpirvModule::Null(uint32_t type) {
  uint32_t& id = nulls_[type];
  if (id == 0) globals_.Add(spv::Op::OpConstantNull, {type, id = NewId()});
  return id;
}

uint32_t SpirvModule::Variable(spv::StorageClass storage, uint32_t type) {
  const uint32_t pointer = PointerType(storage, type), id = NewId();
  globals_.Add(spv::Op::OpVariable, {pointer, id, storage});
  return id;
}

uint32_t SpirvModule::BuiltIn(spv::BuiltIn built_in, uint32_t type) {
  uint32_t& id = built_ins_[built_in];
  if (id == 0) {
    id = Variable(spv::StorageClass::Input, type);
    decorations.Add(spv::Op::OpDecorate, {id, Decoration::BuiltIn, built_in});
  }
  return id;
}

uint32_t SpirvModule::StorageBlock(Type element) {
  const uint32_t element_id = TypeId(element);
  uint32_t& block = blocks_[element_id];
  if (block != 0) return block;
  if (element.width() == 8) Require(Capability::StorageBuffer8BitAccess, "SPV_KHR_8bit_storage");
  if (element.width() == 16) Require(Capability::StorageBuffer16BitAccess);
  const uint32_t array = TypeId(spv::Op::OpTypeRuntimeArray, {element_id});
  block = TypeId(spv::Op::OpTypeStruct, {array});
  decorations.Add(spv::Op::OpDecorate, {array, Decoration::ArrayStride, element.lane_bytes()});
  decorations.Add(spv::Op::OpDecorate, {block, Decoration::Block});
  decorations.Add(spv::Op::OpMemberDecorate, {block, 0, Decoration::Offset, 0});
  return block;
}

uint32_t SpirvModule::SharedBuffer(uint32_t index) {
  uint32_t& id = buffers_[index];
  if (id != 0) return id;
  const Buffer& buffer = program_.buffers[index];
  if (buffer.space == Space::kWorkgroup) {
    id = Variable(spv::StorageClass::Workgroup, ArrayType(buffer));
  } else {
    id = Variable(spv::StorageClass::StorageBuffer, StorageBlock(StoredType(buffer)));
    decorations.Add(spv::Op::OpDecorate, {id, Decoration::DescriptorSet, 0});
    decorations.Add(spv::Op::OpDecorate, {id, Decoration::Binding, buffer.slot});
    // The status buffer is newer than `unpacked_`.
    if (index < unpacked_.buffers.size() && !unpacked_.buffers[index].written()) {
      decorations.Add(spv::Op::OpDecorate, {id, Decoration::NonWritable});
    } else if (has_barrier_) {
      // Or a barrier would not show one invocation's stores to the others.
      decorations.Add(spv::Op::OpDecorate, {id, Decoration::Coherent});
    }
  }
  names_.Add(spv::Op::OpName, {id}, buffer.name);
  return id;
}

uint32_t SpirvModule::PushConstants() {
  if (push_constants_ != 0) return push_constants_;
  const uint32_t block = NewId();
  std::vector<uint32_t> members;
  for (const PushConstant& constant : unpacked_.push_constants) {
    decorations.Add(spv::Op::OpMemberDecorate,
                    {block, members.size(), Decoration::Offset, constant.offset});
    members.push_back(TypeId(constant.size == 8 ? kU64 : kU32));
  }
  decorations.Add(spv::Op::OpDecorate, {block, Decoration::Block});
  globals_.AddList(spv::Op::OpTypeStruct, block, members);
  return push_constants_ = Variable(spv::StorageClass::PushConstant, block);
}

void SpirvModule::AddEntryPoint(const Kernel& kernel, uint32_t function,
                                absl::Span<const uint32_t> inputs) {
  entry_points_.Add(spv::Op::OpEntryPoint, {spv::ExecutionModel::GLCompute, function}, kernel.name,
                    inputs);
  const auto [x, y, z] = kernel.workgroup_size;
  modes_.Add(spv::Op::OpExecutionMode, {function, spv::ExecutionMode::LocalSize, x, y, z});
  entry_functions_.push_back(function);
}

absl::StatusOr<std::string> SpirvModule::Finish() {
  if (bound_ > kMaxSpirvBound || members_.size() > kMaxSpirvMembers) {
    return Invalid("the graph needs more than SPIR-V's ", kMaxSpirvBound, " ids or ",
                   kMaxSpirvMembers, " push constants; split it, or emit C");
  }
  // Without these a driver may assume that no NaN, infinity or -0 occurs, and round as it likes.
  for (const int width : {16, 32, 64}) {
    if (scalar_types_[2][width / 16] == 0) continue;
    Require(Capability::SignedZeroInfNanPreserve, "SPV_KHR_float_controls");
    Require(Capability::RoundingModeRTE);
    for (const uint32_t function : entry_functions_) {
      for (const auto mode :
           {spv::ExecutionMode::SignedZeroInfNanPreserve, spv::ExecutionMode::RoundingModeRTE}) {
        modes_.Add(spv::Op::OpExecutionMode, {function, mode, width});
      }
    }
  }
  SpirvSection head;
  for (const Capability capability : capabilities_) head.Add(spv::Op::OpCapability, {capability});
  for (const absl::string_view extension : extensions_)
    head.Add(spv::Op::OpExtension, {}, extension);
  head.Add(spv::Op::OpExtInstImport, {glsl_}, "GLSL.std.450");
  head.Add(spv::Op::OpMemoryModel, {spv::AddressingModel::Logical, spv::MemoryModel::GLSL450});

  const std::array<uint32_t, 5> header = {spv::MagicNumber, kSpirvVersion, 0, bound_, 0};
  return absl::StrCat(absl::string_view(reinterpret_cast<const char*>(&header), sizeof header),
                      head.bytes(), entry_points_.bytes(), modes_.bytes(), names_.bytes(),
                      decorations.bytes(), globals_.bytes(), functions.bytes());
}

}  // namespace foldry::graph
