#include "service/builds/drop_in.h"

#include <unistd.h>

#include "absl/strings/str_cat.h"
#include "service/base/json.h"
#include "service/builds/compiler.h"
#include "service/builds/spirv_opt.h"

namespace foldry::builds {

Outcome RunDropIn(const Context& context) {
  const shim::Command& command = context.command;
  Outcome outcome = command.tool->adapter != nullptr ? RunCompiler(context) : RunSpirvOpt(context);
  if (context.cancelled) outcome.verdict = Verdict::kUnfinished;
  if (outcome.verdict == Verdict::kHit) return outcome;
  v1::BuildEvent& event = outcome.event;
  event.set_tool(command.tool->name);
  for (const std::string& argument : command.arguments) event.add_arguments(JsonText(argument));
  event.set_folder(JsonText(command.environment.folder));
  auto& settings = *event.mutable_settings();
  settings["the server"] = JsonText(context.settings.options.remote.server);
  settings["the optimiser"] = context.settings.foldry_optimizer ? "foldry" : "tool";
  settings["the namespace"] = JsonText(context.settings.job.cache_namespace());
  return outcome;
}

void Fail(Outcome& outcome, absl::string_view message) {
  outcome.verdict = Verdict::kError;
  outcome.event.set_reason(JsonText(message));
  outcome.effects.exit_status = 1;
  outcome.effects.texts.push_back({STDERR_FILENO, absl::StrCat("foldry: ", message, "\n")});
}

void CountJob(Outcome& outcome, const v1::Result& result) {
  if (result.tier() == v1::TIER_COMPILED) outcome.verdict = Verdict::kMiss;
  if (outcome.verdict == Verdict::kUnfinished) outcome.verdict = Verdict::kHit;
  // An earlier job of the command made a result that was of no use, so only the last one counts.
  outcome.saved_seconds = 0;
  for (const v1::PassTime& time : result.pass_times()) {
    outcome.saved_seconds += static_cast<double>(time.nanoseconds()) * 1e-9;
  }
  if (result.tool().transient()) outcome.event.set_reason("the tool failed for a passing reason");
}

std::string ShortHex(const Digest& digest) { return ToHex(digest).substr(0, 16); }

}  // namespace foldry::builds
