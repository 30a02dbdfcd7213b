#include <algorithm>
#include <charconv>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"
#include "service/base/files.h"
#include "service/cli/client_flags.h"
#include "service/cli/command.h"
#include "service/cli/console.h"
#include "service/cli/plan.h"
#include "service/cli/report.h"
#include "service/client/client.h"
#include "service/tools/spirv_tools.h"

namespace foldry::cli {
namespace {

// Decimal, or hexadecimal after 0x.
template <typename Number>
bool ParseUnsigned(absl::string_view text, Number& number) {
  const int base = absl::ConsumePrefix(&text, "0x") || absl::ConsumePrefix(&text, "0X") ? 16 : 10;
  const auto result = std::from_chars(text.begin(), text.end(), number, base);
  return result.ec == std::errc() && result.ptr == text.end();
}

absl::Status WriteOutput(const std::string& path, absl::string_view bytes) {
  const absl::Status status = WriteFileAtomically(path, bytes);
  return status.ok() ? status : Invalid(path, ": ", status.message());
}

// The order in which jobs run: those of one input together, so that it is read only once.
std::vector<size_t> GroupByInput(const Plan& plan) {
  absl::flat_hash_map<absl::string_view, size_t> first_job;
  std::vector<std::pair<size_t, size_t>> keyed;
  for (size_t index = 0; index < plan.jobs.size(); ++index) {
    keyed.emplace_back(first_job.emplace(plan.jobs[index].input, index).first->second, index);
  }
  std::sort(keyed.begin(), keyed.end());
  std::vector<size_t> order(keyed.size());
  std::transform(keyed.begin(), keyed.end(), order.begin(), [](auto key) { return key.second; });
  return order;
}

class CompileCommand final : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Operands(
        "INPUT... -o FILE|DIR", request_.inputs,
        "An input is a SPIR-V module, a kernel graph (.kg or .kgb), or - for standard input.");
    flags.Text("-o,--output", "FILE|DIR", request_.output, "A folder gets one file an input");
    flags.Text("--jobs", "FILE", request_.jobs_file, "Read jobs from this file, as JSON lines");
    flags.Text("--manifest", "FILE", manifest_, "List the outputs; variants get DIR/manifest.json");
    flags.Switch("--json", json_, "Print a line of JSON for each job, with its signature");

    flags.Group("Values");
    flags.List("--spec", "NAME|ID=VALUE", request_.spec,
               "Set a specialisation constant; A=1,2 makes variants");
    flags.List("--spec-bits", "ID=BITS", spec_bits_,
               "Set one to raw bits; unknown ids are ignored");
    flags.List("--keep-spec", "NAME|ID|all", keep_spec_, "Leave it open; all others are frozen");
    flags.List("--bind", "FIELD=VALUE", request_.bind,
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

    flags.Group("Kernel graphs");
    flags.Choice("--emit", {"spirv", "c", "graph", "graph-text"}, emit_,
                 "By default, as the output's extension says");
    flags.Choice("--abi", {"halide", "dlpack"}, abi_, "How generated C takes its buffers");
    flags.Switch("--fuse", fuse_, "Merge neighbouring kernels where that is safe");
    client_.Declare(flags);
  }

  absl::StatusOr<int> Run() override {
    const absl::StatusOr<Plan> plan = PlanJobs();
    if (!plan.ok()) {
      PrintError(plan.status().message());
      return kUsageError;
    }
    FOLDRY_ASSIGN_OR_RETURN(client::Options options, client_.Options());
    if (!plan->folder.empty()) {
      std::error_code error;
      std::filesystem::create_directories(plan->folder, error);
      if (error) return Invalid(plan->folder, ": cannot make the folder: ", error.message());
    }
    if (manifest_.empty() && plan->has_variants) manifest_ = plan->folder + "manifest.json";

    Report report(*plan, json_, !manifest_.empty());
    options.warn = [&report](const std::string& message) { report.Warn(message); };
    const absl::Status status = RunJobs(*plan, std::move(options), report);
    report.Finish();
    FOLDRY_RETURN_IF_ERROR(status);
    if (!manifest_.empty()) FOLDRY_RETURN_IF_ERROR(WriteOutput(manifest_, report.ManifestJson()));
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
    options.set_fuse(fuse_);
    if (abi_ == "dlpack") options.set_abi(v1::ABI_DLPACK);
    if (emit_ == "spirv") options.set_emit(v1::EMIT_SPIRV);
    if (emit_ == "c") options.set_emit(v1::EMIT_C);
    if (emit_ == "graph") options.set_emit(v1::EMIT_GRAPH);
    if (emit_ == "graph-text") options.set_emit(v1::EMIT_GRAPH_TEXT);
    return MakePlan(request_);
  }

  absl::Status RunJobs(const Plan& plan, client::Options options, Report& report) const {
    const std::vector<size_t> order = GroupByInput(plan);
    std::vector<size_t> input_bytes(order.size());
    const std::string* last_input = nullptr;
    absl::StatusOr<std::shared_ptr<const std::string>> source;

    const auto load = [&](size_t turn) -> absl::StatusOr<client::Request> {
      const PlannedJob& job = plan.jobs[order[turn]];
      FOLDRY_RETURN_IF_ERROR(job.fault);
      if (last_input == nullptr || *last_input != job.input) {
        last_input = &job.input;
        absl::StatusOr<std::string> bytes = client_.ReadSource(job.input);
        source = bytes.ok() ? decltype(source)(std::make_shared<std::string>(*std::move(bytes)))
                            : bytes.status();
      }
      FOLDRY_RETURN_IF_ERROR(source.status());
      input_bytes[turn] = (*source)->size();
      return client::Request{job.job, *source};
    };
    const auto done = [&](size_t turn, const client::Reply& reply) {
      const size_t index = order[turn];
      const absl::Status status =
          reply.status.ok() ? WriteOutput(plan.jobs[index].output, reply.artifact) : reply.status;
      report.Add(index, status, reply, input_bytes[turn]);
    };
    return client::Client(std::move(options)).Run(order.size(), load, done);
  }

  ClientFlags client_;
  PlanRequest request_;
  std::string manifest_;
  std::vector<std::string> spec_bits_;
  std::vector<std::string> keep_spec_;
  uint32_t max_workgroups_ = 0;
  std::string entry_;
  std::string then_;
  std::string emit_;
  std::string abi_;
  std::string dump_after_;
  bool json_ = false;
  bool optimize_ = false;
  bool optimize_size_ = false;
  bool strip_debug_ = false;
  bool keep_bindings_ = false;
  bool validate_ = false;
  bool fuse_ = false;
};

}  // namespace

std::unique_ptr<Command> NewCompileCommand() { return std::make_unique<CompileCommand>(); }

}  // namespace foldry::cli
