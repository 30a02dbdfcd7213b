// Times the settings of one drop-in command: as a table alone, and with a CLI11 parser built for
// them, which is the least that leaving them to CLI11 would cost.
#include <cstdio>
#include <string>
#include <vector>

#include "service/cli/flags.h"
#include "tests/bench/timing.h"

int main() {
  // About as many as a drop-in has.
  constexpr int kFlags = 30;
  std::vector<std::string> names(kFlags);
  std::vector<std::string> values(kFlags);
  for (int at = 0; at < kFlags; ++at) names[at] = "--setting-" + std::to_string(at);
  const foldry::Environment environment = foldry::Environment::Own();

  const auto seconds = [&](const std::vector<std::string>& command_line) {
    return foldry::test::MedianOf(1001, [&] {
      return foldry::test::SecondsOf([&] {
        foldry::cli::Flags flags("glslc", "", "", environment);
        for (int at = 0; at < kFlags; ++at) flags.Text(names[at].c_str(), "TEXT", values[at], "");
        flags.Parse(command_line, [](const std::string&) { return true; });
      });
    });
  };
  // Only a command line needs the parser.
  std::printf(R"({"flags": %d, "table": %g, "parser": %g})", kFlags, seconds({}),
              seconds({"--setting-0=a"}));
}
