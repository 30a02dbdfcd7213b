#include <charconv>
#include <filesystem>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/node_hash_map.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"
#include "service/base/files.h"
#include "service/base/heap.h"
#include "service/base/interrupts.h"
#include "service/base/paths.h"
#include "service/base/result.h"
#include "service/cli/clashes.h"
#include "service/cli/client_flags.h"
#include "service/cli/command.h"
#include "service/cli/console.h"
#include "service/cli/frozen_constants.h"
#include "service/cli/inputs.h"
#include "service/cli/outputs.h"
#include "service/cli/plan.h"
#include "service/cli/report.h"
#include "service/client/client.h"
#include "service/tools/spirv_tools.h"

namespace foldry::cli {
namespace {

// This many keep megabytes of sources and results in flight.
constexpr size_t kJobsWorthHugePages = 256;

// Decimal, or hexadecimal after 0x.
template <typename Number>
bool ParseUnsigned(absl::string_view text, Number& number) {
  const int base = absl::ConsumePrefix(&text, "0x") || absl::ConsumePrefix(&text, "0X") ? 16 : 10;
  const auto result = std::from_chars(text.begin(), text.end(), number, base);
  return result.ec == std::errc() && result.ptr == text.end();
}

class CompileCommand final : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Operands(
        "INPUT... -o FILE|DIR", request_.inputs,
        "An input is GLSL (.comp, .frag and the like), Slang (.slang), a SPIR-V module "
        "or a kernel graph\n"
        "(.kg or .kgb); a folder of those; or @FILE, with one input a line. A module or a "
        "graph may be -\nfor standard input.");
    flags.Text("-o,--output", "FILE|DIR", request_.output,
               "A file, a folder, a pack (.fpk), or a C array (.h or .c)");
    flags.Text("--jobs", "FILE", request_.jobs_file, "Read jobs from this file, as JSON lines");
    flags.Text("--manifest", "FILE", manifest_file_,
               "List the outputs; variants get DIR/manifest.json");
    flags.Switch("--json", json_, "Print a line of JSON for each job, with its signature");
    flags.Text("--depfile", "FILE", output_settings_.depfile,
               "Write a Make rule that lists every file that was read");
    flags.Switch("--write-if-changed", writer_.only_if_changed,
                 "Leave an output untouched if it is the same");
    flags.Switch("--signatures", output_settings_.signatures, "Store signatures in a pack");

    flags.Group("Sources");
    flags.List("-D,--define", "NAME[=VALUE]", request_.values.defines,
               "Define a macro; A=1,2 makes variants");
    flags.List("-I,--include-dir", "DIR", request_.search_folders, "Look for includes here too");

    flags.Group("Values");
    flags.List("--spec", "NAME|ID=VALUE", request_.values.spec,
               "Set a specialisation constant; A=1,2 makes variants");
    flags.List("--spec-bits", "ID=BITS", spec_bits_,
               "Set one to raw bits; unknown ids are ignored");
    flags.List("--keep-spec", "NAME|ID|all", keep_spec_, "Leave it open; all others are frozen");
    flags.List("--bind", "FIELD=VALUE", request_.values.bind,
               "Fix a field or a scalar, such as p.count or src.extent.1");
    flags.Count("--max-workgroups", max_workgroups_, "Promise no more workgroups in any dimension");

    flags.Group("SPIR-V");
    flags.Switch("-O,--optimize", optimize_, "Inline, unroll and simplify");
    flags.Switch("-s,--optimize-size", optimize_size_, "As -Os: unroll only where code shrinks");
    flags.Text("--dump-after", "PASS", dump_after_, "Stop after this pass, and write the module");
    flags.Text("--entry", "NAME", entry_, "Keep only this entry point");
    flags.Switch("--strip-debug", strip_debug_, "Drop names, source text and line numbers");
    flags.Switch("--keep-bindings", keep_bindings_, "Keep resources that are no longer used");
    flags.Switch("--validate", validate_, "Run spirv-val on the input and the output");
    flags.Text("--then", "ARGUMENTS", then_, "Run spirv-opt afterwards, as in --then=\"-O\"");

    flags.Group("Target, for sources, --validate and --then");
    flags.Text("--target-env", "ENV", target_env_, "Whose rules hold, such as vulkan1.2");
    flags.Switch("--relax-block-layout", relax_layout_, "Allow VK_KHR_relaxed_block_layout");
    flags.Switch("--uniform-buffer-standard-layout", standard_layout_,
                 "Allow std430 uniform buffers");
    flags.Switch("--scalar-block-layout", scalar_layout_, "Allow VK_EXT_scalar_block_layout");
    flags.Switch("--workgroup-scalar-block-layout", workgroup_layout_,
                 "Allow it in workgroup blocks");
    flags.Switch("--skip-block-layout", skip_layout_, "Check no layout");

