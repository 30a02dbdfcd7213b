// Generated C, called with Halide's own buffer class and DLPack's own struct.
#include <HalideBuffer.h>
#include <dlpack/dlpack.h>
#include <gmock/gmock.h>

#include <bit>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "tests/graph/runners.h"
#include "tests/support/process.h"

namespace foldry::graph {
namespace {

using HalideBuffer = Halide::Runtime::Buffer<float>;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

CFunction BuildC(absl::string_view text, v1::Abi abi = v1::ABI_HALIDE,
                 const std::map<std::string, std::string>& bind = {}) {
  v1::Options options = EmitOptions(v1::EMIT_C, false, abi);
  options.mutable_bind()->insert(bind.begin(), bind.end());
  return CFunction::Build(CompileGraph(text, options).value()).value();
}

std::string BlurText() { return test::ReadFile("examples/blur.kg").value(); }

// A plane, which a blur leaves as it is away from the edges.
float Plane(int x, int y) { return static_cast<float>(x + 100 * y); }

HalideBuffer PlaneImage() {
  HalideBuffer image(20, 12);
  image.set_min(-3, 5);
  image.for_each_element([&](int x, int y) { image(x, y) = Plane(x, y); });
  return image;
}

TEST(HalideAbi, TakesCroppedAndTransposedBuffers) {
  const CFunction blur = BuildC(BlurText());
  HalideBuffer src = PlaneImage().cropped({{-1, 15}, {6, 10}});
  HalideBuffer whole = HalideBuffer(30, 30).transposed(0, 1);
  whole.fill(-1);
  HalideBuffer dst = whole.cropped({{2, 9}, {8, 5}});
  ASSERT_EQ(blur({src.raw_buffer(), dst.raw_buffer()}), 0);
  whole.for_each_element([&](int x, int y) {
    EXPECT_EQ(whole(x, y), dst.contains(x, y) ? Plane(x, y) : -1) << x << ", " << y;
  });
}

TEST(HalideAbi, ChecksEachDescriptorBeforeItRuns) {
  const CFunction blur = BuildC(BlurText(), v1::ABI_HALIDE, {{"src.stride.0", "1"}});
  HalideBuffer src = PlaneImage(), dst(4, 4);
  dst.fill(7);
  const auto call = [&](halide_buffer_t* input) { return blur({input, dst.raw_buffer()}); };
  EXPECT_EQ(call(nullptr), halide_error_code_buffer_argument_is_null);
  EXPECT_EQ(blur({src.raw_buffer(), nullptr}), halide_error_code_buffer_argument_is_null);
  EXPECT_EQ(call(Halide::Runtime::Buffer<int32_t>(4, 4).raw_buffer()), halide_error_code_bad_type);
  EXPECT_EQ(call(Halide::Runtime::Buffer<double>(4).raw_buffer()), halide_error_code_bad_type);
  EXPECT_EQ(call(HalideBuffer(4, 4, 4).raw_buffer()), halide_error_code_bad_dimensions);
  EXPECT_EQ(call(HalideBuffer(nullptr, 4, 4).raw_buffer()), halide_error_code_host_is_null);
  EXPECT_EQ(call(src.transposed(0, 1).raw_buffer()), halide_error_code_constraint_violated);

  halide_buffer_t raw = *src.raw_buffer();
  raw.set_device_dirty();
  EXPECT_EQ(call(&raw), halide_error_code_device_dirty_with_no_device_support);
  ++raw.host;
  EXPECT_EQ(call(&raw), halide_error_code_unaligned_host_ptr);
  // Reading any dimension of this one would crash.
  raw.dimensions = 1;
  raw.dim = reinterpret_cast<halide_dimension_t*>(8);
  EXPECT_EQ(call(&raw), halide_error_code_bad_dimensions);
  EXPECT_TRUE(dst.all_equal(7));
}

constexpr absl::string_view kFieldsText = R"(foldry-graph 1
  buffer @in f32 slot 0 rank 2
  buffer @out u64 slot 1 rank 1
  kernel k
    store @out, 0, @in.host
    store @out, 1, @in.device
    store @out, 2, @in.device_interface
    %0 = splat i32x8 @in.type_code
    %1 = insert 1, %0, @in.type_bits
    %2 = insert 2, %1, @in.type_lanes
    %3 = insert 3, %2, @in.min.1
    %4 = insert 4, %3, @in.extent.1
    %5 = insert 5, %4, @in.stride.0
    %host_dirty = cast i32 @in.host_dirty
    %device_dirty = cast i32 @in.device_dirty
    %6 = insert 6, %5, %host_dirty
    %7 = insert 7, %6, %device_dirty
    %wide = cast u64x8 %7
    store @out, 3, %wide
  end)";

TEST(HalideAbi, UnpacksEveryField) {
  HalideBuffer image = PlaneImage();
  halide_buffer_t in = *image.raw_buffer();
  in.device = 77;
  in.device_interface = reinterpret_cast<halide_device_interface_t*>(88);
  in.flags = halide_buffer_flag_device_dirty;
  std::vector<uint64_t> out(11);
  Halide::Runtime::Buffer<uint64_t> wrapped(out.data(), 11);
  ASSERT_EQ(BuildC(kFieldsText)({&in, wrapped.raw_buffer()}), 0);
  EXPECT_THAT(out, ElementsAre(reinterpret_cast<uintptr_t>(in.host), 77, 88, halide_type_float, 32,
                               1, 5, 12, 1, 0, 1));
}

TEST(HalideAbi, UnpacksOnlyWhatIsReferredToAndOnce) {
  const std::string c = CompileGraph(R"(foldry-graph 1
    buffer @in f32 slot 0 rank 3
    buffer @out i32 slot 1 rank 0
    kernel first
      %unused = add @in.min.0, 1
      store @out, 0, @in.min.2
    end
    kernel second
      atomic_add @out, 0, @in.min.2
    end)",
                                     EmitOptions(v1::EMIT_C))
                            .value()
                            .artifact;
  EXPECT_THAT(c, HasSubstr("a0->dim[2].min"));
  EXPECT_EQ(c.find("a0->"), c.rfind("a0->"));
  EXPECT_THAT(c, Not(HasSubstr("(a0)")));
}

