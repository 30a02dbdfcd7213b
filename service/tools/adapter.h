// What Foldry knows of one compiler: its command line, how its sources name other files, and the
// form of its dependency file.
//
// An adapter predicts which files a command will touch. It need not be exact. A result lists every
// path that the compiler asked for, and the client uses it only if its own files agree.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace foldry::tools {

// Stands in a job's paths for what differs between checkouts. It is one lower-case word, so that it
// can still be found where a compiler has made an identifier of a path.
inline constexpr absl::string_view kPlaceholder = "foldryplaceholder";

// How a flag takes its value.
enum class Form : uint8_t {
  kSwitch,    // -c
  kJoined,    // -DNAME
  kSeparate,  // --target-env vulkan1.2
  kEither,    // -Iinclude or -I include
  kWords,     // --shift-ubo-binding frag 4: all the words that follow and do not look like files
};

// What a value means to the file system.
enum class Role : uint8_t {
  kText,
  kInput,
  kSearchFolder,
  // A file that is read, and includes no other.
  kDataFile,
  // A file that is written, or a name that stands for one in a dependency file.
  kOutput,
};

// A row of an adapter's table of flags. The first row that matches counts.
struct FlagRule {
  // One or more spellings, with spaces between.
  absl::string_view names;
  Form form = Form::kSwitch;
  Role role = Role::kText;
};

// A flag with its value, or an input.
struct Argument {
  // As the table spells it. Empty for an input.
  absl::string_view flag;
  std::string value;
  Role role = Role::kText;
  // The value is the end of the word at this index.
  size_t word = 0;
};

struct CommandLine {
  bool Has(absl::string_view flag) const { return Last(flag).has_value(); }
  std::optional<std::string> Last(absl::string_view flag) const;
  std::vector<std::string> All(Role role) const;

  std::vector<Argument> arguments;
  // Why the command is not understood, such as "unknown flag -x". Empty if it is.
  std::string unknown;

  // Every file that it may write. Renaming its paths does not change their order.
  std::vector<std::string> outputs;
  // The one among them that Adapter::dependency_text describes, or empty, and its target.
  std::string dependency_file;
  std::string dependency_target;

  bool reads_standard_input = false;
  // What the output may hold: the inputs' paths, the whole command with its working folder, and the
  // path of the compiler itself.
  bool embeds_paths = false;
  bool embeds_command = false;
  bool embeds_tool_path = false;
  bool uses_working_folder = false;
};

// What `foldry compile` asks of a compiler: one unoptimised SPIR-V module.
struct SourceRequest {
  std::string input;
  std::string output;
  // NAME or NAME=VALUE.
  std::vector<std::string> defines;
  std::vector<std::string> search_folders;
  // Such as "vulkan1.2". Either may be empty.
  std::string target_env;
  std::string entry;
};

// A command that optimises, as one that does not and what it leaves for Foldry's optimiser to do.
struct Unoptimised {
  // They give plain modules.
  std::vector<std::string> words;
  bool for_size = false;
  bool keeps_bindings = false;
  bool keeps_debug_information = false;
};

struct Adapter {
  CommandLine (*parse)(absl::Span<const std::string> words);

  // Every name by which a text may reach another file, whatever its conditions and comments say.
  std::vector<std::string> (*included_names)(absl::string_view text);

  // From the files that were opened, in order, of which the first is the input. It need not escape
  // anything unless `writes_paths_verbatim`.
  std::string (*dependency_text)(absl::string_view target, absl::Span<const std::string> reads);
  bool writes_paths_verbatim = false;

  // It tells files apart by their real paths, and gives those in its dependency file.
  bool resolves_links = false;
  // Its messages have colours on a terminal.
  bool uses_colours = false;
  // A file that it looks for at every start, and does not use in any command that `parse` knows.
  absl::string_view unused_file;

  // These two are for a compiler whose optimiser Foldry's can stand in for. The first gives nothing
  // for a command that does not optimise modules. The second writes one as the command asks.
  std::optional<Unoptimised> (*without_optimiser)(absl::Span<const std::string> words) = nullptr;
  std::string (*formatted)(absl::string_view module, const CommandLine& line) = nullptr;

  // The arguments for `foldry compile`, or none if the input is not in the compiler's language.
  std::vector<std::string> (*arguments_for)(const SourceRequest& request) = nullptr;
};

// These are for adapters.

// Sets `arguments` and `unknown`.
CommandLine SplitWords(absl::Span<const std::string> words, absl::Span<const FlagRule> rules);

// The names in quotes or angle brackets that follow "include".
std::vector<std::string> IncludeDirectiveNames(absl::string_view text);

// The text that follows each `word`, without the blanks in front. `text` has no continued lines.
std::vector<absl::string_view> TextsAfter(absl::string_view text, absl::string_view word);

// "TARGET: FILE FILE...", and a newline.
std::string MakeRule(absl::string_view target, absl::Span<const std::string> files);

}  // namespace foldry::tools
