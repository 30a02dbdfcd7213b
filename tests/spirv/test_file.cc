#include "tests/spirv/test_file.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"
#include "tests/support/process.h"
#include "tests/support/vulkan.h"

namespace foldry::test {
namespace {

// A whole-line comment of the form "NAME: text", or a mark, which has the name "=>".
Directive ParseDirective(absl::string_view line, int number) {
  if (const size_t mark = line.find(" => "); mark != absl::string_view::npos) {
    return {number, "=>", std::string(line.substr(mark + 4))};
  }
  if (!absl::ConsumePrefix(&line, "// ") && !absl::ConsumePrefix(&line, "; ")) return {};
  const size_t colon = line.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ-");
  if (colon == absl::string_view::npos || line[colon] != ':') return {};
  return {number, std::string(line.substr(0, colon)),
          std::string(absl::StripAsciiWhitespace(line.substr(colon + 1)))};
}

// Puts lines in the order of a module's sections, so that a test can add to the prelude and write
// a decoration next to its target.
std::string SortSections(const std::string& assembly) {
  const auto section = [](absl::string_view line) {
    const std::array<std::vector<const char*>, 9> sections = {{
        {"OpCapability "},
        {"OpExtension "},
        {"OpExtInstImport "},
        {"OpMemoryModel "},
        {"OpEntryPoint "},
        {"OpExecutionMode"},
        {"OpString ", "OpSource"},
        {"OpName ", "OpMemberName "},
        {"OpDecorat", "OpMemberDecorate", "OpGroupDecorate", "OpGroupMemberDecorate"},
    }};
    for (size_t i = 0; i < sections.size(); ++i) {
      for (const char* opcode : sections[i]) {
        if (absl::StrContains(line, opcode)) return i;
      }
    }
    return sections.size();
  };
  std::vector<absl::string_view> lines = absl::StrSplit(assembly, '\n');
  std::stable_sort(lines.begin(), lines.end(),
                   [&](auto a, auto b) { return section(a) < section(b); });
  return absl::StrJoin(lines, "\n");
}

absl::StatusOr<std::string> AssembleTest(std::string text, const std::string& target) {
  // A test with a memory model of its own is a whole module.
  if (!absl::StrContains(text, "OpMemoryModel")) {
    FOLDRY_ASSIGN_OR_RETURN(const std::string prelude,
                            ReadFile(absl::StrCat(kTestFiles, "/prelude.inc")));
    text.insert(0, prelude);
  }
  return Assemble(SortSections(text), {"--target-env", target});
}

}  // namespace

std::vector<std::string> Directive::Words() const {
  return absl::StrSplit(text, ' ', absl::SkipEmpty());
}

absl::StatusOr<TestFile> LoadTestFile(const std::string& path) {
  FOLDRY_ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
  const std::string extension = path.substr(path.rfind('.') + 1);
  const bool is_assembly = extension == "spvasm";
  std::string target = is_assembly ? "vulkan1.1" : "vulkan1.2";
  Flags glslc_flags = {"-fshader-stage=" + extension, "-I", kTestFiles};

  TestFile file;
  int number = 0;
  for (absl::string_view line : absl::StrSplit(text, '\n')) {
    Directive directive = ParseDirective(line, ++number);
    if (directive.name.empty()) continue;
    if (directive.name == "TARGET") {
      target = directive.text;
    } else if (directive.name == "GLSLC") {
      for (const std::string& flag : directive.Words()) glslc_flags.push_back(flag);
    } else if (directive.name == "DISGUISE") {
      file.disguises.push_back(std::move(directive));
    } else if (directive.name == "=>") {
      file.marks.push_back(std::move(directive));
    } else if (directive.name == "COMPILE" || directive.name == "INSPECT") {
      file.cases.push_back({std::move(directive)});
    } else if (file.cases.empty()) {
      return Invalid("line ", number, ": ", directive.name, " comes before COMPILE or INSPECT");
    } else {
      file.cases.back().expectations.push_back(std::move(directive));
    }
  }
  if (file.cases.empty()) return Invalid("there is no COMPILE or INSPECT");

  file.validator_flags = {"--target-env", target, "--scalar-block-layout"};
  glslc_flags.push_back("--target-env=" + target);
  FOLDRY_ASSIGN_OR_RETURN(
      file.module, is_assembly ? AssembleTest(text, target) : CompileGlsl(text, glslc_flags));
  return file;
}

std::string SwapDisguises(std::string module, const std::vector<Directive>& disguises) {
  constexpr uint32_t kFuture = 0xF000;
  for (const Directive& disguise : disguises) {
    const std::vector<std::string> parts = disguise.Words();
    if (parts.at(0) == "name") {
      const std::string& known = parts.at(1);
      const std::string future = known.substr(0, known.size() - 3) + "999";
      module = absl::StrReplaceAll(module, {{known, future}, {future, known}});
      continue;
    }
    // Either "opcode N", or "opcode N word I value V".
    const uint32_t opcode = std::stoul(parts.at(1));
    const bool is_enumerant = parts.size() > 2;
    std::vector<uint32_t> words = FromBytes<uint32_t>(module);
    for (size_t at = 5; at < words.size(); at += std::max(words[at] >> 16, 1U)) {
      if ((words[at] & 0xFFFF & ~kFuture) != (opcode & ~kFuture)) continue;
      if (!is_enumerant) {
        words[at] ^= kFuture;
      } else if (const size_t index = std::stoul(parts.at(3)); index < words[at] >> 16) {
        uint32_t& word = words.at(at + index);
        if ((word | kFuture) == (std::stoul(parts.at(5)) | kFuture)) word ^= kFuture;
      }
    }
    module = ToBytes(words);
  }
  return module;
}

}  // namespace foldry::test