TEST(HalideAbi, ChecksScalarsAndIndices) {
  constexpr absl::string_view kText = R"(foldry-graph 1
    buffer @out f32 slot 0 rank 1
    private @few f32 size 6
    scalar @at i32 range -1 9
    scalar @value f32
    max_workgroups 8
    kernel k
      launch @at
      store @few, @at, @value
      %back = load @few, @at
      store @out, @at, %back
    end)";
  const CFunction put = BuildC(kText);
  HalideBuffer out(4), longer(10);
  const int64_t value = std::bit_cast<uint32_t>(2.5F);
  EXPECT_EQ(put({out.raw_buffer()}, {3, value}), 0);
  EXPECT_EQ(out(3), 2.5);
  EXPECT_EQ(put({out.raw_buffer()}, {-1, value}), 0);
  EXPECT_EQ(put({out.raw_buffer()}, {-2, value}), halide_error_code_param_too_small);
  EXPECT_EQ(put({out.raw_buffer()}, {1LL << 32, value}), halide_error_code_param_too_large);
  EXPECT_EQ(put({out.raw_buffer()}, {9, value}), halide_error_code_param_too_large);
  EXPECT_EQ(put({out.raw_buffer()}, {4, value}), halide_error_code_access_out_of_bounds);
  EXPECT_EQ(put({longer.raw_buffer()}, {6, value}), halide_error_code_access_out_of_bounds);
  EXPECT_EQ(BuildC(kText, v1::ABI_HALIDE, {{"at", "2"}})({out.raw_buffer()}, {3, value}),
            halide_error_code_constraint_violated);
}