    flags.Group("Kernel graphs");
    flags.Choice("--emit", {"spirv", "c", "shared-library", "graph", "graph-text"}, emit_,
                 "By default, as the output's extension says");
    flags.Choice("--abi", {"halide", "dlpack"}, abi_, "How generated C takes its buffers");
    flags.Text("--target", "TARGET", target_,
               "A shared library's system; by default this machine's");
    flags.Text("--cpu-level", "LEVEL", cpu_level_,
               "Such as x86-64-v3 or native; by default the lowest");
    flags.Switch("--fuse", fuse_, "Merge neighbouring kernels where that is safe");
    client_.Declare(flags);
  }

  absl::StatusOr<int> Run() override {
    const absl::StatusOr<Plan> plan = PlanJobs();
    if (!plan.ok()) {
      PrintError(plan.status().message());
      return kUsageError;
    }
    FOLDRY_ASSIGN_OR_RETURN(builds::Settings settings, client_.Settings());
    if (plan->size() >= kJobsWorthHugePages && !settings.options.remote.server.empty()) {
      FillHeapWithHugePages();
    }
    if (!plan->folder().empty()) {
      std::error_code error;
      std::filesystem::create_directories(plan->folder(), error);
      if (error) return Invalid(plan->folder(), ": cannot make the folder: ", error.message());
      if (manifest_file_.empty() && plan->has_variants()) {
        manifest_file_ = plan->folder() + "manifest.json";
      }
    }
    std::optional<Manifest> manifest;
    if (!manifest_file_.empty()) manifest.emplace(*plan);

    Report report(*plan, json_, manifest ? &*manifest : nullptr);
    settings.options.warn = [&report](const std::string& message) { report.Warn(message); };
    DeferInterrupts();
    Dependencies read;
    read.Add(plan->lists());
    if (!request_.jobs_file.empty()) read.Add({request_.jobs_file});
    const OutputFolder folder(plan->folder(), plan->size());
    const Clashes clashes(*plan, folder);
    Outputs outputs(*plan, folder, read, writer_, output_settings_);
    FrozenConstants frozen;
    const absl::Status status = RunJobs(*plan, clashes, settings, read, outputs, report, frozen);
    report.Finish(frozen.Notes(settings));
    FOLDRY_RETURN_IF_ERROR(status);
    const absl::Status finished = outputs.Finish(report.has_failures());
    if (manifest) {
      const auto produce = [&](FileWriter::Sink sink) { manifest->Produce(sink); };
      absl::Status written = read.Check(manifest_file_);
      if (written.ok()) {
        written = writer_.WriteInPieces(manifest_file_, produce, /*makes_folder=*/false);
      }
      if (!written.ok()) return Invalid(manifest_file_, ": ", written.message());
    }
    FOLDRY_RETURN_IF_ERROR(finished);
    return report.has_failures() ? kFailure : 0;
  }

 private:
  absl::StatusOr<Plan> PlanJobs() {
    if (json_ && request_.output == "-") return Invalid("--json and -o - both use standard output");
    request_.job = client_.NewJob();
    v1::Options& options = *request_.job.mutable_options();
    for (const std::string& text : spec_bits_) {
      const std::pair<absl::string_view, absl::string_view> parts =
          absl::StrSplit(text, absl::MaxSplits('=', 1));
      uint32_t id = 0;
      if (!ParseUnsigned(parts.first, id) ||
          !ParseUnsigned(parts.second, (*options.mutable_spec_bits())[id])) {
        return Invalid("--spec-bits ", text, ": write ID=BITS with unsigned numbers, as in 3=0x40");
      }
    }
    for (const std::string& names : keep_spec_) {
      for (const absl::string_view name : absl::StrSplit(names, ',')) {
        options.add_keep_spec(std::string{name});
      }
    }
    FOLDRY_ASSIGN_OR_RETURN(const auto then, tools::SplitArguments(then_));
    options.mutable_then()->Add(then.begin(), then.end());
    options.set_max_workgroups(max_workgroups_);
    if (optimize_) options.set_optimize(v1::OPTIMIZE_SPEED);
    if (optimize_size_) options.set_optimize(v1::OPTIMIZE_SIZE);
    options.set_dump_after(dump_after_);
    options.set_entry(entry_);
    options.set_strip_debug(strip_debug_);
    options.set_keep_bindings(keep_bindings_);
    options.set_validate(validate_);
    options.set_target_env(target_env_);
    options.set_relax_block_layout(relax_layout_);
    options.set_uniform_buffer_standard_layout(standard_layout_);
    options.set_scalar_block_layout(scalar_layout_);
    options.set_workgroup_scalar_block_layout(workgroup_layout_);
    options.set_skip_block_layout(skip_layout_);
    FOLDRY_RETURN_IF_ERROR(tools::CheckTarget(options));
    options.set_fuse(fuse_);
    options.set_target(target_);
    options.set_cpu_level(cpu_level_);
    if (abi_ == "dlpack") options.set_abi(v1::ABI_DLPACK);
    if (emit_ == "spirv") options.set_emit(v1::EMIT_SPIRV);
    if (emit_ == "c") options.set_emit(v1::EMIT_C);
    if (emit_ == "shared-library") options.set_emit(v1::EMIT_SHARED_LIBRARY);
    if (emit_ == "graph") options.set_emit(v1::EMIT_GRAPH);
    if (emit_ == "graph-text") options.set_emit(v1::EMIT_GRAPH_TEXT);
    FOLDRY_ASSIGN_OR_RETURN(Plan plan, Plan::Make(request_));
    FOLDRY_RETURN_IF_ERROR(
        CheckSideFiles(plan, request_.jobs_file, {manifest_file_, output_settings_.depfile}));
    return plan;
  }

