// The optimiser's limits: inputs that would grow without bound, and those that it must leave alone.
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "core/compile.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/spirv/options.h"
#include "tests/support/khronos.h"

namespace foldry::test {
namespace {

using testing::HasSubstr;

// What the documentation says that inlining, or unrolling, may add to a small module.
constexpr uint32_t kBudget = 100'000;

std::string Shader(const std::string& declarations, const std::string& body) {
  return CompileGlsl(
             absl::StrCat("#version 460\n"
                          "#extension GL_EXT_control_flow_attributes : require\n"
                          "layout(binding = 0) buffer Data { uint data[]; };\n",
                          declarations, "void main() { uint x = data[0];", body, "data[0] = x; }"),
             {"-fshader-stage=comp"})
      .value();
}

absl::StatusOr<Output> Compile(const std::string& module, const v1::Options& options) {
  return Source::Read(module, IgnorePass).value()->Compile(options, IgnorePass);
}

Output Optimised(const std::string& module) {
  return Compile(module, ParseOptions({"-O"}).value()).value();
}

void ExpectOnlyFolded(const std::string& module, const char* reason) {
  const Output output = Optimised(module);
  ASSERT_EQ(output.diagnostics.size(), 1U);
  EXPECT_THAT(output.diagnostics[0].message(), HasSubstr("folded but not optimised"));
  EXPECT_THAT(output.diagnostics[0].message(), HasSubstr(reason));
}

uint32_t InstructionsIn(const Output& output) {
  v1::Signature signature;
  EXPECT_TRUE(signature.ParseFromString(output.signature));
  return signature.instruction_count();
}

TEST(Optimiser, StopsInliningATreeOfCalls) {
  std::string functions = "uint f0(uint x) { return x * x + 1; }\n";
  for (int i = 1; i <= 40; ++i) {
    functions += absl::Substitute("uint f$0(uint x) { return f$1(f$1(x)); }\n", i, i - 1);
  }
  const Output output = Optimised(Shader(functions, "x = f40(x);"));
  EXPECT_LT(InstructionsIn(output), kBudget);
  EXPECT_THAT(Disassemble(output.artifact).value(), HasSubstr("OpFunctionCall"));
}

TEST(Optimiser, StopsInliningBeforeCodeNestsTooDeeply) {
  std::string functions = "void f0() { data[1] += 1; }\n";
  for (int i = 1; i <= 1100; ++i) {
    functions += absl::Substitute("void f$0() { if (data[$0] > 0) f$1(); }\n", i, i - 1);
  }
  // The verifier and the last fold both refuse code that nests deeper than SPIR-V allows.
  const std::string text = Disassemble(Optimised(Shader(functions, "f1100();")).artifact).value();
  EXPECT_NE(text.find("OpFunctionCall"), std::string::npos);
  EXPECT_EQ(text.find("OpFunctionCall"), text.rfind("OpFunctionCall"));
}

TEST(Optimiser, StopsUnrollingANest) {
  std::string nest;
  for (int i = 0; i < 12; ++i) {
    nest += absl::Substitute("[[unroll]] for (uint i$0 = 0; i$0 < 10; ++i$0)\n", i);
  }
  const Output output = Optimised(Shader("", nest + "x = x * x + i0;"));
  EXPECT_GT(InstructionsIn(output), 10'000U);
  EXPECT_LT(InstructionsIn(output), kBudget);
}

TEST(Optimiser, KeepsACallWhoseReturnsWouldEachBypassManyValues) {
  constexpr int kCount = 300;
  std::string module = R"(OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpExecutionMode %main LocalSize 1 1 1
%void = OpTypeVoid
%action = OpTypeFunction %void
%bool = OpTypeBool
%uint = OpTypeInt 32 0
%zero = OpConstant %uint 0
%two = OpConstant %uint 2
%pointer = OpTypePointer Workgroup %uint
%cell = OpVariable %pointer Workgroup
%main = OpFunction %void None %action
%entry = OpLabel
%call = OpFunctionCall %void %search
OpReturn
OpFunctionEnd
%search = OpFunction %void None %action
%start = OpLabel
OpBranch %loop
%loop = OpLabel
OpLoopMerge %done %latch None
OpBranch %step0
%step0 = OpLabel
)";
  std::string uses;
  for (int i = 0; i < kCount; ++i) {
    module += absl::Substitute(R"(%value$0 = OpAtomicIIncrement %uint %cell %two %zero
%found$0 = OpIEqual %bool %value$0 %two
OpSelectionMerge %step$1 None
OpBranchConditional %found$0 %leave$0 %step$1
%leave$0 = OpLabel
OpReturn
%step$1 = OpLabel
)",
                               i, i + 1);
    uses += absl::Substitute("OpAtomicStore %cell %two %zero %value$0\n", i);
  }
  absl::StrAppend(&module, R"(%ends = OpIEqual %bool %value0 %zero
OpBranchConditional %ends %done %latch
%latch = OpLabel
OpBranch %loop
%done = OpLabel
)",
                  uses, "OpReturn\nOpFunctionEnd\n");
  const std::string input = Assemble(module).value();
  EXPECT_LT(Optimised(input).artifact.size(), 2 * input.size());
}