TEST(GeneratedC, HasNoGuardsThatRangesDecide) {
  const std::string c = CompileGraph(R"(foldry-graph 1
    buffer @x i32 slot 0 rank 1
    bind @x.extent.0 100
    bind @x.stride.0 1
    scalar @n i32 range 1 10
    kernel k
      %i = loop 50
        %at = mul %i, 2
        %value = div %i, @n
        store @x, %at, %value
      end
    end)",
                                     EmitOptions(v1::EMIT_C))
                            .value()
                            .artifact;
  const size_t start = c.find("static int fy_kernel0");
  const std::string kernel = c.substr(start, c.find("\n}", start) - start);
  EXPECT_THAT(kernel, HasSubstr("restrict"));
  EXPECT_THAT(kernel, Not(HasSubstr("if (")));
  EXPECT_THAT(kernel, Not(HasSubstr("?")));
}

TEST(GeneratedC, ChecksOnlyTheIndicesThatGatesAndClampsLeaveOpen) {
  const auto checks = [](absl::string_view lines) {
    const std::string text = absl::StrCat(
        "foldry-graph 1\nbuffer @x i32 slot 0 rank 1\nbind @x.extent.0 8\nbind @x.stride.0 1\n",
        "kernel k\n%i = loop 10\n%at = sub %i, 1\n", lines, "\nend\nend");
    return absl::StrContains(CompileGraph(text, EmitOptions(v1::EMIT_C)).value().artifact,
                             "if (FOLDRY_CHECK_BOUNDS");
  };
  EXPECT_FALSE(checks("%low = min %at, 7\n%in = max %low, 0\nstore @x, %in, 1"));
  EXPECT_TRUE(checks("%low = min %at, 8\n%in = max %low, 0\nstore @x, %in, 1"));
  EXPECT_FALSE(checks("%a = gt %i, 0\n%b = lt %i, 9\n%in = and %a, %b\nstore @x, %at, 1, %in"));
  EXPECT_TRUE(checks("%a = gt %i, 0\n%b = le %i, 9\n%in = and %a, %b\nstore @x, %at, 1, %in"));
}

TEST(GeneratedC, KeepsClangFromGatheringVectors) {
  const auto is_kept_scalar = [](const char* type, int step) {
    const std::string text = absl::Substitute(
        "foldry-graph 1\nbuffer @x i32 slot 0 rank 1\nkernel k\n%i = loop 99\n"
        "%at = mul %i, $1\nstore @x, %at, 1:$0\nend\nend",
        type, step);
    return absl::StrContains(CompileGraph(text, EmitOptions(v1::EMIT_C)).value().artifact,
                             "  FY_NO_GATHER\n");
  };
  EXPECT_TRUE(is_kept_scalar("i32x4", 32));
  EXPECT_FALSE(is_kept_scalar("i32x4", 4));
  EXPECT_FALSE(is_kept_scalar("i32", 32));
}

TEST(GeneratedC, TreatsNamesAsText) {
  const CFunction function = BuildC(R"(foldry-graph 1
    name "*/ int"
    buffer @int f32 slot 0 rank 0
    buffer @"a.b" f32 slot 1 rank 1
    buffer @"*/ x" f32 slot 2 rank 0
    scalar @"\n#error ??/" i32
    kernel "*/ é \\"
      %n = add @"\n#error ??/", @"a.b".extent.0
      %value = cast f32 %n
      store @"*/ x", 0, %value
    end)",
                                    v1::ABI_HALIDE, {{"a.b.extent.0", "3"}});
  HalideBuffer first = HalideBuffer::make_scalar(), second(3), third = HalideBuffer::make_scalar();
  EXPECT_EQ(function({first.raw_buffer(), second.raw_buffer(), third.raw_buffer()}, {4}), 0);
  EXPECT_EQ(third(), 7);
}

TEST(GeneratedC, CompilesAfterTheRealHeaders) {
  for (const auto& [abi, header] : {std::pair(v1::ABI_HALIDE, HALIDE_INCLUDE "/HalideRuntime.h"),
                                    std::pair(v1::ABI_DLPACK, "dlpack/dlpack.h")}) {
    const Compiled compiled =
        CompileGraph(kFieldsText, EmitOptions(v1::EMIT_C, false, abi)).value();
    const absl::Status built =
        CFunction::Build(compiled, {"-Wno-pedantic", "-include", header}).status();
    EXPECT_TRUE(built.ok()) << built;
  }
}

