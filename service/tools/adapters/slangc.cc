// slangc, from shader-slang/slang.

#include <algorithm>
#include <array>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "service/base/paths.h"
#include "service/tools/adapter.h"

namespace foldry::tools {
namespace {

// Flags that report times, dump files or name other compilers are left out.
constexpr auto kSlangcFlags = std::to_array<FlagRule>({
    {"-o -depfile -reflection-json", Form::kSeparate, Role::kOutput},
    {"-target -entry -stage -profile -capability -lang -std -module-name -specialize -conformance "
     "-warnings-disable -warnings-as-errors -fp-mode -floating-point-mode -line-directive-mode "
     "-denorm-mode-fp16 -denorm-mode-fp32 -denorm-mode-fp64 -bindless-space-index "
     "-spirv-resource-heap-stride -spirv-sampler-heap-stride -source-embed-style "
     "-source-embed-name -source-embed-language -diagnostic-color",
     Form::kSeparate},
    {"-v -version -h -help -E -matrix-layout-column-major -matrix-layout-row-major -obfuscate "
     "-allow-glsl -default-image-format-unknown -disable-dynamic-dispatch "
     "-disable-non-essential-validations -disable-short-circuit -disable-specialization "
     "-emit-spirv-directly -emit-spirv-via-glsl -enable-effect-annotations "
     "-enable-machine-readable-diagnostics -force-glsl-scalar-layout -fspv-reflect -fvk-invert-y "
     "-fvk-use-c-layout -fvk-use-dx-layout -fvk-use-dx-position-w -fvk-use-entrypoint-name "
     "-fvk-use-gl-layout -fvk-use-scalar-layout -ignore-capabilities -minimum-slang-optimization "
     "-msvc-style-bitfield-packing -no-codegen -no-hlsl-binding -no-mangle "
     "-parameter-blocks-use-register-spaces -preserve-params -restrictive-capability-check "
     "-skip-spirv-validation -spirv-unified-descriptor-heap-stride -unscoped-enum "
     "-validate-uniformity -zero-initialize"},
    {"-fvk-b-shift -fvk-s-shift -fvk-t-shift -fvk-u-shift -fvk-bind-globals", Form::kWords},
    {"-I", Form::kEither, Role::kSearchFolder},
    {"-D", Form::kEither},
    {"-O -g -W", Form::kJoined},
});

// slangc makes these by itself. The others need another compiler, or files of its installation.
bool IsOwnTarget(absl::string_view target) {
  constexpr auto kTargets = std::to_array<absl::string_view>(
      {"spirv", "spirv-asm", "spirv-assembly", "glsl", "hlsl", "wgsl", "metal", ".spv", ".spv-asm",
       ".glsl", ".vert", ".frag", ".geom", ".tesc", ".tese", ".comp", ".hlsl", ".wgsl", ".metal"});
  return std::find(kTargets.begin(), kTargets.end(), target) != kTargets.end();
}

CommandLine ParseSlangc(absl::Span<const std::string> words) {
  CommandLine line = SplitWords(words, kSlangcFlags);
  for (const Argument& argument : line.arguments) {
    // Without -target, an output's extension says what to make.
    const bool is_other =
        argument.flag == "-target"
            ? !IsOwnTarget(argument.value)
            : argument.flag == "-o" && !IsOwnTarget(ExtensionOf(argument.value)) &&
                  (!line.Has("-target") || absl::StrContains(argument.value, ".slang-"));
    if (is_other && line.unknown.empty()) line.unknown = "a target that is no shader";
    line.embeds_tool_path |= argument.flag == "-g" && argument.value != "0";
  }
  line.embeds_paths = line.embeds_tool_path || line.Has("-E") || line.Has("-obfuscate");
  line.embeds_command = line.Has("-source-embed-style");
  line.uses_working_folder = true;
  line.outputs = line.All(Role::kOutput);
  if (line.Has("-depfile") && line.Has("-o")) {
    line.dependency_file = *line.Last("-depfile");
    line.dependency_target = *line.Last("-o");
  }
  return line;
}

// `import a.b_c;` may mean a/b_c.slang or a/b-c.slang, or either of them compiled.
void AddModuleNames(absl::string_view rest, std::vector<std::string>& names) {
  constexpr size_t kLongestName = 1024;
  rest = rest.substr(0, kLongestName);
  std::string name;
  if (absl::StartsWith(rest, "\"")) {
    name = std::string(rest.substr(1, rest.find_first_of("\"\r\n", 1) - 1));
    if (absl::EndsWith(name, ".slang")) name.resize(name.rfind('.'));
  } else {
    const size_t end = rest.find_first_not_of(
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_. \t\r\n");
    if (end == rest.npos || rest[end] != ';') return;
    name =
        absl::StrReplaceAll(absl::StripTrailingAsciiWhitespace(rest.substr(0, end)), {{".", "/"}});
  }
  if (name.empty()) return;
  for (const std::string& stem : {name, absl::StrReplaceAll(name, {{"_", "-"}})}) {
    names.push_back(stem + ".slang");
    names.push_back(stem + ".slang-module");
  }
}

std::vector<std::string> SlangNames(absl::string_view text) {
  std::vector<std::string> names = IncludeDirectiveNames(text);
  for (const char* word : {"import", "__include", "implementing"}) {
    for (const absl::string_view rest : TextsAfter(text, word)) AddModuleNames(rest, names);
  }
  return names;
}

std::string SlangcDependencies(absl::string_view target, absl::Span<const std::string> reads) {
  std::vector<std::string> files;
  for (const std::string& path : reads) {
    if (std::find(files.begin(), files.end(), path) == files.end()) files.push_back(path);
  }
  return MakeRule(target, files);
}

std::vector<std::string> SlangcArguments(const SourceRequest& request) {
  if (ExtensionOf(request.input) != ".slang") return {};
  std::vector<std::string> words = {request.input, "-target", "spirv", "-O0"};
  const std::map<std::string, std::string> newest_version = {
      {"opengl4.5", "spv1.0"},       {"vulkan1.0", "spv1.0"}, {"vulkan1.1", "spv1.3"},
      {"vulkan1.1spv1.4", "spv1.4"}, {"vulkan1.2", "spv1.5"}, {"vulkan1.3", "spv1.6"},
      {"vulkan1.4", "spv1.6"}};
  const auto known = newest_version.find(request.target_env);
  const std::string version = known == newest_version.end() ? request.target_env : known->second;
  if (absl::StartsWith(version, "spv")) {
    words.insert(words.end(),
                 {"-profile", absl::StrReplaceAll(version, {{"spv", "spirv_"}, {".", "_"}})});
  }
  if (!request.entry.empty()) {
    words.insert(words.end(), {"-entry", request.entry, "-fvk-use-entrypoint-name"});
  }
  for (const std::string& define : request.defines) words.push_back("-D" + define);
  for (const std::string& folder : request.search_folders) words.push_back("-I" + folder);
  words.insert(words.end(), {"-o", request.output});
  return words;
}

}  // namespace

extern const Adapter kSlangcAdapter = {.parse = ParseSlangc,
                                       .included_names = SlangNames,
                                       .dependency_text = SlangcDependencies,
                                       .resolves_links = true,
                                       .uses_colours = true,
                                       .unused_file = "slang-cpp-prelude.h",
                                       .arguments_for = SlangcArguments};

}  // namespace foldry::tools
