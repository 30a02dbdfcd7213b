// Runs each file under tests/files as one test. With FOLDRY_SEEDS set to a folder, it instead
// writes each file's module there, for the fuzzer.
#include <algorithm>
#include <bit>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <optional>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "core/base/status.h"
#include "core/compile.h"
#include "gtest/gtest.h"
#include "tests/spirv/listing.h"
#include "tests/spirv/options.h"
#include "tests/spirv/test_file.h"
#include "tests/support/vulkan.h"

namespace foldry::test {
namespace {

using SourceOr = absl::StatusOr<std::unique_ptr<Source>>;

std::string SwapByteOrder(const std::string& module) {
  std::vector<uint32_t> words = FromBytes<uint32_t>(module);
  for (uint32_t& word : words) word = __builtin_bswap32(word);
  return ToBytes(words);
}

// Numbers such as "3,-1,0x10,1.5", 4 bytes each; an "L" at the end makes 8, "S" 2 and "B" 1.
std::string PackNumbers(absl::string_view list) {
  std::string bytes;
  for (const std::string& number : Lines(absl::StrSplit(list, ','))) {
    const size_t size = number.back() == 'L'   ? 8
                        : number.back() == 'S' ? 2
                        : number.back() == 'B' ? 1
                                               : 4;
    uint64_t bits = std::stoull(number, nullptr, 0);
    if (absl::StrContains(number, ".")) {
      bits = size == 8 ? std::bit_cast<uint64_t>(std::stod(number))
                       : std::bit_cast<uint32_t>(std::stof(number));
    }
    bytes.append(reinterpret_cast<const char*>(&bits), size);
  }
  return bytes;
}

// One case, and the result that its expectations are held against.
class CaseRun {
 public:
  CaseRun(const std::string& path, const TestFile& file, const Case& test_case)
      : path_(path), file_(file), case_(test_case) {}

  void Check(const SourceOr& source) {
    const testing::ScopedTrace trace(path_.c_str(), case_.action.line, case_.action.text);
    const absl::StatusOr<v1::Options> options = ParseOptions(case_.action.Words());
    ASSERT_TRUE(options.ok()) << options.status();
    const absl::StatusOr<Output> output = Act(source, *options);
    if (!case_.expectations.empty() && case_.expectations[0].name == "ERROR") {
      CheckError(output.status());
      return;
    }
    ASSERT_TRUE(output.ok()) << output.status();
    output_ = *output;
    ASSERT_TRUE(signature_.ParseFromString(output_.signature));
    signature_lines_ = SignatureLines(signature_);
    if (case_.action.name == "COMPILE") CheckEveryResult(*options);

    for (const Directive& expectation : case_.expectations) {
      if (const std::string fault = Fault(expectation); !fault.empty()) Fail(expectation, fault);
    }
    if (failed_) {
      ADD_FAILURE() << "The result:\n"
                    << absl::StrJoin(code_, "\n") << absl::StrJoin(signature_lines_, "\n");
    }
  }

 private:
  absl::StatusOr<Output> Act(const SourceOr& source, const v1::Options& options) const {
    FOLDRY_RETURN_IF_ERROR(source.status());
    if (case_.action.name == "COMPILE") return (*source)->Compile(options, IgnorePass);
    FOLDRY_ASSIGN_OR_RETURN(std::string signature,
                            Inspect(SwapDisguises(file_.module, file_.disguises), IgnorePass));
    return Output{.signature = std::move(signature)};
  }

  void Fail(const Directive& directive, const std::string& fault) {
    ADD_FAILURE_AT(path_.c_str(), directive.line)
        << directive.name << ": " << directive.text << "\n  " << fault;
    failed_ = true;
  }

  void CheckError(const absl::Status& status) {
    ASSERT_EQ(status.code(), absl::StatusCode::kInvalidArgument) << status;
    const std::string message(status.message());
    for (const Directive& expectation : case_.expectations) {
      if (expectation.name != "ERROR" || !MatchesLine("*" + expectation.text + "*", message)) {
        Fail(expectation, "the error is: " + message);
      }
    }
  }