TEST(HalideAbi, TakesTheTypesOfVersionsWithoutLanes) {
  Compiled compiled = CompileGraph(BlurText(), EmitOptions(v1::EMIT_C)).value();
  // What such a header declares, as far as generated C can tell.
  compiled.artifact.insert(0, R"(#define HALIDE_HALIDERUNTIME_H
    #include <stdint.h>
    struct halide_type_t { uint8_t code, bits; uint16_t reserved; };
    typedef struct {
      uint64_t device;
      const void* device_interface;
      uint8_t* host;
      uint64_t flags;
      struct halide_type_t type;
      int32_t dimensions;
      struct { int32_t min, extent, stride, flags; }* dim;
    } halide_buffer_t;
  )");
  const CFunction blur = CFunction::Build(compiled).value();
  HalideBuffer src = PlaneImage(), dst(4, 4);
  dst.set_min(1, 8);
  halide_buffer_t in = *src.raw_buffer();
  in.type.lanes = 0;
  ASSERT_EQ(blur({&in, dst.raw_buffer()}), 0);
  EXPECT_EQ(dst(2, 9), Plane(2, 9));
  in.type.lanes = 2;
  EXPECT_EQ(blur({&in, dst.raw_buffer()}), halide_error_code_bad_type);
}

DLTensor Tensor(void* data, std::vector<int64_t>& shape, DLDataType type = {kDLFloat, 32, 1}) {
  return {data, {kDLCPU, 0}, static_cast<int>(shape.size()), type, shape.data(), nullptr, 0};
}

TEST(DlpackAbi, TakesNullStridesAndAByteOffset) {
  std::vector<float> storage(2 + 3 * 5);
  std::vector<uint64_t> out(11);
  std::vector<int64_t> shape = {3, 5}, out_shape = {11};
  DLTensor in = Tensor(storage.data(), shape);
  DLTensor result = Tensor(out.data(), out_shape, {kDLUInt, 64, 1});
  in.byte_offset = 8;
  ASSERT_EQ(BuildC(kFieldsText, v1::ABI_DLPACK)({&in, &result}), 0);
  EXPECT_THAT(out, ElementsAre(reinterpret_cast<uintptr_t>(&storage[2]), 0, 0, kDLFloat, 32, 1, 0,
                               5, 5, 0, 0));
}

TEST(DlpackAbi, TakesNegativeStridesAndChecksEachDescriptor) {
  const CFunction blur = BuildC(BlurText(), v1::ABI_DLPACK);
  std::vector<float> in = {0, 3, 6, 9}, out(4);
  std::vector<int64_t> shape = {1, 4}, backwards = {4, -1};
  DLTensor src = Tensor(in.data(), shape), dst = Tensor(out.data(), shape);
  src.strides = backwards.data();
  src.byte_offset = 12;
  ASSERT_EQ(blur({&src, &dst}), 0);
  EXPECT_THAT(out, ElementsAre(8, 6, 3, 1));

  const auto call = [&](const std::function<void(DLTensor&)>& spoil) {
    DLTensor spoiled = src;
    spoil(spoiled);
    return blur({&spoiled, &dst});
  };
  std::vector<int64_t> huge = {1LL << 31, 1}, negative = {-1, 4};
  EXPECT_EQ(blur({nullptr, &dst}), halide_error_code_buffer_argument_is_null);
  EXPECT_EQ(call([](DLTensor& t) { t.dtype.lanes = 4; }), halide_error_code_bad_type);
  EXPECT_EQ(call([](DLTensor& t) { t.ndim = 1; }), halide_error_code_bad_dimensions);
  EXPECT_EQ(call([](DLTensor& t) { t.data = nullptr; }), halide_error_code_host_is_null);
  EXPECT_EQ(call([](DLTensor& t) { t.device.device_type = kDLCUDA; }),
            halide_error_code_incompatible_device_interface);
  EXPECT_EQ(call([&](DLTensor& t) { t.shape = huge.data(); }),
            halide_error_code_buffer_extents_too_large);
  EXPECT_EQ(call([&](DLTensor& t) { t.shape = negative.data(); }),
            halide_error_code_buffer_extents_negative);
}

}  // namespace
}  // namespace foldry::graph
