// `foldry why`: explains a miss by comparing the command with its previous run in the log.

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/base/status.h"
#include "service/base/json.h"
#include "service/base/paths.h"
#include "service/builds/journal.h"
#include "service/cli/command.h"
#include "service/cli/console.h"
#include "service/cli/local_cache.h"

namespace foldry::cli {
namespace {

using Lines = std::vector<std::string>;

void AddChangedArguments(const v1::BuildEvent& before, const v1::BuildEvent& now, Lines& lines) {
  const auto only_in = [](const v1::BuildEvent& one, const v1::BuildEvent& other) {
    const std::set<std::string> others(other.arguments().begin(), other.arguments().end());
    Lines words;
    std::copy_if(one.arguments().begin(), one.arguments().end(), std::back_inserter(words),
                 [&](const std::string& word) { return !others.contains(word); });
    return absl::StrJoin(words, " ");
  };
  const std::string added = only_in(now, before);
  const std::string dropped = only_in(before, now);
  if (!added.empty()) lines.push_back("new arguments: " + added);
  if (!dropped.empty()) lines.push_back("arguments that have gone: " + dropped);
  if (added.empty() && dropped.empty() &&
      !std::ranges::equal(before.arguments(), now.arguments())) {
    lines.emplace_back("the arguments are in another order");
  }
}

Lines Differences(const v1::BuildEvent& before, const v1::BuildEvent& now) {
  Lines lines;
  AddChangedArguments(before, now, lines);
  for (const auto& [path, digest] : std::map(now.files().begin(), now.files().end())) {
    const auto old = before.files().find(path);
    if (old == before.files().end()) {
      lines.push_back(path + " is new among the files that it may read");
    } else if (old->second != digest) {
      lines.push_back(path + " has changed");
    }
  }
  for (const auto& file : std::map(before.files().begin(), before.files().end())) {
    if (!now.files().contains(file.first))
      lines.push_back(file.first + " is no longer among its files");
  }
  for (const auto& [name, value] : std::map(now.settings().begin(), now.settings().end())) {
    const auto old = before.settings().find(name);
    if (old != before.settings().end() && old->second != value)
      lines.push_back(name + " has changed");
  }
  return lines;
}

v1::BuildEvent WithoutFolders(v1::BuildEvent event) {
  for (std::string& word : *event.mutable_arguments()) word = std::string(FileName(word));
  const std::map files(event.files().begin(), event.files().end());
  event.clear_files();
  for (const auto& [path, digest] : files)
    (*event.mutable_files())[std::string(FileName(path))] += digest;
  return event;
}

// `events` ends with the one to explain.
std::string Explain(absl::Span<const v1::BuildEvent> events) {
  const v1::BuildEvent& event = events.back();
  std::string text =
      absl::StrCat("The last command that was no hit ran at ", event.time(), " in ", event.folder(),
                   ":\n  ", event.tool(), " ", absl::StrJoin(event.arguments(), " "), "\n");
  if (!event.fallback().empty())
    absl::StrAppend(&text, "No server ran it: ", event.fallback(), ".\n");
  if (event.outcome() != "miss") {
    return absl::StrCat(
        text, event.outcome() == "error" ? "Foldry failed it: " : "The real tool ran it: ",
        event.reason(), ".\n");
  }
  if (!event.reason().empty()) absl::StrAppend(&text, "Note: ", event.reason(), ".\n");
  const auto last_miss = [&](auto is_same) {
    return std::find_if(events.rbegin() + 1, events.rend(), [&](const v1::BuildEvent& old) {
      return old.outcome() == "miss" && old.tool() == event.tool() && is_same(old.subject());
    });
  };
  auto before = last_miss([&](const std::string& subject) { return subject == event.subject(); });
  // Hits are not logged, so this checkout may so far have had another's results.
  const bool is_elsewhere = before == events.rend();
  if (is_elsewhere) {
    before = last_miss(
        [&](const std::string& subject) { return FileName(subject) == FileName(event.subject()); });
  }
  if (before == events.rend())
    return text + "It missed, and the log has no earlier compile of it.\n";
  const Lines lines = is_elsewhere ? Differences(WithoutFolders(*before), WithoutFolders(event))
                                   : Differences(*before, event);
  absl::StrAppend(&text, "It missed. Since ", before->subject(), " was compiled at ",
                  before->time(), ":\n  ");
  if (!lines.empty()) return absl::StrCat(text, absl::StrJoin(lines, "\n  "), "\n");
  return text +
         "nothing has changed here, so the result was evicted or cleared, or never kept, or the "
         "server changed\n";
}

class WhyCommand final : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Operands("[OUTPUT]", operands_,
                   "With an output file, it explains that file's last command.");
    cache_.Declare(flags);
  }

  absl::StatusOr<int> Run() override {
    if (operands_.size() > 1) {
      PrintError("give one output file, or none; see foldry why --help");
      return kUsageError;
    }
    FOLDRY_ASSIGN_OR_RETURN(const std::string folder, cache_.Folder());
    FlushDaemon(folder);
    PrintCacheWarnings(folder);
    const builds::Journal journal(folder);
    std::vector<v1::BuildEvent> events = journal.Events();
    if (!operands_.empty()) {
      const std::string subject = JsonText(Normalized(Environment::Own().Absolute(operands_[0])));
      std::erase_if(events,
                    [&](const v1::BuildEvent& event) { return event.subject() != subject; });
    }
    Print(WithoutControls(
        events.empty()
            ? absl::StrCat(journal.log_path(), " has no miss",
                           operands_.empty() ? "" : " with that file as its output", ".\n")
            : Explain(events)));
    return 0;
  }

 private:
  std::vector<std::string> operands_;
  CacheFlag cache_;
};

}  // namespace

std::unique_ptr<Command> NewWhyCommand() { return std::make_unique<WhyCommand>(); }

}  // namespace foldry::cli
