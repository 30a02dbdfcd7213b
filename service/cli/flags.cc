// Flags are a table of our own, and CLI11 only splits a command line or a file into values. The
// daemon reads a drop-in's settings for every command, from that command's environment. CLI11 reads
// only the process's own, and building its parser would slow each hit; see `./dev bench settings`.

#include "service/cli/flags.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/nearest.h"
#include "core/base/status.h"
#include "service/base/config_file.h"
#include "service/cli/console.h"

namespace foldry::cli {
namespace {

// As in "512MiB", "1.5G" or "4096". Every unit is a power of 1,024.
bool ParseSize(const std::string& text, uint64_t& bytes) {
  const std::string lower = absl::AsciiStrToLower(text);
  absl::string_view number = absl::StripSuffix(absl::StripSuffix(lower, "b"), "i");
  const size_t unit = number.empty() ? lower.npos : absl::string_view("kmgtp").find(number.back());
  if (unit != lower.npos) number.remove_suffix(1);
  double amount = 0;
  if (!absl::SimpleAtod(number, &amount)) return false;
  amount = std::ldexp(amount, 10 * static_cast<int>(unit + 1));
  if (!(amount >= 0 && amount < 0x1p62)) return false;
  bytes = static_cast<uint64_t>(amount);
  return true;
}

bool ParseUpTo(const std::string& text, double most, double& number) {
  return absl::SimpleAtod(text, &number) && number >= 0 && number <= most;
}

template <typename Number>
std::string UnlessZero(Number number) {
  return number == 0 ? "" : absl::StrCat(number);
}

// A slip changes a letter or two in one place, or leaves out words of the name or its end.
bool IsNear(absl::string_view typed, absl::string_view name) {
  if (typed.size() >= 3 && absl::StrContains(absl::StrCat("-", name), absl::StrCat("-", typed))) {
    return true;
  }
  const size_t most_changed = std::min(typed.size(), name.size()) >= 4 ? 2 : 1;
  const size_t same_start = std::ranges::mismatch(typed, name).in1 - typed.begin();
  typed.remove_prefix(same_start);
  name.remove_prefix(same_start);
  const size_t same_end =
      std::mismatch(typed.rbegin(), typed.rend(), name.rbegin(), name.rend()).first -
      typed.rbegin();
  return std::max(typed.size(), name.size()) - same_end <= most_changed;
}

// CLI11 would take the word after "--then=" for its value.
std::vector<std::string> ForParser(const std::vector<std::string>& arguments) {
  std::vector<std::string> reversed;
  for (auto word = arguments.rbegin(); word != arguments.rend(); ++word) {
    const bool is_empty = absl::StartsWith(*word, "--") && word->find('=') == word->size() - 1;
    if (is_empty) reversed.emplace_back();
    reversed.push_back(word->substr(0, word->size() - (is_empty ? 1 : 0)));
  }
  return reversed;
}

// CLI11 takes the letters that it knows off the front of a word, and leaves "-2" of "-O2".
std::string AsTyped(const std::string& left, const std::vector<std::string>& arguments) {
  if (std::ranges::count(arguments, left) > 0) return left;
  const auto whole = std::ranges::find_if(arguments, [&](const std::string& word) {
    return absl::StartsWith(word, "-") && !absl::StartsWith(word, "--") &&
           absl::EndsWith(word, left.substr(1));
  });
  return whole == arguments.end() ? left : *whole;
}

}  // namespace

Flags::Flags(const char* command, const char* summary, const char* examples,
             const Environment& environment)
    : command_(command), summary_(summary), examples_(examples), environment_(environment) {
  Text("--config", "FILE", config_file_, "Read flags from this TOML file");
}

void Flags::Add(Flag flag) {
  flag.group = group_;
  flag.name = flag.spellings.substr(flag.spellings.find("--") + 2);
  flags_.push_back(std::move(flag));
}

void Flags::Switch(const char* names, bool& target, const char* help) {
  Add({names, "", help, "", "true or false", [&target](const std::string& text) {
         return absl::SimpleAtob(text == "on" ? "1" : text == "off" ? "0" : text, &target);
       }});
}

void Flags::Text(const char* names, const char* value, std::string& target, const char* help) {
  Add({names, value, help, target, "", [&target](const std::string& text) {
         target = text;
         return true;
       }});
}

void Flags::Choice(const char* names, const std::vector<std::string>& choices, std::string& target,
                   const char* help) {
  Add({names, absl::StrJoin(choices, "|"), help, target, "one of " + absl::StrJoin(choices, ", "),
       [&target, choices](const std::string& text) {
         target = text;
         return std::find(choices.begin(), choices.end(), text) != choices.end();
       }});
}

void Flags::List(const char* names, const char* value, std::vector<std::string>& target,
                 const char* help) {
  Add({names, value, help, "", "", [&target](const std::string& text) {
         target.push_back(text);
         return true;
       }});
  flags_.back().is_list = true;
}

void Flags::Count(const char* names, uint32_t& target, const char* help) {
  Add({names, "N", help, UnlessZero(target), "a whole number from 0 to 4294967295",
       [&target](const std::string& text) { return absl::SimpleAtoi(text, &target); }});
}

void Flags::Size(const char* names, uint64_t& target, const char* help) {
  Add({names, "SIZE", help, absl::StrReplaceAll(FormatBytes(target), {{".0 ", ""}}),
       "a size such as 512MiB or 10GiB",
       [&target](const std::string& text) { return ParseSize(text, target); }});
}

void Flags::Seconds(const char* names, double& target, const char* help) {
  Add({names, "SECONDS", help, UnlessZero(target), "a number of seconds up to a million",
       [&target](const std::string& text) { return ParseUpTo(text, 1e6, target); }});
}

void Flags::Share(const char* names, double& target, const char* help) {
  Add({names, "SHARE", help, UnlessZero(target), "a number from 0 to 1",
       [&target](const std::string& text) { return ParseUpTo(text, 1, target); }});
}

void Flags::Operands(const char* usage, std::vector<std::string>& target, const char* help) {
  operands_ = &target;
  operands_usage_ = usage;
  operands_help_ = help;
}

bool Flags::Has(const std::string& name) const {
  return std::any_of(flags_.begin(), flags_.end(), [&](const Flag& f) { return f.name == name; });
}

bool Flags::WasGiven(absl::string_view name) const {
  return std::ranges::any_of(
      flags_, [&](const Flag& flag) { return flag.name == name && !flag.values.empty(); });
}

std::string Flags::Help() const {
  std::string text = absl::StrCat(summary_, "\n\nUsage: foldry ", command_, " [FLAG]...");
  if (operands_ != nullptr) absl::StrAppend(&text, " ", operands_usage_, "\n\n", operands_help_);
  text += "\n";
  absl::string_view group;
  for (const Flag& flag : flags_) {
    if (std::exchange(group, flag.group) != flag.group) absl::StrAppend(&text, "\n", group, ":\n");
    absl::StrAppendFormat(&text, "  %-31s %s%s\n", absl::StrCat(flag.spellings, " ", flag.value),
                          flag.help, flag.preset.empty() ? "" : " [" + flag.preset + "]");
  }
  return absl::StrCat(text, "\n", examples_,
                      "\nDefaults are in brackets. A flag such as --cache-dir can also be set as "
                      "FOLDRY_CACHE_DIR in the\nenvironment, or as cache-dir = ... in the --config "
                      "file.\n");
}

absl::Status Flags::UnknownFlag(const std::string& word) const {
  const std::string spelling = word.substr(0, word.find('='));
  std::string typed = absl::StrReplaceAll(absl::AsciiStrToLower(spelling), {{"_", "-"}});
  typed.erase(0, typed.find_first_not_of('-'));
  std::vector<std::string> near;
  for (const Flag& flag : flags_) {
    if (IsNear(typed, flag.name)) near.push_back(absl::StrCat("--", flag.name));
  }
  if (near.empty()) return Invalid("there is no flag ", spelling);
  return Invalid("there is no flag ", spelling, "; the nearest ", near.size() == 1 ? "is " : "are ",
                 NearestNames(spelling, near));
}

absl::Status Flags::ReadArguments(const std::vector<std::string>& arguments, bool& wants_help) {
  CLI::App parser;
  parser.allow_extras();
  for (const Flag& flag : flags_) {
    const std::string spellings(flag.spellings);
    (flag.value.empty() ? parser.add_flag(spellings) : parser.add_option(spellings))->take_all();
  }
  try {
    parser.parse(ForParser(arguments));
  } catch (const CLI::CallForHelp&) {
    wants_help = true;
    return absl::OkStatus();
  } catch (const CLI::ArgumentMismatch&) {
    return Invalid(arguments.back(), " needs a value");
  } catch (const CLI::Error& error) {
    return Invalid(error.what());
  }
  for (Flag& flag : flags_) {
    const std::string spelling = absl::StrCat("--", flag.name);
    flag.Offer(parser.get_option(spelling)->results(), spelling);
  }
  bool flags_ended = false;
  for (std::string& word : parser.remaining()) {
    if (!flags_ended && word == "--") {
      flags_ended = true;
    } else if (!flags_ended && word.size() > 1 && word[0] == '-') {
      return UnknownFlag(AsTyped(word, arguments));
    } else if (operands_ == nullptr) {
      return Invalid("'", word, "' is neither a flag nor a flag's value");
    } else {
      operands_->push_back(std::move(word));
    }
  }
  return absl::OkStatus();
}

void Flags::ReadEnvironment() {
  for (Flag& flag : flags_) {
    const std::string variable =
        "FOLDRY_" + absl::AsciiStrToUpper(absl::StrReplaceAll(flag.name, {{"-", "_"}}));
    const absl::string_view value = environment_.Get(variable);
    if (value.empty()) continue;
    std::vector<std::string> values = {std::string(value)};
    if (flag.is_list) values = absl::StrSplit(value, ' ', absl::SkipEmpty());
    flag.Offer(std::move(values), variable);
  }
}

absl::Status Flags::ReadConfig(const std::string& path, IsKnown is_known) {
  FOLDRY_ASSIGN_OR_RETURN(const std::vector<ConfigEntry> entries,
                          ReadConfigFile(path == "-" ? path : environment_.Absolute(path)));
  for (const ConfigEntry& entry : entries) {
    const bool is_top = entry.section.empty();
    if (!is_known(entry.name) || (!is_top && !is_known("[" + entry.section + "]"))) {
      return Invalid(path, ": '", entry.spelling, "' is no flag of foldry's; write lines such ",
                     "as workers = 4, at the top or under a command such as [serve]");
    }
    for (Flag& flag : flags_) {
      if (flag.name != entry.name || (!is_top && entry.section != command_)) continue;
      // A flag of one value may get an array too, such as several servers.
      flag.Offer(flag.is_list ? entry.values : std::vector{absl::StrJoin(entry.values, ",")},
                 absl::StrCat(path, ": ", entry.name));
    }
  }
  return absl::OkStatus();
}

void Flags::Flag::Offer(std::vector<std::string> offered, const std::string& from) {
  if (!values.empty()) return;
  values = std::move(offered);
  origin = from;
}

absl::Status Flags::Apply(IsKnown is_known) {
  ReadEnvironment();
  if (const auto& paths = flags_.front().values; !paths.empty() && !paths.back().empty()) {
    FOLDRY_RETURN_IF_ERROR(ReadConfig(std::string(paths.back()), is_known));
  }
  for (const Flag& flag : flags_) {
    for (const std::string& value : flag.values) {
      if (!flag.set(value)) return Invalid(flag.origin, ": '", value, "' is not ", flag.expected);
    }
  }
  return absl::OkStatus();
}

std::optional<int> Flags::Parse(const std::vector<std::string>& arguments, IsKnown is_known) {
  bool wants_help = false;
  absl::Status status;
  if (!arguments.empty()) status = ReadArguments(arguments, wants_help);
  if (wants_help) {
    Print(Help());
    return 0;
  }
  const std::string hint = status.ok() ? "" : absl::StrCat("; see foldry ", command_, " --help");
  if (status.ok()) status = Apply(is_known);
  if (status.ok()) return std::nullopt;
  PrintError(absl::StrCat(status.message(), hint));
  return kUsageError;
}

}  // namespace foldry::cli
