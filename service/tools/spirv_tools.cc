#include "service/tools/spirv_tools.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "core/base/status.h"

namespace foldry::tools {
namespace {

// Well inside what exec accepts, so that too much is the job's error and not the server's.
constexpr size_t kMostArguments = 4096;
constexpr size_t kMostArgumentBytes = size_t{120} << 10;

absl::Status Refuse(absl::string_view argument, absl::string_view reason) {
  return Invalid("the spirv-opt argument '", absl::CHexEscape(argument.substr(0, 200)), "' ",
                 reason);
}

absl::Status VetFlag(absl::string_view flag) {
  if (absl::StrContains(flag, '\0')) return Refuse(flag, "holds a zero byte");
  if (absl::StartsWith(flag, "-Oconfig")) {
    return Refuse(flag, "names a file; give the flags that the file holds");
  }
  if (flag.size() < 2 || flag[0] != '-' || absl::StartsWith(flag, "-o")) {
    return Refuse(flag, "names an input or an output; give only flags, such as -O");
  }
  // No other flag of today's spirv-opt takes a path. The tool runs in a folder that holds no files
  // and can be given none, so a future flag would need a separator to reach one.
  if (absl::StrContains(flag, '/')) return Refuse(flag, "holds a path; give only flags");
  return absl::OkStatus();
}

// Joins each value that stands alone to its flag, so that the tool is given nothing but flags,
// whatever its version makes of them.
std::vector<std::string> Joined(absl::Span<const std::string> words) {
  std::vector<std::string> flags;
  for (size_t i = 0; i < words.size(); ++i) {
    flags.push_back(words[i]);
    if (TakesSeparateValue(words[i]) && i + 1 < words.size()) {
      absl::StrAppend(&flags.back(), "=", words[++i]);
    }
  }
  return flags;
}

absl::StatusOr<Invocation> Vetted(absl::Span<const std::string> arguments) {
  size_t bytes = 0;
  for (const std::string& argument : arguments) bytes += argument.size();
  if (arguments.size() > kMostArguments || bytes > kMostArgumentBytes) {
    return Invalid("spirv-opt's arguments pass the limit of ", kMostArguments, " arguments or ",
                   kMostArgumentBytes, " bytes");
  }
  Invocation invocation{.arguments = Joined(arguments)};
  for (std::string& flag : invocation.arguments) {
    if (!absl::StartsWith(flag, kInlineConfig)) {
      FOLDRY_RETURN_IF_ERROR(VetFlag(flag));
      continue;
    }
    if (invocation.extra_files.size() == kMostExtraFiles) {
      return Invalid("spirv-opt's arguments pass the limit of ", kMostExtraFiles,
                     " -Oconfig files");
    }
    const std::vector<std::string> words = absl::StrSplit(
        flag.substr(kInlineConfig.size()), absl::ByAnyChar(" \t\n\v\f\r"), absl::SkipEmpty());
    const std::vector<std::string> inner_flags = Joined(words);
    for (const std::string& inner : inner_flags) FOLDRY_RETURN_IF_ERROR(VetFlag(inner));
    flag = absl::StrCat("-Oconfig=", ExtraFileName(invocation.extra_files.size()));
    invocation.extra_files.push_back(absl::StrJoin(inner_flags, "\n"));
  }
  return invocation;
}

absl::StatusOr<ToolRun> RunSnapshot(const Snapshot& tool, Invocation invocation,
                                    absl::string_view module) {
  invocation.program = tool.files.at(0);
  invocation.input = module;
  invocation.variables = tool.variables;
  absl::StatusOr<ToolRun> run = RunProcess(std::move(invocation));
  FOLDRY_RETURN_IF_ERROR(tool.CheckUnchanged());
  return run;
}

std::string DiagnosticsOf(const ToolRun& run) {
  const std::string text =
      absl::StrReplaceAll(run.standard_error.empty() ? run.standard_output : run.standard_error,
                          {{kInputName, "the module"}});
  // The text may quote the module's strings, and must be UTF-8 to travel as a message.
  std::string safe(absl::StripAsciiWhitespace(text).substr(0, 4000));
  std::replace_if(
      safe.begin(), safe.end(), [](char c) { return c != '\n' && !absl::ascii_isprint(c); }, '?');
  return safe;
}

}  // namespace

bool TakesSeparateValue(absl::string_view flag) {
  return flag == "--set-spec-const-default-value" || flag == "--loop-fission" ||
         flag == "--loop-fusion" || flag == "--loop-unroll-partial" ||
         flag == "--loop-peeling-threshold";
}

absl::Status VetSpirvOptArguments(absl::Span<const std::string> arguments) {
  return Vetted(arguments).status();
}

absl::StatusOr<std::vector<std::string>> SplitArguments(absl::string_view text) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (const char c : text) {
    if (quote == 0 && absl::ascii_isspace(c)) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (quote == 0 && (c == '"' || c == '\'')) {
      quote = c;
    } else if (quote != 0 && c == quote) {
      quote = 0;
    } else {
      words.back() += c;
    }
  }
  if (quote != 0) return Invalid("a quote is not closed in: ", text);
  return words;
}

