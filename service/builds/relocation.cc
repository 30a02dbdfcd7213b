#include "service/builds/relocation.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "service/base/paths.h"

namespace foldry::builds {
namespace {

// The deepest folder that an absolute path starts with and never climbs out of. Empty for the root.
std::string AnchorOf(absl::string_view folder) {
  const std::vector<absl::string_view> parts = absl::StrSplit(folder.substr(1), '/');
  const auto plain_end = std::find_if(parts.begin(), parts.end(), [](absl::string_view part) {
    return part.empty() || part == "." || part == "..";
  });
  ptrdiff_t depth = plain_end - parts.begin();
  ptrdiff_t least = depth;
  for (auto part = plain_end; part != parts.end(); ++part) {
    if (*part == "..") {
      least = std::min(least, --depth);
    } else if (!part->empty() && *part != ".") {
      ++depth;
    }
  }
  return least <= 0 ? "" : "/" + absl::StrJoin(parts.begin(), parts.begin() + least, "/");
}

// Every folder in which the command has a file, or looks for one.
std::vector<std::string> FoldersOf(const tools::CommandLine& line, const Sources& sources) {
  std::vector<std::string> folders;
  for (const SourceFile& file : sources.files()) folders.emplace_back(FolderPart(file.path));
  for (const std::string& folder : line.All(tools::Role::kSearchFolder)) folders.push_back(folder);
  return folders;
}

}  // namespace

bool HasPlaceholder(absl::string_view bytes) {
  constexpr size_t kDigits = 8;
  std::string decoded;
  for (const absl::string_view rest : tools::TextsAfter(bytes, "0x")) {
    uint32_t word = 0;
    if (rest.size() < kDigits || !absl::SimpleHexAtoi(rest.substr(0, kDigits), &word)) continue;
    decoded.append(reinterpret_cast<const char*>(&word), sizeof word);
  }
  return !tools::TextsAfter(bytes, tools::kPlaceholder).empty() ||
         absl::StrContains(decoded, tools::kPlaceholder);
}

Relocation::Relocation(Reach reach, const shim::Command& command, const tools::CommandLine& line,
                       const Sources& sources)
    : arguments_(command.arguments) {
  std::vector<std::string> folders = FoldersOf(line, sources);
  const bool has_relative = !std::all_of(folders.begin(), folders.end(), IsAbsolute);
  if (reach == Reach::kNothing ||
      (line.uses_working_folder && (has_relative || reach == Reach::kOutputs))) {
    working_folder_ = command.environment.folder;
    for (std::string& folder : folders) {
      if (!IsAbsolute(folder)) folder = command.environment.Absolute(absl::StrCat("./", folder));
    }
  }
  if (reach == Reach::kNothing) return;
  if (reach == Reach::kOutputsAndInputs) FindRoots(folders);
  working_folder_ = Hide(working_folder_);

  size_t outputs = 0;
  for (const tools::Argument& argument : line.arguments) {
    if (argument.role == tools::Role::kText || argument.value == "-") continue;
    // An output keeps its extension, which may choose its format.
    const std::string value = argument.role == tools::Role::kOutput
                                  ? absl::StrCat("/", tools::kPlaceholder, "/", tools::kPlaceholder,
                                                 outputs++, ExtensionOf(argument.value))
                                  : Hide(argument.value);
    std::string& word = arguments_[argument.word];
    word.replace(word.size() - argument.value.size(), argument.value.size(), value);
  }
}

void Relocation::FindRoots(const std::vector<std::string>& folders) {
  for (const std::string& folder : folders) {
    if (!IsAbsolute(folder)) continue;
    const std::string anchor = AnchorOf(folder);
    // Compilers put an include's path into a #line, where these would be an error.
    const bool upsets_compilers =
        anchor.find_first_of("\"\\\r\n") != anchor.npos || anchor.size() > 512;
    if (anchor.empty() || upsets_compilers) return roots_.clear();
    const auto holds_it = [&](const std::string& root) { return IsWithin(anchor, root); };
    if (std::any_of(roots_.begin(), roots_.end(), holds_it)) continue;
    std::erase_if(roots_, [&](const std::string& root) { return IsWithin(root, anchor); });
    roots_.push_back(anchor);
  }
}

std::string Relocation::Hide(absl::string_view path) const {
  for (size_t index = 0; index < roots_.size(); ++index) {
    if (!IsWithin(path, roots_[index])) continue;
    return absl::StrCat("/", tools::kPlaceholder, index, path.substr(roots_[index].size()));
  }
  return std::string(path);
}

std::string Relocation::Restore(absl::string_view path) const {
  absl::string_view rest = path;
  size_t index = 0;
  if (!absl::ConsumePrefix(&rest, "/") || !absl::ConsumePrefix(&rest, tools::kPlaceholder)) {
    return std::string(path);
  }
  const absl::string_view number = rest.substr(0, rest.find('/'));
  if (!absl::SimpleAtoi(number, &index) || index >= roots_.size()) return std::string(path);
  return absl::StrCat(roots_[index], rest.substr(number.size()));
}

}  // namespace foldry::builds