  // A job could replace a header before a later one is known to include it. Only a batch that may
  // do so pays for this pass, and the cache then answers for its sources.
  static void FindIncludesFirst(const Plan& plan, const builds::Settings& settings,
                                Dependencies& read) {
    bool may_replace = false;
    for (size_t turn = 0; turn < plan.size() && plan.pack().empty() && !may_replace; ++turn) {
      const PlannedJob& job = plan.Outline(plan.IndexAt(turn));
      may_replace = !job.is_named_by_folder && ExtensionOf(job.output) != ".spv" &&
                    FindRegularFile(job.output).ok() && plan.NextInputAfter(turn) < plan.size();
    }
    if (!may_replace) return;
    Inputs inputs(settings, plan);
    for (size_t turn = 0; turn < plan.size(); turn = plan.NextInputAfter(turn)) {
      if (plan.Outline(plan.IndexAt(turn)).compiler == nullptr) continue;
      if (const auto input = inputs.Get(turn); input.ok()) read.Add((*input)->dependencies);
    }
  }

  static absl::Status RunJobs(const Plan& plan, const Clashes& clashes,
                              const builds::Settings& settings, Dependencies& read,
                              Outputs& outputs, Report& report, FrozenConstants& frozen) {
    struct Running {
      PlannedJob job;
      std::shared_ptr<const Input> input;
    };
    FindIncludesFirst(plan, settings, read);
    Inputs inputs(settings, plan);
    // Only the jobs between their turn and their end exist.
    std::mutex mutex;
    absl::node_hash_map<size_t, Running> running;

    const auto load = [&](size_t turn) -> absl::StatusOr<client::Request> {
      std::unique_lock lock(mutex);
      auto& [job, input] = running[turn];
      lock.unlock();
      job = plan.Job(plan.IndexAt(turn));
      const absl::StatusOr<std::shared_ptr<const Input>> loaded = inputs.Get(turn);
      FOLDRY_RETURN_IF_ERROR(job.fault);
      FOLDRY_RETURN_IF_ERROR(clashes.Of(plan.IndexAt(turn)));
      FOLDRY_ASSIGN_OR_RETURN(input, loaded);
      // A module may be specialised in place.
      if (job.compiler != nullptr || !plan.pack().empty()) read.Add(input->dependencies);
      FOLDRY_RETURN_IF_ERROR(EmitByExtension(job, StartsAsModule(*input->bytes)));
      FOLDRY_RETURN_IF_ERROR(StatePlatform(job));
      if (!input->fallback.empty()) report.Warn(input->fallback + "; compiling locally");
      if (!input->warnings.empty()) report.Warn(InFile(job.input, input->warnings));
      return client::Request{job.job, input->bytes};
    };
    const auto done = [&](size_t turn, client::Reply reply) {
      std::unique_lock lock(mutex);
      const auto ended = running.extract(turn);
      lock.unlock();
      const auto& [job, input] = ended.mapped();
      absl::Status written;
      if (reply.status.ok()) {
        if (input->was_compiled) reply.tier = v1::TIER_COMPILED;
        written = outputs.Add(plan.IndexAt(turn), job, reply, input->dependencies);
        if (report.is_terminal()) frozen.Add(job, input->bytes);
      }
      report.Add(plan.IndexAt(turn), job, reply, written,
                 input == nullptr ? 0 : input->bytes->size());
    };
    return client::Client(settings.options).Run(plan.size(), load, done);
  }

  ClientFlags client_;
  PlanRequest request_;
  std::string manifest_file_;
  FileWriter writer_;
  Outputs::Settings output_settings_;
  std::vector<std::string> spec_bits_;
  std::vector<std::string> keep_spec_;
  uint32_t max_workgroups_ = 0;
  std::string entry_;
  std::string then_;
  std::string target_env_;
  std::string emit_;
  std::string abi_;
  std::string target_;
  std::string cpu_level_;
  std::string dump_after_;
  bool json_ = false;
  bool optimize_ = false;
  bool optimize_size_ = false;
  bool strip_debug_ = false;
  bool keep_bindings_ = false;
  bool validate_ = false;
  bool fuse_ = false;
  bool relax_layout_ = false;
  bool standard_layout_ = false;
  bool scalar_layout_ = false;
  bool workgroup_layout_ = false;
  bool skip_layout_ = false;
};

}  // namespace

std::unique_ptr<Command> NewCompileCommand() { return std::make_unique<CompileCommand>(); }

}  // namespace foldry::cli
