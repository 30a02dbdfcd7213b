// One command's flags. Each comes from the command line, or else from the environment as
// FOLDRY_NAME, or else from the config file.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "service/base/environment.h"

namespace foldry::cli {

// `names` is "--long" or "-s,--long". A target's value is its default, and it must outlive Parse.
class Flags {
 public:
  // Says whether some command takes a name from the config file.
  using IsKnown = absl::FunctionRef<bool(const std::string& name)>;

  // All the texts given to this class are literals. `environment` must outlive it.
  Flags(const char* command, const char* summary, const char* examples,
        const Environment& environment);
  Flags(const Flags&) = delete;
  Flags& operator=(const Flags&) = delete;

  const Environment& environment() const { return environment_; }

  // The heading in --help for the flags that follow.
  void Group(const char* heading) { group_ = heading; }

  void Switch(const char* names, bool& target, const char* help);
  void Text(const char* names, const char* value, std::string& target, const char* help);
  void Choice(const char* names, const std::vector<std::string>& choices, std::string& target,
              const char* help);
  // May be given many times. In the environment, spaces separate the values.
  void List(const char* names, const char* value, std::vector<std::string>& target,
            const char* help);
  void Count(const char* names, uint32_t& target, const char* help);
  // Bytes, with an optional unit such as MiB.
  void Size(const char* names, uint64_t& target, const char* help);
  void Seconds(const char* names, double& target, const char* help);
  void Share(const char* names, double& target, const char* help);
  // The arguments that are not flags.
  void Operands(const char* usage, std::vector<std::string>& target, const char* help);

  // `name` has no dashes in front.
  bool Has(const std::string& name) const;
  // After Parse: whether the command line, the environment or a settings file gave it.
  bool WasGiven(absl::string_view name) const;

  // Returns an exit status if the command should not run: help or an error has been printed.
  std::optional<int> Parse(const std::vector<std::string>& arguments, IsKnown is_known);

  // The same without a command line. It prints nothing.
  absl::Status Apply(IsKnown is_known);

 private:
  struct Flag {
    // The first source that offers values decides.
    void Offer(std::vector<std::string> offered, const std::string& from);

    absl::string_view spellings;
    // What --help shows. A switch has no `value`.
    std::string value;
    const char* help;
    std::string preset;
    // What a text must be for `set` to accept it.
    std::string expected;
    std::function<bool(const std::string& text)> set;

    bool is_list = false;
    absl::string_view group;
    absl::string_view name;
    std::vector<std::string> values;
    std::string origin;
  };

  void Add(Flag flag);
  std::string Help() const;
  absl::Status UnknownFlag(const std::string& word) const;
  absl::Status ReadArguments(const std::vector<std::string>& arguments, bool& wants_help);
  void ReadEnvironment();
  absl::Status ReadConfig(const std::string& path, IsKnown is_known);

  const char* command_;
  const char* summary_;
  const char* examples_;
  const Environment& environment_;
  const char* group_ = "Flags";
  std::string config_file_;
  // The first is --config.
  std::vector<Flag> flags_;
  std::vector<std::string>* operands_ = nullptr;
  const char* operands_usage_ = "";
  const char* operands_help_ = "";
};

}  // namespace foldry::cli
