#include "service/cli/flags.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <cstdlib>
#include <map>
#include <sstream>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "core/base/status.h"
#include "service/base/files.h"
#include "service/cli/console.h"

namespace foldry::cli {
namespace {

// A flag's values from outside the command line, and where they stand.
struct Setting {
  std::vector<std::string> values;
  std::string origin;
};

std::optional<Setting> FromEnvironment(const std::string& name, bool is_list) {
  const std::string variable =
      "FOLDRY_" + absl::AsciiStrToUpper(absl::StrReplaceAll(name, {{"-", "_"}}));
  const char* value = std::getenv(variable.c_str());
  if (value == nullptr || *value == '\0') return std::nullopt;
  if (!is_list) return Setting{{value}, variable};
  return Setting{absl::StrSplit(value, ' ', absl::SkipEmpty()), variable};
}

// Unlike CLI::Range, it refuses NaN.
CLI::Validator Between(double least, double most) {
  const auto check = [least, most](const std::string& text) -> std::string {
    double value = 0;
    if (absl::SimpleAtod(text, &value) && value >= least && value <= most) return "";
    return absl::StrCat("'", text, "' is not a number from ", least, " to ", most);
  };
  return {check, ""};
}

}  // namespace

struct Flags::State {
  CLI::Option* Finish(CLI::Option* option, const std::string& value) const {
    return option->type_name(value)->group(group);
  }

  template <typename Number>
  CLI::Option* AddNumber(const char* names, const char* value, Number& target, const char* help) {
    CLI::Option* option = Finish(app.add_option(names, target, help), value)->take_last();
    return target == 0 ? option : option->default_str(absl::StrCat(target));
  }

  absl::StatusOr<std::map<std::string, Setting>> ReadConfig(
      absl::FunctionRef<bool(const std::string&)> is_known) const {
    std::map<std::string, Setting> settings;
    if (config_file.empty()) return settings;
    FOLDRY_ASSIGN_OR_RETURN(const std::string text, ReadTextFile(config_file));
    std::istringstream stream(text);
    // The top level comes first in a file, so the command's own section overrides it.
    for (const CLI::ConfigItem& item : CLI::ConfigTOML().from_config(stream)) {
      // These two mark where a section opens and closes.
      if (item.name == "++" || item.name == "--") continue;
      const std::string name = absl::StrReplaceAll(item.name, {{"_", "-"}});
      if (!is_known(name) || (!item.parents.empty() && !is_known("[" + item.parents[0] + "]"))) {
        return Invalid(config_file, ": '", item.fullname(), "' is no flag of foldry's; write ",
                       "lines such as workers = 4, at the top or under a command such as [serve]");
      }
      if (item.parents.empty() || item.parents[0] == command) {
        settings[name] = {item.inputs, absl::StrCat(config_file, ": ", item.name)};
      }
    }
    return settings;
  }

  // CLI11 can read both sources itself, but lets the file override the environment.
  absl::Status ApplySettings(absl::FunctionRef<bool(const std::string&)> is_known) {
    if (auto path = FromEnvironment("config", false); path && config_file.empty()) {
      config_file = path->values[0];
    }
    FOLDRY_ASSIGN_OR_RETURN(const auto config, ReadConfig(is_known));
    for (CLI::Option* option : app.get_options()) {
      if (option->count() > 0 || option->get_lnames().empty() || option == app.get_help_ptr()) {
        continue;
      }
      const std::string& name = option->get_lnames().front();
      const bool is_list = option->get_multi_option_policy() == CLI::MultiOptionPolicy::TakeAll;
      std::optional<Setting> setting = FromEnvironment(name, is_list);
      if (const auto found = config.find(name); !setting && found != config.end()) {
        setting = found->second;
      }
      if (!setting) continue;
      try {
        // An array for a flag of one value, such as several servers.
        if (!is_list) setting->values = {absl::StrJoin(setting->values, ",")};
        option->add_result(setting->values);
        option->run_callback();
      } catch (const CLI::Error& error) {
        return Invalid(setting->origin, ": ", error.what());
      }
    }
    return absl::OkStatus();
  }

  std::string command;
  CLI::App app;
  std::string group = "Options";
  std::string config_file;
};

Flags::Flags(std::string command, const std::string& summary, const std::string& examples)
    : state_(std::make_unique<State>()) {
  CLI::App& app = state_->app;
  app.name("foldry " + command)->description(summary);
  app.footer(examples +
             "\nEvery flag can also be set as FOLDRY_NAME in the environment, or as name = value "
             "in the --config file.");
  app.get_formatter()->column_width(34);
  state_->command = std::move(command);
  Text("--config", "FILE", state_->config_file, "Read flags from this TOML file");
}

Flags::~Flags() = default;

void Flags::Group(const char* heading) { state_->group = heading; }

void Flags::Switch(const char* names, bool& target, const char* help) {
  state_->app.add_flag(names, target, help)->group(state_->group)->take_last();
}

void Flags::Text(const char* names, const char* value, std::string& target, const char* help) {
  state_->Finish(state_->app.add_option(names, target, help), value)
      ->default_str(target)
      ->take_last();
}

void Flags::Choice(const char* names, const std::vector<std::string>& choices, std::string& target,
                   const char* help) {
  state_->Finish(state_->app.add_option(names, target, help), absl::StrJoin(choices, "|"))
      ->check(CLI::IsMember(choices).description(""))
      ->default_str(target)
      ->take_last();
}

void Flags::List(const char* names, const char* value, std::vector<std::string>& target,
                 const char* help) {
  // One value each time, so that the inputs after it are not swallowed.
  state_->Finish(state_->app.add_option(names, target, help), value)
      ->allow_extra_args(false)
      ->take_all();
}

void Flags::Count(const char* names, uint32_t& target, const char* help) {
  state_->AddNumber(names, "N", target, help)->check(Between(0, UINT32_MAX));
}

void Flags::Size(const char* names, uint64_t& target, const char* help) {
  state_->AddNumber(names, "SIZE", target, help)
      ->transform(CLI::AsSizeValue(false).description(""))
      ->default_str(absl::StrReplaceAll(FormatBytes(target), {{".0 ", ""}}));
}

void Flags::Seconds(const char* names, double& target, const char* help) {
  state_->AddNumber(names, "SECONDS", target, help)->check(Between(0, 1e6));
}

void Flags::Share(const char* names, double& target, const char* help) {
  state_->AddNumber(names, "SHARE", target, help)->check(Between(0, 1));
}

void Flags::Operands(const char* name, std::vector<std::string>& target, const char* help) {
  state_->app.add_option(name, target, help)->type_name("");
}

bool Flags::Has(const std::string& name) const {
  return state_->app.get_option_no_throw("--" + name) != nullptr;
}

std::optional<int> Flags::Parse(const std::vector<std::string>& arguments,
                                absl::FunctionRef<bool(const std::string&)> is_known) {
  absl::Status status;
  try {
    state_->app.parse(std::vector<std::string>(arguments.rbegin(), arguments.rend()));
    status = state_->ApplySettings(is_known);
  } catch (const CLI::CallForHelp&) {
    Print(state_->app.help());
    return 0;
  } catch (const CLI::Error& error) {
    status = Invalid(error.what(), "; see foldry ", state_->command, " --help");
  }
  if (status.ok()) return std::nullopt;
  PrintError(status.message());
  return kUsageError;
}

}  // namespace foldry::cli