absl::StatusOr<ToolRun> RunSpirvOpt(const Snapshot& tool, absl::Span<const std::string> arguments,
                                    absl::string_view module) {
  FOLDRY_ASSIGN_OR_RETURN(Invocation invocation, Vetted(arguments));
  // First, or a last flag that lacks its value would take one of these.
  invocation.arguments.insert(invocation.arguments.begin(),
                              {std::string{kInputName}, "-o", std::string{kOutputName}});
  FOLDRY_ASSIGN_OR_RETURN(ToolRun run, RunSnapshot(tool, std::move(invocation), module));
  // Its help names it by its path, which is not in the key and is no business of a client's.
  absl::StrReplaceAll({{tool.files[0], "spirv-opt"}}, &run.standard_output);
  return run;
}

absl::StatusOr<std::string> ModuleOf(ToolRun run) {
  if (run.exit_status != 0) return Invalid("spirv-opt failed: ", DiagnosticsOf(run));
  if (!run.module) return Invalid("spirv-opt wrote no module; give it only passes, such as -O");
  return *std::move(run.module);
}

absl::Status CheckTarget(const v1::Options& options) {
  constexpr auto kKnown = std::to_array<absl::string_view>(
      {"", "vulkan1.0", "vulkan1.1", "vulkan1.1spv1.4", "vulkan1.2", "vulkan1.3", "vulkan1.4",
       "opengl4.5", "spv1.0", "spv1.1", "spv1.2", "spv1.3", "spv1.4", "spv1.5", "spv1.6"});
  if (std::find(kKnown.begin(), kKnown.end(), options.target_env()) != kKnown.end()) {
    return absl::OkStatus();
  }
  return Invalid("there is no target environment '",
                 absl::CHexEscape(options.target_env().substr(0, 200)), "'; give one of ",
                 absl::StrJoin(kKnown.begin() + 1, kKnown.end(), ", "));
}

std::vector<std::string> TargetFlags(const v1::Options& options) {
  std::vector<std::string> flags;
  if (!options.target_env().empty()) flags.push_back("--target-env=" + options.target_env());
  if (options.relax_block_layout()) flags.emplace_back("--relax-block-layout");
  if (options.uniform_buffer_standard_layout())
    flags.emplace_back("--uniform-buffer-standard-layout");
  if (options.scalar_block_layout()) flags.emplace_back("--scalar-block-layout");
  if (options.workgroup_scalar_block_layout())
    flags.emplace_back("--workgroup-scalar-block-layout");
  if (options.skip_block_layout()) flags.emplace_back("--skip-block-layout");
  return flags;
}

void CopyTarget(const v1::Options& from, v1::Options& to) {
  to.set_target_env(from.target_env());
  to.set_relax_block_layout(from.relax_block_layout());
  to.set_uniform_buffer_standard_layout(from.uniform_buffer_standard_layout());
  to.set_scalar_block_layout(from.scalar_block_layout());
  to.set_workgroup_scalar_block_layout(from.workgroup_scalar_block_layout());
  to.set_skip_block_layout(from.skip_block_layout());
}

std::vector<std::string> ThenArguments(const v1::Options& options) {
  std::vector<std::string> words = TargetFlags(options);
  // spirv-opt has no flag for this layout, and the scalar one allows all that it does.
  std::replace(words.begin(), words.end(), std::string("--uniform-buffer-standard-layout"),
               std::string("--scalar-block-layout"));
  // The second also keeps push constants, from SPIR-V 1.4 on. Before that no flag does.
  if (options.keep_bindings()) {
    words.insert(words.end(), {"--preserve-bindings", "--preserve-interface"});
  }
  // Last, so that a flag of the user's own counts.
  words.insert(words.end(), options.then().begin(), options.then().end());
  return words;
}

absl::Status RunSpirvVal(const Snapshot& tool, const v1::Options& options,
                         absl::string_view module) {
  std::vector<std::string> words = TargetFlags(options);
  // Block layout depends on features of the device, and this job names none.
  if (words.empty()) words.emplace_back("--skip-block-layout");
  // Unlike spirv-opt, it takes this flag's value as a word of its own.
  if (!options.target_env().empty()) {
    words.front() = options.target_env();
    words.insert(words.begin(), "--target-env");
  }
  words.emplace_back(kInputName);
  FOLDRY_ASSIGN_OR_RETURN(const ToolRun run, RunSnapshot(tool, {.arguments = words}, module));
  if (run.exit_status == 0) return absl::OkStatus();
  return Invalid("spirv-val refuses the module: ", DiagnosticsOf(run));
}

}  // namespace foldry::tools
