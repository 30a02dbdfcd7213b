#include "service/tools/table.h"

#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <filesystem>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace foldry::tools {

// Each is defined in its file in adapters/.
extern const Adapter kGlslcAdapter;
extern const Adapter kGlslangAdapter;
extern const Adapter kSlangcAdapter;

const ToolInfo kSpirvOpt = {"spirv-opt", "--spirv-opt", "FOLDRY_SPIRV_OPT",
                            "The real spirv-opt; by default from PATH"};
const ToolInfo kSpirvVal = {.name = "spirv-val",
                            .flag = "--spirv-val",
                            .variable = "FOLDRY_SPIRV_VAL",
                            .help = "The spirv-val for --validate",
                            .has_drop_in = false,
                            .beside = &kSpirvOpt};
const ToolInfo kCCompiler = {.name = "cc",
                             .flag = "--c-compiler",
                             .variable = "FOLDRY_C_COMPILER",
                             .help = "gcc or clang, for shared libraries; by default $CC or cc",
                             .has_drop_in = false};

namespace {

const ToolInfo kGlslc = {.name = "glslc",
                         .flag = "--glslc",
                         .variable = "FOLDRY_GLSLC",
                         .help = "The real glslc; by default from PATH",
                         .adapter = &kGlslcAdapter};
const ToolInfo kGlslang = {.name = "glslangValidator",
                           .flag = "--glslang",
                           .variable = "FOLDRY_GLSLANG",
                           .help = "The real glslangValidator; by default from PATH",
                           .adapter = &kGlslangAdapter};
const ToolInfo kSlangc = {.name = "slangc",
                          .flag = "--slangc",
                          .variable = "FOLDRY_SLANGC",
                          .help = "The real slangc; by default from PATH",
                          .adapter = &kSlangcAdapter,
                          .plugin_prefix = "libslang",
                          .variable_prefix = "SLANG_"};

constexpr std::array kTools = {&kGlslc, &kGlslang, &kSlangc, &kSpirvOpt, &kSpirvVal, &kCCompiler};

absl::string_view SecondName(const ToolInfo& tool) { return absl::StripPrefix(tool.flag, "--"); }

bool IsOtherProgram(const std::string& path) {
  struct stat status {};
  std::error_code error;
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
         access(path.c_str(), X_OK) == 0 &&
         !std::filesystem::equivalent(path, "/proc/self/exe", error) &&
         std::filesystem::canonical(path, error).filename() != "foldry";
}

}  // namespace

absl::Span<const ToolInfo* const> AllTools() { return kTools; }

const ToolInfo* FindTool(absl::string_view name) {
  for (const ToolInfo* tool : kTools) {
    if (name == tool->name || name == SecondName(*tool)) return tool;
  }
  return nullptr;
}

std::string FindProgram(const ToolInfo& tool, absl::string_view given,
                        const Environment& environment) {
  const std::string tried = absl::StrCat("\n", environment.Get(kTriedVariable), "\n");
  const auto was_tried = [&](const std::string& path) {
    return absl::StrContains(tried, absl::StrCat("\n", path, "\n"));
  };
  if (absl::StrContains(given, '/')) {
    std::string path = environment.Absolute(given);
    if (!was_tried(path)) return IsOtherProgram(path) ? path : "";
    given = "";
  }
  std::vector<absl::string_view> names = {given.empty() ? tool.name : given};
  if (given.empty() && SecondName(tool) != tool.name) names.push_back(SecondName(tool));
  for (const std::string& folder : environment.Folders("PATH")) {
    for (const absl::string_view name : names) {
      std::string path = absl::StrCat(folder, "/", name);
      if (!was_tried(path) && IsOtherProgram(path)) return path;
    }
  }
  return "";
}

std::string NoProgramText(const ToolInfo& tool, absl::string_view given) {
  return absl::StrContains(given, '/')
             ? absl::StrCat("there is no program, or only foldry itself, at ", given)
             : absl::StrCat("there is no program on PATH named ",
                            given.empty() ? tool.name : given);
}

}  // namespace foldry::tools