  // What holds for all output, whatever the file expects.
  void CheckEveryResult(const v1::Options& options) {
    module_ = SwapDisguises(output_.artifact, file_.disguises);
    code_ = absl::StrSplit(Disassemble(module_).value_or("(not disassembled)"), '\n');
    if (const absl::Status valid = Validate(module_, file_.validator_flags); !valid.ok()) {
      Fail(case_.action, std::string(valid.message()));
    }
    if (options.keep_spec().empty() && Count("SpecId") > 0) Fail(case_.action, "a SpecId is left");

    const std::string input = SwapDisguises(file_.module, file_.disguises);
    const absl::StatusOr<Output> fresh =
        Act(Source::Read(SwapByteOrder(input), IgnorePass), options);
    if (!fresh.ok() || fresh->artifact != output_.artifact ||
        fresh->signature != output_.signature) {
      Fail(case_.action, "a fresh reading, in the other byte order, gives another result");
    }

    const absl::StatusOr<std::string> reread = Inspect(output_.artifact, IgnorePass);
    ASSERT_TRUE(reread.ok()) << reread.status();
    v1::Signature inspected;
    ASSERT_TRUE(inspected.ParseFromString(*reread));
    // Without names in the artifact, only the result's own signature can still give them.
    if (!options.strip_debug()) {
      EXPECT_EQ(absl::StrJoin(SignatureLines(inspected), "\n"),
                absl::StrJoin(signature_lines_, "\n"))
          << "the result's signature is not that of its artifact";
    }
  }

  // Returns what is wrong, or nothing.
  std::string Fault(const Directive& expectation) {
    const std::string& name = expectation.name;
    const std::string& text = expectation.text;
    if (name == "SIG" || name == "NO-SIG") return SignatureFault(name == "SIG", text);
    if (case_.action.name != "COMPILE") return "INSPECT gives only a signature";
    if (name == "HAS") return Count(text) > 0 ? "" : "no line matches";
    if (name == "NOT") return AbsenceFault(text);
    if (name == "COUNT") {
      const size_t count = Count(text.substr(text.find(' ') + 1));
      return count == std::stoul(text) ? "" : absl::StrCat("there are ", count);
    }
    if (name == "STORES") return StoresFault(expectation);
    if (name == "NOTE") return NoteFault(text);
    if (name == "RUN") return RunFault(expectation.Words());
    return "there is no such directive";
  }

  size_t Count(absl::string_view words) const {
    const std::string pattern = absl::StrCat("* ", words, " *");
    return std::count_if(code_.begin(), code_.end(), [&](const std::string& line) {
      return MatchesLine(pattern, " " + line + " ");
    });
  }

  std::string AbsenceFault(const std::string& alternatives) const {
    for (absl::string_view words : absl::StrSplit(alternatives, " | ")) {
      if (Count(words) > 0) return absl::StrCat(words, " is left");
    }
    return "";
  }

  std::string SignatureFault(bool wanted, const std::string& pattern) {
    const auto found = std::find_if(signature_lines_.begin() + (wanted ? signature_cursor_ : 0),
                                    signature_lines_.end(),
                                    [&](const auto& line) { return MatchesLine(pattern, line); });
    if (found == signature_lines_.end()) return wanted ? "no later line matches" : "";
    signature_cursor_ = found + 1 - signature_lines_.begin();
    return wanted ? "" : "found " + *found;
  }

  std::string StoresFault(const Directive& expectation) {
    std::vector<Directive> wanted = file_.marks;
    if (expectation.text != "as marked") {
      wanted.clear();
      for (const auto& word : expectation.Words()) wanted.push_back({expectation.line, "=>", word});
    }
    const Lines stored = StoredValues(code_);
    if (stored.size() != wanted.size()) return "the stores are: " + absl::StrJoin(stored, " ");
    for (size_t i = 0; i < stored.size(); ++i) {
      if (!MatchesLine(wanted[i].text, stored[i])) {
        Fail(wanted[i], absl::StrCat("store ", i, " writes ", stored[i]));
      }
    }
    return "";
  }

  std::string NoteFault(const std::string& text) const {
    std::string notes;
    for (const v1::Diagnostic& note : output_.diagnostics) notes += note.message() + "\n";
    const bool holds = text == "none" ? notes.empty() : MatchesLine("*" + text + "*", notes);
    return holds ? "" : "the notes are: " + notes;
  }

