#include "service/cli/planned_job.h"

#include <fcntl.h>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"
#include "service/base/files.h"
#include "service/base/paths.h"
#include "service/base/result.h"
#include "service/tools/platforms.h"

namespace foldry::cli {

bool HoldsModule(const std::string& path) {
  if (!FindRegularFile(path).ok()) return false;
  return StartsAsModule(
      ReadFrom(UniqueFd(open(path.c_str(), O_RDONLY | O_CLOEXEC)), 4).value_or(""));
}

const tools::ToolInfo* CompilerOf(const std::string& path) {
  if (absl::EndsWith(path, ".spv")) return nullptr;
  for (const tools::ToolInfo* tool : tools::AllTools()) {
    if (tool->adapter == nullptr || tool->adapter->arguments_for == nullptr) continue;
    if (!tool->adapter->arguments_for({.input = path}).empty() && !HoldsModule(path)) return tool;
  }
  return nullptr;
}

std::vector<std::string> CompilerArguments(const PlannedJob& job) {
  const v1::Options& options = job.job->options();
  // A compiler would take either for something else than a file.
  const bool needs_dot = absl::StartsWith(job.input, "-") || absl::StartsWith(job.input, "@");
  tools::SourceRequest request{.input = (needs_dot ? "./" : "") + job.input,
                               .output = std::string(tools::kOutputName),
                               .search_folders = job.search_folders,
                               .target_env = options.target_env(),
                               .entry = options.entry()};
  for (const auto& [name, value] : job.defines) {
    request.defines.push_back(value.empty() ? name : absl::StrCat(name, "=", value));
  }
  return job.compiler->adapter->arguments_for(request);
}

bool IsNamedAsGraph(absl::string_view path) {
  return ExtensionOf(path) == ".kg" || ExtensionOf(path) == ".kgb";
}

bool IsKernelFile(const std::string& path) {
  const absl::string_view extension = ExtensionOf(path);
  if (extension == ".spv" || IsNamedAsGraph(path)) return true;
  if (CompilerOf(path) == nullptr) return false;
  // These two extensions serve for includes as well, so a shader must name its stage.
  const auto mentions = [&](absl::string_view text) {
    return FindRegularFile(path).ok() && absl::StrContains(ReadFile(path).value_or(""), text);
  };
  if (extension == ".slang") return mentions("[shader(");
  return extension != ".glsl" || CompilerOf(std::string(absl::StripSuffix(path, ".glsl"))) ||
         mentions("shader_stage");
}

std::string OutputName(const PlannedJob& job, absl::string_view input_name) {
  if (job.compiler != nullptr) return absl::StrCat(input_name, ".spv");
  absl::string_view extension = ExtensionOf(input_name);
  const absl::string_view stem = absl::StripSuffix(input_name, extension);
  const v1::Emit emit = job.job->options().emit();
  if (emit == v1::EMIT_C) {
    extension = ".c";
  } else if (emit == v1::EMIT_SHARED_LIBRARY) {
    extension = ".so";
  } else if (emit == v1::EMIT_GRAPH) {
    extension = ".kgb";
  } else if (emit == v1::EMIT_GRAPH_TEXT) {
    extension = ".kg";
  } else if (IsNamedAsGraph(input_name)) {
    extension = ".spv";
  }
  return absl::StrCat(stem, extension);
}

bool IsOutputOfNeighbour(const std::string& path,
                         const absl::flat_hash_set<std::string>& neighbours) {
  absl::string_view rest = path;
  if (!absl::ConsumeSuffix(&rest, ".spv")) return false;
  const auto is_input = [&](const std::string& stem) {
    return neighbours.contains(stem + ".kg") || neighbours.contains(stem + ".kgb") ||
           (neighbours.contains(stem) && CompilerOf(stem) != nullptr);
  };
  if (is_input(std::string(rest))) return true;
  // A variant adds .NAME-VALUE, in which both may have dots.
  const size_t dash = rest.rfind('-');
  if (dash == rest.npos) return false;
  for (size_t dot = rest.find('.', FolderPart(rest).size()); dot < dash;
       dot = rest.find('.', dot + 1)) {
    if (is_input(path.substr(0, dot))) return true;
  }
  return false;
}

std::string SourceInPack(const PlannedJob& job) {
  return absl::StrCat(FolderPart(job.output), FileName(job.input));
}

absl::Status EmitByExtension(PlannedJob& job, bool input_is_module) {
  const absl::string_view extension = ExtensionOf(job.output);
  const v1::Emit given = job.job->options().emit();
  v1::Emit emit = given;
  if (given == v1::EMIT_UNSPECIFIED && extension == ".c" && !input_is_module) emit = v1::EMIT_C;
  if (given == v1::EMIT_UNSPECIFIED && extension == ".so" && !input_is_module) {
    emit = v1::EMIT_SHARED_LIBRARY;
  }
  if (given == v1::EMIT_UNSPECIFIED && extension == ".kgb") emit = v1::EMIT_GRAPH;
  if ((given == v1::EMIT_UNSPECIFIED || given == v1::EMIT_GRAPH) && extension == ".kg") {
    emit = v1::EMIT_GRAPH_TEXT;
  }
  if (emit == given) return absl::OkStatus();
  if (input_is_module) {
    return Invalid("only a kernel graph can become a ", extension, " file; name a .spv output");
  }
  v1::Job changed = *job.job;
  changed.mutable_options()->set_emit(emit);
  job.job = std::make_shared<const v1::Job>(std::move(changed));
  return absl::OkStatus();
}

absl::Status StatePlatform(PlannedJob& job) {
  const v1::Options& given = job.job->options();
  const bool is_library = given.emit() == v1::EMIT_SHARED_LIBRARY;
  if (!is_library && given.target().empty() && given.cpu_level().empty()) return absl::OkStatus();
  v1::Job changed = *job.job;
  v1::Options& options = *changed.mutable_options();
  if (is_library) {
    const tools::Platform* own = tools::OwnPlatform();
    if (own != nullptr && options.target().empty()) options.set_target(std::string(own->target));
    if (own != nullptr && options.target() == own->target && options.cpu_level() == "native") {
      options.set_cpu_level(std::string(own->cpu_level));
    }
    FOLDRY_RETURN_IF_ERROR(tools::FindPlatform(options.target(), options.cpu_level()).status());
  } else {
    options.clear_target();
    options.clear_cpu_level();
  }
  job.job = std::make_shared<const v1::Job>(std::move(changed));
  return absl::OkStatus();
}

}  // namespace foldry::cli
