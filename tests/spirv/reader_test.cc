// Files that are not whole, well-formed SPIR-V: each gets an error that names the cause.
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "core/base/status.h"
#include "core/compile.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/spirv/options.h"
#include "tests/spirv/test_file.h"
#include "tests/support/vulkan.h"

namespace foldry::test {
namespace {

using testing::HasSubstr;

constexpr char kSmallest[] = R"(OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpExecutionMode %main LocalSize 1 1 1
%void = OpTypeVoid
%action = OpTypeFunction %void
%bool = OpTypeBool
%uint = OpTypeInt 32 0
%one = OpConstant %uint 1
%maybe = OpUndef %bool
%main = OpFunction %void None %action
%entry = OpLabel
OpReturn
OpFunctionEnd
)";

absl::StatusOr<std::string> Compiled(absl::string_view bytes) {
  FOLDRY_ASSIGN_OR_RETURN(const auto source, Source::Read(bytes, IgnorePass));
  FOLDRY_ASSIGN_OR_RETURN(Output output, source->Compile({}, IgnorePass));
  return std::move(output.artifact);
}

std::string ErrorOf(absl::string_view bytes) {
  const absl::Status status = Compiled(bytes).status();
  EXPECT_EQ(status.code(), absl::StatusCode::kInvalidArgument) << status;
  return std::string(status.message());
}

std::string Edited(absl::string_view from, absl::string_view to) {
  return Assemble(absl::StrReplaceAll(kSmallest, {{from, to}})).value();
}

std::string WithWord(size_t index, uint32_t word) {
  std::vector<uint32_t> words = FromBytes<uint32_t>(Assemble(kSmallest).value());
  words.at(index) = word;
  return ToBytes(words);
}

std::string NestedTo(int depth) {
  std::string opening, closing = "OpBranch %end0\n";
  for (int i = 0; i < depth; ++i) {
    absl::StrAppend(&opening, "OpSelectionMerge %end", depth - 1 - i, " None\n",
                    "OpBranchConditional %maybe %in", i, " %end", depth - 1 - i, "\n%in", i,
                    " = OpLabel\n");
    absl::StrAppend(&closing, "%end", i, " = OpLabel\n",
                    i + 1 < depth ? absl::StrCat("OpBranch %end", i + 1, "\n") : "OpReturn");
  }
  return Edited("OpReturn", opening + "OpMemoryBarrier %one %one\n" + closing);
}

TEST(Reader, SaysWhatElseTheFileIs) {
  EXPECT_THAT(ErrorOf(""), HasSubstr("empty"));
  EXPECT_THAT(ErrorOf("#version 450\nvoid main() {}\n"), HasSubstr("GLSL"));
  EXPECT_THAT(ErrorOf("\xEF\xBB\xBF// A kernel.\r\n#version 450\r\n"), HasSubstr("GLSL"));
  EXPECT_THAT(ErrorOf(kSmallest), HasSubstr("spirv-as"));
  EXPECT_THAT(ErrorOf(Disassemble(Assemble(kSmallest).value()).value()), HasSubstr("spirv-as"));
  EXPECT_THAT(ErrorOf("\x89PNG\r\n\x1A\n\xFF\xFF\xFF\xFF"), HasSubstr("SPIR-V"));
}

TEST(Reader, RefusesEveryTruncation) {
  const std::string module = LoadTestFile("tests/files/calls/arguments.comp").value().module;
  for (size_t size = 4; size < module.size(); size += size < 64 ? 1 : 4) {
    ASSERT_THAT(ErrorOf(module.substr(0, size)), HasSubstr("truncated")) << size << " bytes";
  }
}

TEST(Reader, KeepsEachVersion) {
  for (uint32_t minor = 0; minor <= 6; ++minor) {
    const Flags target = {"--target-env", absl::StrCat("spv1.", minor)};
    const std::string output = Compiled(Assemble(kSmallest, target).value()).value();
    EXPECT_EQ(FromBytes<uint32_t>(output).at(1), 0x10000 | minor << 8);
    EXPECT_EQ(Validate(output, target), absl::OkStatus());
  }
}

TEST(Reader, ChecksTheHeader) {
  EXPECT_THAT(ErrorOf(WithWord(1, 0x20000)), HasSubstr("version 2.0"));
  EXPECT_THAT(ErrorOf(WithWord(3, 3)), HasSubstr("bound"));
  EXPECT_THAT(ErrorOf(WithWord(3, 0xFFFFFFFF)), HasSubstr("limit"));
  EXPECT_EQ(Validate(Compiled(WithWord(3, 4'194'303)).value()), absl::OkStatus());
  EXPECT_THAT(ErrorOf(WithWord(5, 17)), HasSubstr("no words"));
}

TEST(Reader, NamesTheRuleThatAModuleBreaks) {
  const char* const cases[][3] = {
      {"OpMemoryModel Logical GLSL450", "", "OpMemoryModel"},
      {"OpEntryPoint GLCompute %main \"main\"", "", "entry point"},
      {"GLCompute %main", "GLCompute %one", "entry point"},
      {"OpReturn", "%sum = OpIAdd %uint %one %nowhere\nOpReturn", "not defined"},
      {"OpReturn", "!0x00030053 %uint %copy\nOpReturn", "too few operands"},
      {"OpReturn", "!0x00030001 %uint %one\nOpReturn", "second time"},
      {"OpReturn", "!0x000400FB %one %entry !1", "case without a label"},
      {"%entry = OpLabel", "!0x000300F8 %entry !1", "too many operands"},
      {"OpReturn", "OpReturn\nOpReturn", "out of place"},
      {"OpReturn", "", "out of place"},
      {"OpReturn", "OpBranch %one", "block"},
      {"OpReturn", "OpBranch %entry", "block"},
      {"OpReturn", "OpBranch %spin\n%spin = OpLabel\nOpBranch %spin", "not structured"},
      // Into a construct whose header nothing reaches.
      {"OpReturn",
       "OpSelectionMerge %dead None\nOpSwitch %one %inner\n%dead = OpLabel\n"
       "OpSelectionMerge %end None\nOpSwitch %one %inner\n%inner = OpLabel\nOpBranch %end\n"
       "%end = OpLabel\nOpReturn",
       "not structured"},
      {"%bool = OpTypeBool", "%bool = OpTypeArray %bool %one", "declared before"},
  };
  for (const auto& [from, to, message] : cases) {
    SCOPED_TRACE(to);
    EXPECT_THAT(ErrorOf(Edited(from, to)), HasSubstr(message));
  }
}

// The declaration's header uses a function, and so is visited, though it has no block to end.
TEST(Reader, SurvivesAFunctionAsTheTypeOfADeclaration) {
  const std::string module =
      Edited("%main = OpFunction %void None %action\n%entry = OpLabel",
             "%declared = OpFunction %uint None %defined\nOpFunctionEnd\n"
             "%defined = OpFunction %uint None %action\n%body = OpLabel\n"
             "%first = OpFunctionCall %uint %declared\nOpReturnValue %one\nOpFunctionEnd\n"
             "%main = OpFunction %void None %action\n%entry = OpLabel\n"
             "%second = OpFunctionCall %uint %defined");
  EXPECT_TRUE(Compiled(module).ok());
}

TEST(Reader, NestsToTheLimitAndNoFurther) {
  EXPECT_EQ(Compiled(NestedTo(1023)).status(), absl::OkStatus());
  EXPECT_THAT(ErrorOf(NestedTo(1025)), HasSubstr("1023"));
}

// Each of these would overflow the stack of a pass that recursed, or outlast one that expanded.
TEST(Reader, TakesLongChainsOfTypesAndCalls) {
  constexpr int kLength = 50'000;
  std::string types = "%t0 = OpTypeStruct %uint %uint\n", functions;
  for (int i = 1; i <= kLength; ++i) {
    absl::StrAppend(&types, "%t", i, " = OpTypeStruct %t", i - 1, " %t", i - 1, "\n");
    absl::StrAppend(&functions, "%f", i, " = OpFunction %void None %action\n%b", i, " = OpLabel\n",
                    i > 1 ? absl::StrCat("%c", i, " = OpFunctionCall %void %f", i - 1)
                          : "OpMemoryBarrier %one %one",
                    "\nOpReturn\nOpFunctionEnd\n");
  }
  EXPECT_EQ(Compiled(Edited("%main = OpFunction %void None %action\n%entry = OpLabel",
                            functions + absl::StrCat("%main = OpFunction %void None %action\n"
                                                     "%entry = OpLabel\n"
                                                     "%call = OpFunctionCall %void %f",
                                                     kLength)))
                .status(),
            absl::OkStatus());
  for (const char* storage : {"Private", "Workgroup", "PushConstant"}) {
    const std::string variable = absl::StrCat("%ptr = OpTypePointer ", storage, " %t", kLength,
                                              "\n%v = OpVariable %ptr ", storage, "\n");
    const std::string module =
        Assemble(absl::StrReplaceAll(kSmallest, {{"%maybe =", types + variable + "%maybe ="},
                                                 {"OpReturn", "OpCopyMemory %v %v\nOpReturn"}}))
            .value();
    EXPECT_THAT(Compiled(module).status().code(),
                testing::AnyOf(absl::StatusCode::kOk, absl::StatusCode::kInvalidArgument));
  }
}

}  // namespace
}  // namespace foldry::test