  // Runs the input, specialised by the driver, and the output, and compares their buffers.
  std::string RunFault(const Lines& settings) const {
    constexpr size_t kBufferSize = 4096;
    std::vector<std::string> buffers = {std::string(kBufferSize, '\xCD'),
                                        PackNumbers("7,3,-5,1.5,11,12,13,14,15,16,17,18"), ""};
    Dispatch before{.module = file_.module, .bindings = {{0, 0, 0}, {0, 1, 1}, {0, 2, 2, true}}};
    for (const std::string& setting : settings) {
      const std::pair<std::string, std::string> pair = absl::StrSplit(setting, '=');
      const auto& [key, value] = pair;
      if (key == "in") {
        buffers[1] = PackNumbers(value);
      } else if (key == "uniform") {
        buffers[2] = PackNumbers(value);
      } else if (key == "push") {
        before.push_constants = PackNumbers(value);
      } else if (key == "groups") {
        before.groups[0] = std::stoul(value);
      } else if (key == "entry") {
        before.entry = value;
      } else {
        before.spec[std::stoul(key)] = PackNumbers(value);
      }
    }
    for (std::string& buffer : buffers) buffer.resize(kBufferSize);
    Dispatch after = before;
    after.module = module_;

    const auto expected = RunOnVulkan(buffers, {before});
    if (!expected.ok()) return "the input: " + expected.status().ToString();
    if (*expected == buffers) return "the input writes nothing, so the run shows nothing";
    const auto actual = RunOnVulkan(buffers, {after});
    if (!actual.ok()) return "the output: " + actual.status().ToString();
    const auto want = FromBytes<uint32_t>(absl::StrJoin(*expected, ""));
    const auto got = FromBytes<uint32_t>(absl::StrJoin(*actual, ""));
    const auto differs = std::mismatch(want.begin(), want.end(), got.begin());
    if (differs.first == want.end()) return "";
    return absl::StrCat("word ", differs.first - want.begin(), " was ", *differs.first, " and is ",
                        *differs.second);
  }

  const std::string& path_;
  const TestFile& file_;
  const Case& case_;
  Output output_;
  std::string module_;  // the artifact, out of its disguises
  Lines code_;
  v1::Signature signature_;
  Lines signature_lines_;
  ptrdiff_t signature_cursor_ = 0;
  bool failed_ = false;
};

// The optimiser must do right by every module that the folder does. Of a case's expectations, only
// its runs still apply.
std::optional<Case> WithOptimiser(const Case& plain) {
  const auto is = [](absl::string_view name) {
    return [name](const Directive& directive) { return directive.name == name; };
  };
  if (plain.action.name != "COMPILE" || absl::StartsWith(plain.action.text, "-O") ||
      std::any_of(plain.expectations.begin(), plain.expectations.end(), is("ERROR"))) {
    return std::nullopt;
  }
  Case optimised = plain;
  optimised.action.text = "-O " + plain.action.text;
  std::erase_if(optimised.expectations, std::not_fn(is("RUN")));
  return optimised;
}

// "control/switch.comp" and the like, in order. The files at the top are for inclusion.
Lines TestFileNames() {
  Lines names;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(kTestFiles)) {
    const std::filesystem::path name = entry.path().lexically_relative(kTestFiles);
    if (entry.is_regular_file() && name.has_parent_path()) names.push_back(name);
  }
  std::sort(names.begin(), names.end());
  return names;
}

std::string TestName(const testing::TestParamInfo<std::string>& info) {
  return absl::StrReplaceAll(info.param, {{"/", "_"}, {".", "_"}});
}

class File : public testing::TestWithParam<std::string> {};

TEST_P(File, Holds) {
  const std::string path = absl::StrCat(kTestFiles, "/", GetParam());
  const absl::StatusOr<TestFile> file = LoadTestFile(path);
  if (absl::StrContains(file.status().message(), "extension not supported") &&
      std::getenv("CI") == nullptr) {
    GTEST_SKIP() << "this glslc is too old; with micromamba on PATH, ./dev installs a newer one";
  }
  ASSERT_TRUE(file.ok()) << path << ": " << file.status().message();
  const std::string input = SwapDisguises(file->module, file->disguises);
  if (const char* seeds = std::getenv("FOLDRY_SEEDS")) {
    std::ofstream(absl::StrCat(seeds, "/", TestName({GetParam(), 0}), ".spv")) << input;
    GTEST_SKIP();
  }
  ASSERT_EQ(input == file->module, file->disguises.empty()) << "the disguise changes nothing";
  const absl::Status valid = Validate(file->module, file->validator_flags);
  ASSERT_TRUE(valid.ok()) << path << ": " << valid.message();

  // The cases share one reading, as a module's variants do in a worker.
  const SourceOr source = Source::Read(input, IgnorePass);
  for (const Case& test_case : file->cases) {
    CaseRun(path, *file, test_case).Check(source);
    if (const std::optional<Case> optimised = WithOptimiser(test_case)) {
      CaseRun(path, *file, *optimised).Check(source);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Files, File, testing::ValuesIn(TestFileNames()), TestName);

}  // namespace
}  // namespace foldry::test
