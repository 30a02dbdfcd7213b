#include "service/worker/shaderc.h"

#include <dlfcn.h>
#include <shaderc/shaderc.h>

#include <algorithm>
#include <array>
#include <deque>
#include <functional>
#include <memory>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "service/base/paths.h"

namespace foldry::worker::shaderc {
namespace {

// The header gives the types. The functions are the operator's, and are never linked.
#define FOLDRY_SHADERC_FUNCTIONS(X)          \
  X(compiler_initialize)                     \
  X(compile_into_spv)                        \
  X(compile_options_add_macro_definition)    \
  X(compile_options_initialize)              \
  X(compile_options_release)                 \
  X(compile_options_set_auto_bind_uniforms)  \
  X(compile_options_set_auto_map_locations)  \
  X(compile_options_set_generate_debug_info) \
  X(compile_options_set_include_callbacks)   \
  X(compile_options_set_invert_y)            \
  X(compile_options_set_nan_clamp)           \
  X(compile_options_set_optimization_level)  \
  X(compile_options_set_source_language)     \
  X(compile_options_set_suppress_warnings)   \
  X(compile_options_set_target_env)          \
  X(compile_options_set_target_spirv)        \
  X(compile_options_set_warnings_as_errors)  \
  X(result_get_bytes)                        \
  X(result_get_compilation_status)           \
  X(result_get_error_message)                \
  X(result_get_length)                       \
  X(result_get_num_errors)                   \
  X(result_get_num_warnings)                 \
  X(result_release)

struct Library {
// NOLINTNEXTLINE(bugprone-macro-parentheses): `name` is being declared.
#define FOLDRY_DECLARE(name) decltype(&shaderc_##name) name = nullptr;
  FOLDRY_SHADERC_FUNCTIONS(FOLDRY_DECLARE)
#undef FOLDRY_DECLARE
  // While one exists, glslang keeps the tables of built-ins that take most of glslc's time.
  shaderc_compiler_t compiler = nullptr;
};

Library library;

struct Stage {
  absl::string_view extension;
  absl::string_view name;
  shaderc_shader_kind forced;
  // Gives way to a `#pragma shader_stage`.
  shaderc_shader_kind by_extension;
};

constexpr auto kShaderStages = std::to_array<Stage>({
    {"vert", "vertex", shaderc_vertex_shader, shaderc_glsl_default_vertex_shader},
    {"frag", "fragment", shaderc_fragment_shader, shaderc_glsl_default_fragment_shader},
    {"comp", "compute", shaderc_compute_shader, shaderc_glsl_default_compute_shader},
    {"geom", "geometry", shaderc_geometry_shader, shaderc_glsl_default_geometry_shader},
    {"tesc", "tesscontrol", shaderc_tess_control_shader, shaderc_glsl_default_tess_control_shader},
    {"tese", "tesseval", shaderc_tess_evaluation_shader,
     shaderc_glsl_default_tess_evaluation_shader},
    {"rgen", "rgen", shaderc_raygen_shader, shaderc_glsl_default_raygen_shader},
    {"rahit", "rahit", shaderc_anyhit_shader, shaderc_glsl_default_anyhit_shader},
    {"rchit", "rchit", shaderc_closesthit_shader, shaderc_glsl_default_closesthit_shader},
    {"rmiss", "rmiss", shaderc_miss_shader, shaderc_glsl_default_miss_shader},
    {"rint", "rint", shaderc_intersection_shader, shaderc_glsl_default_intersection_shader},
    {"rcall", "rcall", shaderc_callable_shader, shaderc_glsl_default_callable_shader},
    {"task", "task", shaderc_task_shader, shaderc_glsl_default_task_shader},
    {"mesh", "mesh", shaderc_mesh_shader, shaderc_glsl_default_mesh_shader},
});

// What a command line asks of the library.
struct Plan {
  std::string input;
  shaderc_shader_kind kind = shaderc_glsl_infer_from_source;
  // In the order of the flags, which matters to the library.
  std::vector<std::function<void(shaderc_compile_options_t)>> settings;
};

// The 2 of "vulkan1.2". A higher one than the header knows is for the library to refuse.
std::optional<uint32_t> MinorVersion(absl::string_view value, absl::string_view prefix, char most) {
  if (!absl::ConsumePrefix(&value, prefix) || value.size() != 1) return std::nullopt;
  return value[0] >= '0' && value[0] <= most ? std::optional<uint32_t>(value[0] - '0')
                                             : std::nullopt;
}

// Returns false for a flag that only the program knows, or that it would complain of.
bool AddSetting(const tools::Argument& argument, Plan& plan) {
  const absl::string_view flag = argument.flag;
  const std::string& value = argument.value;
  const auto set = [&](auto function, auto... values) {
    plan.settings.emplace_back(
        [=](shaderc_compile_options_t options) { (library.*function)(options, values...); });
    return true;
  };
  if (flag == "-D") {
    const std::pair<absl::string_view, absl::string_view> macro =
        absl::StrSplit(value, absl::MaxSplits('=', 1));
    return !macro.first.empty() && !absl::StartsWith(macro.first, "GL_") &&
           !absl::StrContains(macro.first, "__") &&
           set(&Library::compile_options_add_macro_definition, macro.first.data(),
               macro.first.size(), macro.second.empty() ? "" : macro.second.data(),
               macro.second.size());
  }
  if (flag == "--target-env=") {
    const std::optional<uint32_t> minor = MinorVersion(value, "vulkan1.", '4');
    return minor && set(&Library::compile_options_set_target_env, shaderc_target_env_vulkan,
                        shaderc_env_version_vulkan_1_0 | *minor << 12);
  }
  if (flag == "--target-spv=") {
    const std::optional<uint32_t> minor = MinorVersion(value, "spv1.", '6');
    return minor &&
           set(&Library::compile_options_set_target_spirv,
               static_cast<shaderc_spirv_version>(shaderc_spirv_version_1_0 | *minor << 8));
  }
  const auto level = &Library::compile_options_set_optimization_level;
  if (flag == "-O") return set(level, shaderc_optimization_level_performance);
  if (flag == "-Os") return set(level, shaderc_optimization_level_size);
  if (flag == "-O0") return set(level, shaderc_optimization_level_zero);
  if (flag == "-g") return set(&Library::compile_options_set_generate_debug_info);
  if (flag == "-w") return set(&Library::compile_options_set_suppress_warnings);
  if (flag == "-Werror") return set(&Library::compile_options_set_warnings_as_errors);
  if (flag == "-fauto-bind-uniforms")
    return set(&Library::compile_options_set_auto_bind_uniforms, true);
  if (flag == "-fauto-map-locations")
    return set(&Library::compile_options_set_auto_map_locations, true);
  if (flag == "-finvert-y") return set(&Library::compile_options_set_invert_y, true);
  if (flag == "-fnan-clamp") return set(&Library::compile_options_set_nan_clamp, true);
  if (flag == "-mfmt=") return value == "bin" || value == "num" || value == "c";
  if (flag == "-x") return value == "glsl";
  if (flag == "-o" || flag == "-MF") return value != "-";
  return flag == "-I" || flag == "-c" || flag == "-MD" || flag == "-MT";
}

// The settings refer to `line`.
std::optional<Plan> PlanFor(const tools::CommandLine& line) {
  const auto count = [&](absl::string_view flag) {
    return std::count_if(line.arguments.begin(), line.arguments.end(),
                         [&](const tools::Argument& argument) { return argument.flag == flag; });
  };
  if (!line.unknown.empty() || count("") != 1 || !line.Has("-o") || count("-MD") > 1 ||
      (!line.Has("-MD") && (line.Has("-MF") || line.Has("-MT")))) {
    return std::nullopt;
  }
  Plan plan;
  for (const tools::Argument& argument : line.arguments) {
    const bool is_input = argument.flag.empty();
    if (!is_input && argument.flag != "-fshader-stage=") {
      if (!AddSetting(argument, plan)) return std::nullopt;
      continue;
    }
    const absl::string_view word =
        is_input ? absl::StripPrefix(ExtensionOf(argument.value), ".") : argument.value;
    const auto* stage = std::find_if(
        kShaderStages.begin(), kShaderStages.end(),
        [&](const Stage& s) { return word == s.extension || (!is_input && word == s.name); });
    const bool is_known = stage != kShaderStages.end();
    if (!is_input) {
      // It counts only for the inputs that follow it.
      if (!is_known || !plan.input.empty()) return std::nullopt;
      plan.kind = stage->forced;
      continue;
    }
    if (word == "hlsl" || word == "spvasm") return std::nullopt;
    plan.input = argument.value;
    if (plan.kind == shaderc_glsl_infer_from_source && is_known) plan.kind = stage->by_extension;
  }
  return plan;
}

// Finds includes in the order that glslc does, and spells their paths as it does.
class Includer {
 public:
  Includer(sandbox::JobFiles& files, std::vector<std::string> folders)
      : files_(files), folders_(std::move(folders)) {}

