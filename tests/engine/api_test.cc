// What the C API gives, and what it refuses.
#include <cstring>

#include "core/signature_wire.h"
#include "tests/engine/handles.h"

namespace foldry::test {
namespace {

using ::testing::HasSubstr;

const std::string& Reduce() {
  static const std::string bytes = ShaderAt("examples/reduce.comp");
  return bytes;
}

std::string Refusal(const FoldryOptions& options) {
  const ModuleHandle module = ReadModule(Reduce());
  FoldryVariant* variant = nullptr;
  FoldryError error;
  EXPECT_EQ(foldry_variant_create(module.get(), &options, &variant, &error), FOLDRY_INVALID);
  EXPECT_EQ(variant, nullptr);
  EXPECT_EQ(CodeOf(MakeVariant(module, {})), AsTheService(Reduce(), {}).artifact);
  return error.message;
}

TEST(Engine, GivesTheServicesBytesAndSignatureForEachOption) {
  const Constants constants({128, 1, VK_TRUE});
  const uint32_t columns = 256;
  const FoldryBoundField field{"p.columns", &columns, sizeof columns};
  const char* const open[] = {"OPERATION", "2"};
  const std::pair<FoldryOptions, std::vector<std::string>> cases[] = {
      {{}, {}},
      {{.specialization = &constants.info},
       {"--spec", "0=128", "--spec", "OPERATION=1", "--spec", "WEIGHTED=true"}},
      {{.bound_fields = &field, .bound_field_count = 1}, {"--bind", "p.columns=256"}},
      {{.keep_spec = open, .keep_spec_count = 2}, {"--keep-spec", "1", "--keep-spec", "2"}},
      {{.entry = "main", .max_workgroups = 1}, {"--entry", "main", "--max-workgroups", "1"}},
      {{.level = FOLDRY_OPTIMIZE_SPEED}, {"-O"}},
      {{.level = FOLDRY_OPTIMIZE_SIZE}, {"-Os"}},
      {{.strip_debug = true}, {"--strip-debug"}},
      {{.keep_bindings = true}, {"--keep-bindings"}}};
  const ModuleHandle module = ReadModule(Reduce());
  for (auto [options, flags] : cases) {
    SCOPED_TRACE(::testing::PrintToString(flags));
    const Output expected = AsTheService(Reduce(), flags);
    const VariantHandle plain = MakeVariant(module, options);
    EXPECT_EQ(CodeOf(plain), expected.artifact);
    EXPECT_EQ(foldry_variant_signature(plain.get()), nullptr);
    options.with_signature = true;
    const VariantHandle described = MakeVariant(module, options);
    EXPECT_EQ(CodeOf(described), expected.artifact);
    EXPECT_EQ(SerializeSignature(*foldry_variant_signature(described.get())), expected.signature);
  }
}

TEST(Engine, ReadsConstantsOfEverySizeInAnyOrder) {
  const std::string bytes = CompileGlsl(R"(#version 460
    #extension GL_EXT_shader_explicit_arithmetic_types : require
    layout(constant_id = 9) const int8_t A = int8_t(1);
    layout(constant_id = 4) const int16_t B = int16_t(1);
    layout(constant_id = 7) const double C = 1;
    layout(binding = 0) buffer O { double o; };
    void main() { o = C + int(A) * int(B); })")
                                .value();
  const int8_t a = -3;
  const int16_t b = -300;
  const double c = 0.1;
  char data[11];
  std::memcpy(data, &a, 1);
  std::memcpy(data + 1, &b, 2);
  std::memcpy(data + 3, &c, 8);
  const VkSpecializationMapEntry entries[] = {{9, 0, 1}, {4, 1, 2}, {1000, 0, 4}, {7, 3, 8}};
  const VkSpecializationInfo info{4, entries, sizeof data, data};
  EXPECT_EQ(
      CodeOf(MakeVariant(ReadModule(bytes), {.specialization = &info})),
      AsTheService(bytes, {"--spec", "A=-3", "--spec", "B=-300", "--spec", "C=0.1"}).artifact);
}

TEST(Engine, KeepsNoPointerToItsInputAndAVariantOutlivesItsModule) {
  std::string unaligned = " " + Reduce();
  FoldryModule* module = nullptr;
  ASSERT_EQ(foldry_module_create(&unaligned[1], Reduce().size(), &module, nullptr), FOLDRY_OK);
  unaligned.assign(unaligned.size(), 'x');
  ModuleHandle handle(module, foldry_module_destroy);
  MakeVariant(handle, {});
  const VariantHandle variant =
      MakeVariant(handle, {.level = FOLDRY_OPTIMIZE_SPEED, .with_signature = true});
  handle.reset();
  const Output expected = AsTheService(Reduce(), {"-O"});
  EXPECT_EQ(CodeOf(variant), expected.artifact);
  EXPECT_EQ(SerializeSignature(*foldry_variant_signature(variant.get())), expected.signature);
}

TEST(Engine, ASignatureHasVulkansNumbers) {
  const ModuleHandle module = ReadModule(CompileGlsl(R"(#version 460
    #extension GL_EXT_ray_query : require
    layout(constant_id = 3) const float SCALE = 1.5;
    layout(push_constant) uniform P { uint n; vec2 at; } p;
    layout(binding = 0) uniform sampler a;
    layout(binding = 1) uniform sampler2D b[3];
    layout(binding = 2) uniform texture2D c;
    layout(binding = 3, r32f) uniform image2D d;
    layout(binding = 4) uniform textureBuffer e;
    layout(binding = 5, r32f) uniform imageBuffer f;
    layout(binding = 6) uniform G { float g; };
    layout(binding = 7) buffer H { float h; };
    layout(binding = 8, input_attachment_index = 0) uniform subpassInput i;
    layout(set = 1, binding = 0) uniform accelerationStructureEXT j;
    layout(location = 2) out vec4 colour;
    void main() { h = SCALE; colour = texture(b[1], p.at); })",
                                                     {"-fshader-stage=fragment"})
                                             .value());
  const FoldrySignature* signature = nullptr;
  ASSERT_EQ(foldry_module_signature(module.get(), &signature, nullptr), FOLDRY_OK);
  std::vector<uint32_t> types;
  for (uint32_t i = 0; i < signature->resource_count; ++i)
    types.push_back(signature->resources[i].vulkan_type);
  EXPECT_EQ(types, (std::vector<uint32_t>{
                       VK_DESCRIPTOR_TYPE_SAMPLER, VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER,
                       VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE, VK_DESCRIPTOR_TYPE_STORAGE_IMAGE,
                       VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER,
                       VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER, VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER,
                       VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, VK_DESCRIPTOR_TYPE_INPUT_ATTACHMENT,
                       VK_DESCRIPTOR_TYPE_ACCELERATION_STRUCTURE_KHR}));
  EXPECT_EQ(signature->resources[1].array_size, 3);
  EXPECT_TRUE(signature->resources[7].access.stored);

