#include <string>
#include <utility>
#include <vector>

#include "core/base/status.h"
#include "foldry/v1/cli.pb.h"
#include "service/base/json.h"
#include "service/base/paths.h"
#include "service/cli/client_flags.h"
#include "service/cli/command.h"
#include "service/cli/console.h"
#include "service/cli/input_files.h"
#include "service/cli/inputs.h"
#include "service/cli/pack_file.h"
#include "service/cli/pack_listing.h"
#include "service/cli/signature_text.h"
#include "service/cli/signatures.h"

namespace foldry::cli {
namespace {

bool IsNamedForInspection(const std::string& path) {
  return ExtensionOf(path) == ".spv" || ExtensionOf(path) == ".fpk" || IsNamedAsGraph(path);
}

class InspectCommand final : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Operands("INPUT...", operands_,
                   "An input is a SPIR-V module, a kernel graph (.kg or .kgb), a pack (.fpk), a "
                   "folder of those, or\n@FILE with one input a line.");
    flags.Switch("--json", json_, "Print JSON: a Signature, or a line for each of many");
    client_.Declare(flags);
  }

  absl::StatusOr<int> Run() override {
    const absl::StatusOr<InputFiles> inputs =
        operands_.empty() ? Invalid("give an input; see foldry inspect --help")
                          : FindInputs(operands_, {IsNamedForInspection, "module, graph or pack"});
    if (!inputs.ok()) {
      PrintError(inputs.status().message());
      return kUsageError;
    }
    FOLDRY_ASSIGN_OR_RETURN(const builds::Settings settings, client_.Settings());
    is_batch_ = inputs->is_batch;
    // The files between two packs make one batch of jobs.
    std::vector<std::string> waiting;
    for (const InputFile& file : inputs->files) {
      if (!IsPackFile(file.path)) {
        waiting.push_back(file.path);
        continue;
      }
      FOLDRY_RETURN_IF_ERROR(ShowSignatures(settings, std::exchange(waiting, {})));
      SeparateFiles();
      if (const absl::Status status = PrintPackListing(file.path, json_); !status.ok()) {
        Fail(status.message());
      }
    }
    FOLDRY_RETURN_IF_ERROR(ShowSignatures(settings, waiting));
    return has_failures_ ? kFailure : 0;
  }

 private:
  absl::Status ShowSignatures(const builds::Settings& settings,
                              const std::vector<std::string>& paths) {
    if (paths.empty()) return absl::OkStatus();
    const auto read = [&](size_t at) { return ReadSource(paths[at], settings.max_source_bytes); };
    const auto show = [&](size_t at, const absl::StatusOr<Inspected>& source) {
      if (!source.ok()) return Fail(InFile(paths[at], source.status().message()));
      v1::JobReport report;
      report.set_input(JsonText(paths[at]));
      report.set_input_bytes(source->source.size());
      report.mutable_signature()->ParseFromString(source->signature);
      SeparateFiles();
      Print(!json_      ? SignatureText(paths[at], report.signature())
            : is_batch_ ? ToJson(report, JsonStyle::kOneLine)
                        : ToJson(report.signature(), JsonStyle::kIndented));
    };
    return InspectEach(settings, paths.size(), read, show);
  }

  void SeparateFiles() {
    if (std::exchange(has_shown_, true) && !json_) Print("\n");
  }

  void Fail(absl::string_view message) {
    PrintError(message);
    has_failures_ = true;
  }

  ClientFlags client_;
  std::vector<std::string> operands_;
  bool json_ = false;
  bool is_batch_ = false;
  bool has_shown_ = false;
  bool has_failures_ = false;
};

}  // namespace

std::unique_ptr<Command> NewInspectCommand() { return std::make_unique<InspectCommand>(); }

}  // namespace foldry::cli