  static shaderc_include_result* Resolve(void* self, const char* name, int type,
                                         const char* includer, size_t /*depth*/) {
    return static_cast<Includer*>(self)->Find(name, type, includer);
  }

 private:
  shaderc_include_result* Find(absl::string_view name, int type, absl::string_view includer) {
    std::vector<absl::string_view> folders(folders_.begin(), folders_.end());
    if (type == shaderc_include_type_relative) {
      const size_t slash = includer.find_last_of("/\\");
      folders.insert(folders.begin(), includer.substr(0, slash == includer.npos ? 0 : slash));
    }
    for (const absl::string_view folder : folders) {
      const bool needs_slash = !folder.empty() && folder.back() != '/';
      const std::string& path =
          paths_.emplace_back(absl::StrCat(folder, needs_slash ? "/" : "", name));
      if (const std::optional<absl::string_view> bytes = files_.Open(path)) {
        return &results_.emplace_back(
            shaderc_include_result{path.data(), path.size(), bytes->data(), bytes->size()});
      }
      files_.RecordMissing(path);
    }
    return &results_.emplace_back(shaderc_include_result{"", 0, "", 0});
  }

  sandbox::JobFiles& files_;
  const std::vector<std::string> folders_;
  std::deque<std::string> paths_;
  std::deque<shaderc_include_result> results_;
};

}  // namespace

bool CanCompile(const tools::CommandLine& line) { return PlanFor(line).has_value(); }

bool Load() {
  bool is_whole = true;
#define FOLDRY_FIND(name)                                                                         \
  library.name = reinterpret_cast<decltype(library.name)>(dlsym(RTLD_DEFAULT, "shaderc_" #name)); \
  is_whole &= library.name != nullptr;
  FOLDRY_SHADERC_FUNCTIONS(FOLDRY_FIND)
#undef FOLDRY_FIND
  if (is_whole) library.compiler = library.compiler_initialize();
  return library.compiler != nullptr;
}

std::optional<sandbox::ToolResult> Compile(const tools::Adapter& adapter,
                                           const sandbox::ToolJob& job) {
  const std::vector<std::string> words(job.task.arguments().begin(), job.task.arguments().end());
  const tools::CommandLine line = adapter.parse(words);
  const std::optional<Plan> plan = PlanFor(line);
  sandbox::ToolResult done;
  sandbox::JobFiles files(job, done.tool);
  const std::optional<absl::string_view> source = plan ? files.Open(plan->input) : std::nullopt;
  if (!source) return std::nullopt;

  const std::unique_ptr<shaderc_compile_options, decltype(library.compile_options_release)> options(
      library.compile_options_initialize(), library.compile_options_release);
  for (const auto& setting : plan->settings) setting(options.get());
  library.compile_options_set_source_language(options.get(), shaderc_source_language_glsl);
  Includer includer(files, line.All(tools::Role::kSearchFolder));
  library.compile_options_set_include_callbacks(
      options.get(), Includer::Resolve, [](void*, shaderc_include_result*) {}, &includer);
  const std::unique_ptr<shaderc_compilation_result, decltype(library.result_release)> result(
      library.compile_into_spv(library.compiler, source->data(), source->size(), plan->kind,
                               plan->input.c_str(), "main", options.get()),
      library.result_release);
  if (result == nullptr || !files.CheckRecord().ok() ||
      library.result_get_compilation_status(result.get()) != shaderc_compilation_status_success ||
      library.result_get_num_errors(result.get()) > 0) {
    return std::nullopt;
  }

  std::string& messages = *done.tool.mutable_standard_error();
  messages = library.result_get_error_message(result.get());
  if (const size_t count = library.result_get_num_warnings(result.get()); count > 0) {
    absl::StrAppend(&messages, count, count == 1 ? " warning" : " warnings", " generated.\n");
  }
  if (messages.size() > sandbox::kMostStreamBytes) return std::nullopt;
  if (!line.dependency_file.empty()) {
    done.AddOutput(line.dependency_file,
                   adapter.dependency_text(line.dependency_target, sandbox::ReadPaths(done.tool)));
  }
  const absl::string_view module(library.result_get_bytes(result.get()),
                                 library.result_get_length(result.get()));
  done.AddOutput(line.outputs.front(), adapter.formatted(module, line));
  return done;
}

Probe::Probe() {
  constexpr int kIncludes = 40;
  const auto add = [&](const std::string& path, const std::string& text) {
    task.add_files()->set_path(path);
    contents.push_back(text);
  };
  // An old version, since the tables of built-ins for a new one take far longer to make.
  std::string source = "#version 140\n#extension GL_NO_such : warn\n";
  for (int i = 0; i < kIncludes; i += 2) {
    absl::StrAppend(&source, "#include <", i, ".h>\n");
    add(absl::StrCat("found/", i, ".h"), absl::StrCat("#include \"deep/", i, ".h\"\n"));
    add(absl::StrCat("found/deep/", i, ".h"), absl::StrCat("float f", i, " = N;\n"));
  }
  add("probe.vert", source + "void main() { gl_Position = vec4(f0 + f2); }\n");
  task.set_tool(std::string(kTool));
  for (const char* word :
       {"-Iabsent", "-Ifound", "-DN=2", "-O", "-mfmt=c", "-MD", "probe.vert", "-o", "out"}) {
    task.add_arguments(word);
  }
}

}  // namespace foldry::worker::shaderc
