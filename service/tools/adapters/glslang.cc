// glslangValidator, or glslang, from KhronosGroup/glslang.

#include <array>
#include <set>

#include "absl/strings/str_cat.h"
#include "service/tools/adapter.h"

namespace foldry::tools {
namespace {

// -m and -t are left out: they print what differs from run to run.
constexpr auto kGlslangFlags = std::to_array<FlagRule>({
    {"-o --depfile", Form::kSeparate, Role::kOutput},
    {"-I", Form::kJoined, Role::kSearchFolder},
    {"-D -U -P -V -G -u", Form::kJoined},
    {"-S -e --target-env --client --vn --variable-name --D --define-macro --U --undef-macro --P "
     "--preamble-text --entry-point --sep --source-entrypoint --glsl-version --uniform-base",
     Form::kSeparate},
    {"-C -E -H -O -Os -Od -R -c -d -fhlsl_functionality1 -g -g0 -gV -gVS -h -i -l -q -r -s -v -w "
     "-x "
     "-dumpversion -dumpfullversion --help --version --stdin --quiet --absolute-path --amb --aml "
     "--auto-map-binding --auto-map-bindings --auto-map-locations --auto-sampled-textures "
     "--bindings-per-resource-type --discard-is-terminate --enhanced-msgs --error-column --fua "
     "--flatten-uniform-array --flatten-uniform-arrays --hlsl-dx-position-w --hlsl-dx9-compatible "
     "--hlsl-enable-16bit-types --hlsl-iomap --hlsl-iomapper --hlsl-iomapping --hlsl-offsets --iy "
     "--invert-y --ku --keep-uncalled --lto --nan-clamp --no-link --nsf --no-storage-format "
     "--reflect-all-block-variables --reflect-all-io-variables --reflect-basic-array-suffix "
     "--reflect-intermediate-io --reflect-separate-buffers --reflect-strict-array-suffix "
     "--reflect-unwrap-io-blocks --relax-set-binding-limits --relaxed-errors --spirv-dis "
     "--spirv-val --suppress-warnings --validate-io"},
    {"--rsb --resource-set-binding --resource-set-bindings --sacb --set-atomic-counter-block --sbs "
     "--set-block-storage --sdub --set-default-uniform-block --sib --shift-image-binding "
     "--shift-image-bindings --ssb --shift-sampler-binding --shift-sampler-bindings --sbb "
     "--shift-ssbo-binding --shift-ssbo-bindings --stb --shift-texture-binding "
     "--shift-texture-bindings --suavb --shift-uav-binding --shift-uav-bindings --sub --scb "
     "--shift-ubo-binding --shift-ubo-bindings --shift-cbuffer-binding --shift-cbuffer-bindings "
     "--scsb --shift-combined-sampler-binding --shift-combined-sampler-bindings --sab "
     "--shift-as-binding --shift-as-bindings",
     Form::kWords},
});

CommandLine ParseGlslang(absl::Span<const std::string> words) {
  CommandLine line = SplitWords(words, kGlslangFlags);
  line.reads_standard_input = line.Has("--stdin");
  line.uses_working_folder = line.Has("--absolute-path");
  line.embeds_paths = line.Has("-g") || line.Has("-E");
  line.embeds_command = line.Has("-gV") || line.Has("-gVS");

  const std::optional<std::string> output = line.Last("-o");
  if (output) {
    line.outputs = {*output};
  } else {
    for (const char* stage : {"vert", "tesc", "tese", "geom", "frag", "comp", "rgen", "rint",
                              "rahit", "rchit", "rmiss", "rcall", "mesh", "task"}) {
      line.outputs.push_back(absl::StrCat(stage, ".spv"));
    }
  }
  if (const std::optional<std::string> file = line.Last("--depfile")) {
    line.outputs.push_back(*file);
    if (output && line.All(Role::kInput).size() == 1) {
      line.dependency_file = *file;
      line.dependency_target = *output;
    }
  }
  return line;
}

std::string GlslangDependencies(absl::string_view target, absl::Span<const std::string> reads) {
  const std::set<std::string> included(reads.begin() + 1, reads.end());
  std::vector<std::string> files = {reads.front()};
  files.insert(files.end(), included.begin(), included.end());
  return MakeRule(target, files);
}

}  // namespace

extern const Adapter kGlslangAdapter = {.parse = ParseGlslang,
                                        .included_names = IncludeDirectiveNames,
                                        .dependency_text = GlslangDependencies};

}  // namespace foldry::tools
