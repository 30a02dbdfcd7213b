// glslc, from google/shaderc.

#include <algorithm>
#include <array>
#include <cstring>
#include <unordered_set>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "service/base/paths.h"
#include "service/tools/adapter.h"

namespace foldry::tools {
namespace {

constexpr auto kGlslcFlags = std::to_array<FlagRule>({
    {"-D -fshader-stage= --target-env= --target-spv= -std= -mfmt= -fentry-point= -flimit= "
     "-fmax-id-bound=",
     Form::kJoined},
    {"-o -MF -MT", Form::kEither, Role::kOutput},
    {"-I", Form::kEither, Role::kSearchFolder},
    {"-O -Os -O0 -MD -M -MM -c -S -E -g -w -Werror - -h --help --version --show-limits "
     "-fauto-bind-uniforms -fauto-combined-image-sampler -fauto-map-locations -fhlsl-iomap "
     "-fhlsl-offsets -fhlsl_functionality1 -fhlsl-functionality1 -fhlsl-16bit-types -finvert-y "
     "-fnan-clamp -fpreserve-bindings"},
    {"-x", Form::kEither},
    {"-flimit-file", Form::kEither, Role::kDataFile},
    {"-fimage-binding-base -ftexture-binding-base -fsampler-binding-base -fubo-binding-base "
     "-fcbuffer-binding-base -fssbo-binding-base -fuav-binding-base -fresource-set-binding",
     Form::kWords},
});

// An output's default name keeps the first six of these extensions, and replaces any other.
constexpr auto kStages = std::to_array<absl::string_view>(
    {".vert", ".frag", ".tesc", ".tese", ".geom", ".comp", ".rgen", ".rahit", ".rchit", ".rmiss",
     ".rint", ".rcall", ".task", ".mesh"});

size_t StageIndex(absl::string_view extension) {
  return std::find(kStages.begin(), kStages.end(), extension) - kStages.begin();
}

std::string DefaultOutput(absl::string_view input, absl::string_view extension) {
  // It cuts at the last dot of the whole path, even if that is in a folder's name.
  if (StageIndex(ExtensionOf(input)) >= 6) input = input.substr(0, input.rfind('.'));
  return absl::StrCat(FileName(input), extension);
}

CommandLine ParseGlslc(absl::Span<const std::string> words) {
  CommandLine line = SplitWords(words, kGlslcFlags);
  line.reads_standard_input = line.Has("-");
  line.embeds_paths = line.Has("-g") || line.Has("-E") || line.Has("-M") || line.Has("-MM");

  std::vector<std::string> inputs = line.All(Role::kInput);
  if (line.reads_standard_input) inputs.emplace_back("-");
  const std::optional<std::string> output = line.Last("-o");
  line.outputs = {output.value_or("a.spv")};
  for (const std::string& input : inputs) {
    // With -E, even a command with -o names its dependency file after the input.
    const bool is_named = output && !line.Has("-E");
    const std::string target =
        is_named ? *output : DefaultOutput(input, line.Has("-S") ? ".spvasm" : ".spv");
    line.outputs.push_back(target);
    if (!line.Has("-MD")) continue;
    line.outputs.push_back(line.Last("-MF").value_or(target + ".d"));
    if (inputs.size() == 1 && !line.reads_standard_input) {
      line.dependency_file = line.outputs.back();
      line.dependency_target = line.Last("-MT").value_or(target);
    }
  }
  return line;
}

// glslc lists the includes in the order of its hash table, so this uses the same container.
std::string GlslcDependencies(absl::string_view target, absl::Span<const std::string> reads) {
  std::unordered_set<std::string> included;
  for (const std::string& path : reads.subspan(1)) included.insert(path);
  std::vector<std::string> files = {reads.front()};
  files.insert(files.end(), included.begin(), included.end());
  return MakeRule(target, files);
}

std::optional<Unoptimised> WithoutGlslcOptimiser(absl::Span<const std::string> words) {
  const CommandLine line = ParseGlslc(words);
  const std::string format = line.Last("-mfmt=").value_or("bin");
  if (line.Has("-S") || line.Has("-E") || line.Has("-M") || line.Has("-MM") ||
      (format != "bin" && format != "num" && format != "c")) {
    return std::nullopt;
  }
  absl::string_view level = "-O0";
  std::vector<std::string> kept(words.begin(), words.end());
  for (const Argument& argument : line.arguments) {
    if (absl::StartsWith(argument.flag, "-O")) {
      level = argument.flag;
      kept[argument.word] = "-O0";
    } else if (argument.flag == "-mfmt=") {
      kept[argument.word] = "-mfmt=bin";
    }
  }
  if (level == "-O0") return std::nullopt;
  return Unoptimised{kept, level == "-Os", line.Has("-fpreserve-bindings"), line.Has("-g")};
}

// The bytes, or words in hexadecimal with four on a line.
std::string AsGlslcWrites(absl::string_view module, const CommandLine& line) {
  const std::string format = line.Last("-mfmt=").value_or("bin");
  if (format == "bin") return std::string(module);
  std::string text = format == "c" ? "{" : "";
  for (size_t at = 0; at + 4 <= module.size(); at += 4) {
    uint32_t word = 0;
    std::memcpy(&word, module.data() + at, sizeof word);
    absl::StrAppendFormat(&text, "%s0x%08x", at == 0 ? "" : at % 16 == 0 ? ",\n" : ",", word);
  }
  return text + (format == "c" ? "}\n" : "\n");
}

std::vector<std::string> GlslcArguments(const SourceRequest& request) {
  absl::string_view name = request.input;
  const bool is_generic = absl::ConsumeSuffix(&name, ".glsl");
  const bool has_stage = StageIndex(ExtensionOf(name)) < kStages.size();
  if (!is_generic && !has_stage) return {};
  std::vector<std::string> words;
  // Of a name such as blur.comp.glsl, glslc looks only at the last part.
  if (is_generic && has_stage) {
    words.push_back(absl::StrCat("-fshader-stage=", ExtensionOf(name).substr(1)));
  }
  if (absl::string_view target = request.target_env; absl::StartsWith(target, "spv")) {
    words.push_back(absl::StrCat("--target-spv=", target));
  } else if (!target.empty()) {
    if (absl::ConsumeSuffix(&target, "spv1.4")) words.emplace_back("--target-spv=spv1.4");
    words.push_back(absl::StrCat("--target-env=", target));
  }
  for (const std::string& define : request.defines) words.push_back("-D" + define);
  for (const std::string& folder : request.search_folders) words.push_back("-I" + folder);
  words.insert(words.end(), {request.input, "-o", request.output});
  return words;
}

}  // namespace

extern const Adapter kGlslcAdapter = {.parse = ParseGlslc,
                                      .included_names = IncludeDirectiveNames,
                                      .dependency_text = GlslcDependencies,
                                      .writes_paths_verbatim = true,
                                      .without_optimiser = WithoutGlslcOptimiser,
                                      .formatted = AsGlslcWrites,
                                      .arguments_for = GlslcArguments};

}  // namespace foldry::tools