  ASSERT_EQ(signature->entry_point_count, 1);
  const FoldryEntryPoint& entry = signature->entry_points[0];
  EXPECT_EQ(entry.vulkan_stage, VK_SHADER_STAGE_FRAGMENT_BIT);
  EXPECT_EQ(entry.push_constant_size, 16);
  ASSERT_EQ(entry.output_count, 1);
  EXPECT_EQ(entry.outputs[0].location, 2);

  ASSERT_EQ(signature->push_constant_count, 1);
  ASSERT_EQ(signature->push_constants[0].field_count, 2);
  const FoldryField& field = signature->push_constants[0].fields[1];
  EXPECT_STREQ(field.path, "p.at[]");
  EXPECT_EQ(field.offset, 8);
  EXPECT_TRUE(field.used);

  ASSERT_EQ(signature->spec_constant_count, 1);
  EXPECT_EQ(signature->spec_constants[0].id, 3);
  EXPECT_EQ(signature->spec_constants[0].size, 4);
  EXPECT_EQ(signature->spec_constants[0].default_bits, 0x3FC00000);
}

TEST(Engine, EachStageHasVulkansBit) {
  const std::pair<std::string, uint32_t> stages[] = {
      {"Vertex", VK_SHADER_STAGE_VERTEX_BIT},
      {"TessellationControl", VK_SHADER_STAGE_TESSELLATION_CONTROL_BIT},
      {"TessellationEvaluation", VK_SHADER_STAGE_TESSELLATION_EVALUATION_BIT},
      {"Geometry", VK_SHADER_STAGE_GEOMETRY_BIT},
      {"GLCompute", VK_SHADER_STAGE_COMPUTE_BIT},
      {"TaskEXT", VK_SHADER_STAGE_TASK_BIT_EXT},
      {"MeshEXT", VK_SHADER_STAGE_MESH_BIT_EXT},
      {"RayGenerationKHR", VK_SHADER_STAGE_RAYGEN_BIT_KHR},
      {"AnyHitKHR", VK_SHADER_STAGE_ANY_HIT_BIT_KHR},
      {"ClosestHitKHR", VK_SHADER_STAGE_CLOSEST_HIT_BIT_KHR},
      {"MissKHR", VK_SHADER_STAGE_MISS_BIT_KHR},
      {"IntersectionKHR", VK_SHADER_STAGE_INTERSECTION_BIT_KHR},
      {"CallableKHR", VK_SHADER_STAGE_CALLABLE_BIT_KHR}};
  std::string text = "OpCapability Shader OpMemoryModel Logical GLSL450\n";
  for (const auto& stage : stages) text += "OpEntryPoint " + stage.first + " %f \"main\"\n";
  text += R"(%void = OpTypeVoid %type = OpTypeFunction %void
             %f = OpFunction %void None %type %entry = OpLabel OpReturn OpFunctionEnd)";
  const ModuleHandle module = ReadModule(Assemble(text).value());
  const FoldrySignature* signature = nullptr;
  ASSERT_EQ(foldry_module_signature(module.get(), &signature, nullptr), FOLDRY_OK);
  ASSERT_EQ(signature->entry_point_count, std::size(stages));
  for (size_t i = 0; i < std::size(stages); ++i)
    EXPECT_EQ(signature->entry_points[i].vulkan_stage, stages[i].second) << stages[i].first;
}

