#include "service/cli/report.h"

#include <unistd.h>

#include <cstdio>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "foldry/v1/cli.pb.h"
#include "service/base/json.h"
#include "service/base/wire.h"
#include "service/cache/digest.h"
#include "service/cli/console.h"

namespace foldry::cli {
namespace {

bool HasDiagnostics(const client::Reply& reply) {
  bool found = false;
  wire::ForEachField(reply.details, [&](const wire::Field& field) {
    found |= field.number == v1::Result::kDiagnosticsFieldNumber;
  });
  return found;
}

std::string JobName(const PlannedJob& job) {
  return job.label.empty() ? job.input : absl::StrCat(job.input, " (", job.label, ")");
}

std::string JsonLine(const PlannedJob& job, const absl::Status& status, const client::Reply& reply,
                     size_t input_bytes, const Digest& sha256) {
  v1::JobReport report;
  report.set_input(JsonText(job.input));
  report.set_output(JsonText(job.output));
  report.set_input_bytes(input_bytes);
  if (status.ok()) {
    v1::Result result = reply.ToResult();
    report.set_tier(reply.tier);
    report.set_output_bytes(reply.artifact.size());
    report.set_sha256(ToHex(sha256));
    report.mutable_signature()->Swap(result.mutable_signature());
    report.mutable_diagnostics()->Swap(result.mutable_diagnostics());
    report.mutable_pass_times()->Swap(result.mutable_pass_times());
  } else {
    report.mutable_error()->set_code(status.raw_code());
    report.mutable_error()->set_message(JsonText(status.message()));
  }
  return ToJson(report, JsonStyle::kOneLine);
}

}  // namespace

Report::Report(const Plan& plan, bool prints_json, Manifest* manifest)
    : plan_(plan),
      prints_json_(prints_json),
      manifest_(manifest),
      is_terminal_(isatty(STDERR_FILENO) != 0) {}

void Report::Add(size_t index, const PlannedJob& job, const client::Reply& reply,
                 const absl::Status& written, size_t input_bytes) {
  const absl::Status status =
      written.ok()
          ? reply.status
          : absl::Status(written.code(), absl::StrCat(job.output, ": ", written.message()));
  const bool hashes = status.ok() && (prints_json_ || manifest_ != nullptr);
  const Digest sha256 = hashes ? Sha256(reply.artifact) : Digest{};
  const std::string json = prints_json_ ? JsonLine(job, status, reply, input_bytes, sha256) : "";
  if (manifest_ != nullptr && status.ok()) {
    manifest_->AddOutput(index, sha256, reply.artifact.size());
  } else if (manifest_ != nullptr) {
    manifest_->AddFailure(index, (written.ok() ? status : written).message(), !written.ok());
  }

  const std::lock_guard lock(mutex_);
  ++ended_;
  if (status.ok()) {
    cached_ += reply.tier == v1::TIER_COMPILED ? 0 : 1;
    input_bytes_ += input_bytes;
    output_bytes_ += reply.artifact.size();
  } else {
    ++failed_;
    if (!written.ok() && ++unwritten_[std::string(written.message())] > 1) {
      // A full disk fails every job alike.
    } else if (plan_.has_variants() && !said_.emplace(job.input, status.message()).second) {
      ++unsaid_failures_;
    } else {
      Say("error", InFile(JobName(job), status.message()));
    }
  }
  if (HasDiagnostics(reply)) {
    const v1::Result details = reply.Details();
    for (const v1::Diagnostic& diagnostic : details.diagnostics()) {
      const bool is_note = diagnostic.severity() == v1::SEVERITY_NOTE;
      if (is_note && !is_terminal_) continue;
      Say(is_note ? "note" : "warning", InFile(JobName(job), diagnostic.message()));
    }
  }
  if (prints_json_) {
    ClearProgress();
    Print(json);
  }
  DrawProgress();
}

void Report::Warn(const std::string& message) {
  const std::lock_guard lock(mutex_);
  if (warned_.insert(message).second) Say("warning", message);
}

void Report::Say(absl::string_view kind, absl::string_view message) {
  ClearProgress();
  PrintMessage(kind, message);
}

void Report::ClearProgress() {
  if (std::exchange(shows_progress_, false)) std::fputs("\r\033[K", stderr);
}

void Report::DrawProgress() {
  constexpr int kWidth = 30;
  const size_t total = plan_.size();
  if (!is_terminal_ || ended_ == total || Clock::now() < next_draw_) return;
  next_draw_ = Clock::now() + std::chrono::milliseconds(50);
  shows_progress_ = true;
  absl::FPrintF(stderr, "\r[%-*s] %d/%d", kWidth, std::string(kWidth * ended_ / total, '#'), ended_,
                total);
}

void Report::Finish(const std::vector<std::string>& notes) {
  const std::lock_guard lock(mutex_);
  ClearProgress();
  if (unsaid_failures_ > 0) {
    Say("error",
        absl::StrCat(unsaid_failures_, unsaid_failures_ == 1 ? " more variant" : " more variants",
                     " failed likewise", manifest_ != nullptr ? "; see the manifest" : ""));
  }
  for (const auto& [cause, count] : unwritten_) {
    if (count > 1) {
      Say("error", absl::StrCat(count - 1, count == 2 ? " more output" : " more outputs",
                                " failed likewise: ", cause));
    }
  }
  if (!is_terminal_ || ended_ == 0) return;
  for (const std::string& note : notes) Say("note", note);
  absl::FPrintF(stderr, "%d job%s in %.2f s: %d compiled, %d cached, %d failed; %s in, %s out\n",
                ended_, ended_ == 1 ? "" : "s", SecondsSince(start_), ended_ - cached_ - failed_,
                cached_, failed_, FormatBytes(input_bytes_), FormatBytes(output_bytes_));
}

}  // namespace foldry::cli
