// One command's flags. Each comes from the command line, or else from the environment as
// FOLDRY_NAME, or else from the config file.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"

namespace foldry::cli {

// `names` is "--long" or "-s,--long". A target's value is its default, and it must outlive Parse.
class Flags {
 public:
  Flags(std::string command, const std::string& summary, const std::string& examples);
  ~Flags();

  // The heading in --help for the flags that follow.
  void Group(const char* heading);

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
  void Operands(const char* name, std::vector<std::string>& target, const char* help);

  // `name` has no dashes in front.
  bool Has(const std::string& name) const;

  // Returns an exit status if the command should not run: help or an error has been printed.
  // `is_known` says whether some command takes a name from the config file's top level.
  std::optional<int> Parse(const std::vector<std::string>& arguments,
                           absl::FunctionRef<bool(const std::string& name)> is_known);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace foldry::cli
