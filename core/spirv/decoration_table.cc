#include "core/spirv/decoration_table.h"

#include <algorithm>
#include <array>

#include "core/spirv/module.h"

namespace foldry::spirv {
namespace {

// Those that the oldest headers we build with do not name. All describe an interface or a layout.
constexpr std::array<uint32_t, 19> kNewerDescriptions = {
    4487, 4488, 4499,                                // QCOM's uses of a texture or a sampler
    5019, 5020, 5078, 5091, 5098, 5099, 5100, 5105,  // AMDX's node payloads
    5124, 5125,                                      // ArrayStrideIdEXT, OffsetIdEXT
    5145,                                            // UTFEncodedKHR
    5285,                                            // PerVertexKHR
    5358, 5397,                                      // MemberOffsetNV, BankNV
    5386, 5389,                                      // HitObjectShaderRecordBuffer
};

constexpr uint32_t kNotUnderstood = Def::kPinned | Def::kOpaque;

}  // namespace

uint32_t FlagsOfDecoration(spv::Decoration decoration, uint32_t value) {
  using D = spv::Decoration;
  // clang-format off
  switch (decoration) {
    // Passes look for these.
    case D::NonUniform: return Def::kPinned;
    case D::RelaxedPrecision: return Def::kRelaxed;
    case D::NoContraction: case D::FPFastMathMode: return Def::kPrecise;
    case D::Volatile: return Def::kVolatile;
    case D::Aliased: return Def::kAliased;
    case D::LinkageAttributes: return Def::kLinked;
    case D::Block: return Def::kBlock;
    case D::BufferBlock: return Def::kBufferBlock;
    case D::NonWritable: return Def::kNonWritable;
    case D::Patch: return Def::kPatch;

    // The callee gets a copy of what a ByVal pointer leads to, which no instruction shows.
    case D::FuncParamAttr:
      return spv::FunctionParameterAttribute{value} == spv::FunctionParameterAttribute::ByVal
                 ? kNotUnderstood : 0;

    // Layouts and names, which stay for as long as their target does.
    case D::SpecId: case D::RowMajor: case D::ColMajor: case D::ArrayStride: case D::MatrixStride:
    case D::GLSLShared: case D::GLSLPacked: case D::CPacked: case D::Offset: case D::CounterBuffer:
    case D::UserSemantic: case D::UserTypeGOOGLE:
    // How memory is bound, filled and read from outside. Such memory is never folded unless bound.
    case D::BuiltIn: case D::NoPerspective: case D::Flat: case D::Centroid: case D::Sample:
    case D::Invariant: case D::Coherent: case D::Stream: case D::Location: case D::Component:
    case D::Index: case D::Binding: case D::DescriptorSet: case D::XfbBuffer: case D::XfbStride:
    case D::InputAttachmentIndex: case D::ExplicitInterpAMD: case D::OverrideCoverageNV:
    case D::PassthroughNV: case D::ViewportRelativeNV: case D::SecondaryViewportRelativeNV:
    case D::PerPrimitiveNV: case D::PerViewNV: case D::PerTaskNV: case D::AliasedPointer:
    case D::BindlessSamplerNV: case D::BindlessImageNV: case D::BoundSamplerNV:
    case D::BoundImageNV:
    // Promises to the driver. Code that keeps them computes the same without them.
    case D::Restrict: case D::RestrictPointer: case D::Constant: case D::NonReadable:
    case D::Uniform: case D::UniformId: case D::Alignment: case D::AlignmentId:
    case D::MaxByteOffset: case D::MaxByteOffsetId: case D::NoSignedWrap: case D::NoUnsignedWrap:
      return 0;

    default:
      return std::ranges::count(kNewerDescriptions, static_cast<uint32_t>(decoration)) != 0
                 ? 0 : kNotUnderstood;
  }
  // clang-format on
}

}  // namespace foldry::spirv