TEST(Engine, PassesNotesOn) {
  const ModuleHandle module = ReadModule(Assemble(R"(
    OpCapability Kernel OpCapability Addresses OpMemoryModel Physical32 OpenCL
    OpEntryPoint Kernel %f "main" %void = OpTypeVoid %type = OpTypeFunction %void
    %f = OpFunction %void None %type %entry = OpLabel OpReturn OpFunctionEnd)")
                                             .value());
  const VariantHandle variant = MakeVariant(module, {.level = FOLDRY_OPTIMIZE_SPEED});
  EXPECT_THAT(foldry_variant_note(variant.get(), 0), HasSubstr("folded but not optimised"));
  EXPECT_EQ(foldry_variant_note(variant.get(), 1), nullptr);
}

TEST(Engine, RefusesWhatIsNoModule) {
  const std::pair<std::string, const char*> cases[] = {
      {"", "not SPIR-V"},
      {"#version 460\nvoid main() {}\n", "not SPIR-V"},
      {Reduce().substr(0, Reduce().size() - 1), "truncated"},
      {Reduce().substr(0, Reduce().size() - 4), "truncated"}};
  for (const auto& [bytes, message] : cases) {
    FoldryModule* module = nullptr;
    FoldryError error;
    EXPECT_EQ(foldry_module_create(bytes.data(), bytes.size(), &module, &error), FOLDRY_INVALID);
    EXPECT_EQ(module, nullptr);
    EXPECT_THAT(error.message, HasSubstr(message));
  }
}

TEST(Engine, TakesNullEverywhere) {
  FoldryModule* none = nullptr;
  FoldryVariant* variant = nullptr;
  const FoldrySignature* signature = nullptr;
  const ModuleHandle module = ReadModule(Reduce());
  EXPECT_EQ(foldry_module_create(nullptr, 20, &none, nullptr), FOLDRY_INVALID);
  EXPECT_EQ(foldry_module_create(Reduce().data(), Reduce().size(), nullptr, nullptr),
            FOLDRY_INVALID);
  EXPECT_EQ(foldry_module_signature(nullptr, &signature, nullptr), FOLDRY_INVALID);
  EXPECT_EQ(foldry_module_signature(module.get(), nullptr, nullptr), FOLDRY_INVALID);
  EXPECT_EQ(foldry_variant_create(nullptr, nullptr, &variant, nullptr), FOLDRY_INVALID);
  EXPECT_EQ(foldry_variant_create(module.get(), nullptr, nullptr, nullptr), FOLDRY_INVALID);
  EXPECT_EQ(foldry_variant_code(nullptr), nullptr);
  EXPECT_EQ(foldry_variant_size(nullptr), 0);
  EXPECT_EQ(foldry_variant_signature(nullptr), nullptr);
  EXPECT_EQ(foldry_variant_note(nullptr, 0), nullptr);
  foldry_module_destroy(nullptr);
  foldry_variant_destroy(nullptr);
  ASSERT_EQ(foldry_variant_create(module.get(), nullptr, &variant, nullptr), FOLDRY_OK);
  EXPECT_EQ(CodeOf({variant, foldry_variant_destroy}), AsTheService(Reduce(), {}).artifact);
}

