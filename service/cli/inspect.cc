#include <string>
#include <utility>
#include <vector>

#include "core/base/status.h"
#include "service/base/json.h"
#include "service/cli/client_flags.h"
#include "service/cli/command.h"
#include "service/cli/console.h"
#include "service/cli/inputs.h"
#include "service/cli/signature_text.h"
#include "service/client/client.h"

namespace foldry::cli {
namespace {

class InspectCommand final : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Operands("INPUT", inputs_,
                   "The input is a SPIR-V module, or a kernel graph (.kg or .kgb).");
    flags.Switch("--json", json_, "Print the Signature message as JSON");
    client_.Declare(flags);
  }

  absl::StatusOr<int> Run() override {
    if (inputs_.size() != 1) {
      PrintError("give one input; see foldry inspect --help");
      return kUsageError;
    }
    FOLDRY_ASSIGN_OR_RETURN(const builds::Settings settings, client_.Settings());
    const absl::StatusOr<v1::Result> result = Inspect(settings);
    if (!result.ok()) return Invalid(InFile(inputs_[0], result.status().message()));
    Print(json_ ? ToJson(result->signature(), JsonStyle::kIndented)
                : SignatureText(inputs_[0], result->signature()));
    return 0;
  }

 private:
  absl::StatusOr<v1::Result> Inspect(const builds::Settings& settings) const {
    v1::Job job = settings.job;
    job.mutable_inspect();
    // Opening the local cache takes longer than reading a module does.
    if (settings.options.remote.server.empty()) job.set_no_cache(true);
    FOLDRY_ASSIGN_OR_RETURN(*job.mutable_source(),
                            ReadSource(inputs_[0], settings.max_source_bytes));
    return client::Client(settings.options).Run(std::move(job));
  }

  ClientFlags client_;
  std::vector<std::string> inputs_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> NewInspectCommand() { return std::make_unique<InspectCommand>(); }

}  // namespace foldry::cli