TEST(Optimiser, OnlyFoldsWhatBreaksTheRulesOfDominance) {
  const std::string module = Assemble(R"(OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpExecutionMode %main LocalSize 1 1 1
%void = OpTypeVoid
%action = OpTypeFunction %void
%bool = OpTypeBool
%pointer = OpTypePointer Workgroup %bool
%cell = OpVariable %pointer Workgroup
%main = OpFunction %void None %action
%entry = OpLabel
%maybe = OpLoad %bool %cell
OpSelectionMerge %merge None
OpBranchConditional %maybe %then %merge
%then = OpLabel
%inner = OpLogicalNot %bool %maybe
OpBranch %merge
%merge = OpLabel
OpSelectionMerge %end None
OpBranchConditional %inner %stop %end
%stop = OpLabel
OpReturn
%end = OpLabel
OpReturn
OpFunctionEnd
)")
                                 .value();
  ExpectOnlyFolded(module, "definition has not run");
}

// Inlining removes the call, and with it the id that stands for the parameter's type.
TEST(Optimiser, OnlyFoldsAnImportWhoseParameterHasNoType) {
  const std::string module = Assemble(R"(OpCapability Shader
OpCapability Linkage
OpMemoryModel Logical GLSL450
OpDecorate %import LinkageAttributes "import" Import
OpDecorate %export LinkageAttributes "export" Export
%uint = OpTypeInt 32 0
%one = OpConstant %uint 1
%source = OpTypeFunction %uint
%map = OpTypeFunction %uint %uint
%import = OpFunction %uint None %map
%parameter = OpFunctionParameter %inlined
OpFunctionEnd
%callee = OpFunction %uint None %source
%calleeEntry = OpLabel
OpReturnValue %one
OpFunctionEnd
%export = OpFunction %uint None %source
%entry = OpLabel
%inlined = OpFunctionCall %uint %callee
%imported = OpFunctionCall %uint %import %inlined
OpReturnValue %imported
OpFunctionEnd
)")
                                 .value();
  ExpectOnlyFolded(module, "has no type");
}

TEST(Optimiser, TakesNoWordAfterAnUnknownFunctionControlForAnId) {
  const std::string module = Assemble(R"(OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpExecutionMode %main LocalSize 1 1 1
%void = OpTypeVoid
%main = OpFunction %void !0x80000000 !0x7FFFFFFF
%entry = OpLabel
OpReturn
OpFunctionEnd
)")
                                 .value();
  EXPECT_THAT(Optimised(module).artifact, HasSubstr("\xFF\xFF\xFF\x7F"));
}

TEST(Optimiser, RefusesAnUnknownLevel) {
  v1::Options options;
  options.set_optimize(static_cast<v1::Optimize>(9));
  EXPECT_THAT(std::string(Compile(Shader("", ""), options).status().message()),
              HasSubstr("no optimisation level 9"));
}

}  // namespace
}  // namespace foldry::test