TEST(Engine, IgnoresEntriesOfOtherModulesAndRepeats) {
  const auto code = [](std::vector<VkSpecializationMapEntry> entries) {
    const uint32_t data[] = {32, 32, 7, 7};
    const VkSpecializationInfo info{static_cast<uint32_t>(entries.size()), entries.data(),
                                    sizeof data, data};
    const FoldryOptions options{.specialization = &info};
    FoldryVariant* variant = nullptr;
    EXPECT_EQ(foldry_variant_create(ReadModule(Reduce()).get(), &options, &variant, nullptr),
              FOLDRY_OK);
    return CodeOf({variant, foldry_variant_destroy});
  };
  const auto expected = code({{0, 0, 4}});
  EXPECT_NE(code({}), expected);
  EXPECT_EQ(code({{90, 16, 0}, {91, 4, 12}, {0, 0, 4}, {92, 0, 16}}), expected);
  EXPECT_EQ(code({{0, 0, 4}, {90, 8, 4}, {0, 4, 4}, {0, 0, 4}}), expected);
}

TEST(Engine, RefusesBadConstants) {
  const auto refusal = [](std::vector<VkSpecializationMapEntry> entries, bool has_data = true) {
    const uint32_t data[] = {0, 1};
    const VkSpecializationInfo info{static_cast<uint32_t>(entries.size()), entries.data(),
                                    sizeof data, has_data ? data : nullptr};
    return Refusal({.specialization = &info});
  };
  EXPECT_THAT(refusal({{1, 0, 4}}, false), HasSubstr("pData"));
  EXPECT_THAT(refusal({{1, 5, 4}}), HasSubstr("4 bytes at offset 5"));
  EXPECT_THAT(refusal({{1, 0xFFFFFFFF, 4}}), HasSubstr("within the 8"));
  EXPECT_THAT(refusal({{1, 0, 3}}), HasSubstr("has 4 bytes, and is given 3"));
  EXPECT_THAT(refusal({{1, 0, 0}}), HasSubstr("has 4 bytes, and is given 0"));
  EXPECT_THAT(refusal({{1, 4, SIZE_MAX}}), HasSubstr("within the 8"));
  EXPECT_THAT(refusal({{1, 0, 8}}), HasSubstr("constant 1 has 4 bytes, and is given 8"));
  EXPECT_THAT(refusal({{1, 0, 4}, {2, 0, 4}, {1, 4, 4}}), HasSubstr("two map entries"));
  EXPECT_THAT(refusal({{0, 0, 4}}), HasSubstr("the workgroup size is 0x1x1"));
}

TEST(Engine, RefusesOtherBadOptions) {
  const auto refusal = [](FoldryBoundField field) {
    return Refusal({.bound_fields = &field, .bound_field_count = 1});
  };
  const uint64_t value = 1;
  EXPECT_THAT(refusal({"p.colums", &value, 4}), HasSubstr("the nearest are p.columns"));
  EXPECT_THAT(refusal({"p.columns", &value, 8}), HasSubstr("it has 4 bytes, and is given 8"));
  EXPECT_THAT(refusal({"p.columns", &value, 16}), HasSubstr("one scalar"));
  EXPECT_THAT(refusal({"p.columns", nullptr, 4}), HasSubstr("one scalar"));
  EXPECT_THAT(refusal({nullptr, &value, 4}), HasSubstr("path is NULL"));
  EXPECT_THAT(Refusal({.bound_field_count = 1}), HasSubstr("is NULL"));
  const char* const nothing = nullptr;
  EXPECT_THAT(Refusal({.keep_spec = &nothing, .keep_spec_count = 1}), HasSubstr("holds a NULL"));
  EXPECT_THAT(Refusal({.level = static_cast<FoldryLevel>(3)}), HasSubstr("level 3"));
}

TEST(Engine, CutsALongMessageBetweenCharacters) {
  std::string name;
  for (int i = 0; i < 400; ++i) name += "\xC3\xA9";
  for (const std::string& entry : {name, "x" + name}) {
    const std::string message = Refusal({.entry = entry.c_str()});
    EXPECT_GE(message.size(), sizeof(FoldryError) - 2);
    EXPECT_THAT(message, ::testing::EndsWith("\xC3\xA9"));
  }
}

}  // namespace
}  // namespace foldry::test
