#include "service/cli/outputs.h"

#include <algorithm>

#include "absl/strings/str_replace.h"
#include "core/base/status.h"
#include "service/base/paths.h"
#include "service/base/result.h"
#include "service/cli/c_array.h"
#include "service/cli/pack_file.h"

namespace foldry::cli {
namespace {

// As Make and Ninja both read it.
std::string Escaped(const std::string& path) {
  return absl::StrReplaceAll(path, {{" ", "\\ "}, {"#", "\\#"}, {"$", "$$"}, {":", "\\:"}});
}

}  // namespace

absl::Status Outputs::Add(size_t index, const PlannedJob& job, const client::Reply& reply,
                          const std::vector<std::string>& dependencies) {
  // A folder's modules are many, and no shader includes one.
  if (plan_.pack().empty() && !(job.is_named_by_folder && ExtensionOf(job.output) == ".spv")) {
    FOLDRY_RETURN_IF_ERROR(read_.Check(job.output));
  }
  absl::Status status;
  if (!plan_.pack().empty()) {
    status = AddToPack(job, reply);
  } else if (IsCArrayPath(job.output) && StartsAsModule(reply.artifact)) {
    status = writer_.Write(job.output, CArray(job.output, reply.artifact), job.makes_folder);
  } else if (!folder_.CreateIfLacking(job.output, reply.artifact)) {
    status = writer_.Write(job.output, reply.artifact, job.makes_folder);
  }
  for (const std::string* file : {&settings_.depfile, &job.depfile}) {
    if (file->empty()) continue;
    const std::lock_guard lock(mutex_);
    Rule& rule = rules_[*file];
    rule.targets.push_back(index);
    rule.dependencies.insert(dependencies.begin(), dependencies.end());
  }
  return status;
}

absl::Status Outputs::AddToPack(const PlannedJob& job, const client::Reply& reply) {
  pack::Entry entry{.name = job.output,
                    .source = SourceInPack(job),
                    .content = reply.artifact,
                    .signature = settings_.signatures ? reply.signature : absl::string_view()};
  const auto add_values = [&](const auto& values) {
    for (const auto& value : values) entry.values.emplace_back(value.first, value.second);
  };
  if (job.compiler != nullptr) add_values(job.defines);
  add_values(job.job->options().spec());
  add_values(job.job->options().bind());
  for (const auto& bits : job.job->options().spec_bits()) {
    entry.values.emplace_back(absl::StrCat(bits.first), absl::StrCat("0x", absl::Hex(bits.second)));
  }
  return pack_.Add(std::move(entry));
}

absl::Status Outputs::Finish(bool has_failures) {
  if (!plan_.pack().empty()) {
    if (has_failures) return Invalid(plan_.pack(), ": not written, since it would lack entries");
    const absl::Status is_free = read_.Check(plan_.pack());
    if (!is_free.ok()) return Invalid(plan_.pack(), ": ", is_free.message());
    FOLDRY_RETURN_IF_ERROR(WritePack(pack_, plan_.pack(), writer_));
  }
  for (auto& [file, rule] : rules_) {
    const absl::Status status = WriteRule(file, rule);
    if (!status.ok()) return Invalid(file, ": ", status.message());
  }
  return absl::OkStatus();
}

absl::Status Outputs::WriteRule(const std::string& file, Rule& rule) const {
  FOLDRY_RETURN_IF_ERROR(read_.Check(file));
  // Ninja wants a command's first output first.
  std::sort(rule.targets.begin(), rule.targets.end());
  rule.targets.erase(std::unique(rule.targets.begin(), rule.targets.end()), rule.targets.end());
  rule.dependencies.insert(plan_.lists().begin(), plan_.lists().end());
  // A folder's time changes when a file is added to it.
  rule.dependencies.insert(plan_.searched_folders().begin(), plan_.searched_folders().end());
  const auto produce = [&](FileWriter::Sink sink) {
    if (plan_.pack().empty()) {
      for (const uint32_t index : rule.targets) {
        sink((index == rule.targets.front() ? "" : " ") + Escaped(plan_.OutputOf(index)));
      }
    } else {
      sink(Escaped(plan_.pack()));
    }
    sink(":");
    for (const std::string& path : rule.dependencies) sink(" \\\n  " + Escaped(path));
    sink("\n");
  };
  return writer_.WriteInPieces(file, produce, /*makes_folder=*/true);
}

}  // namespace foldry::cli
