// What a drop-in's own process must do to end its command. The daemon decides, but only this
// process has the build's streams, umask and limits.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"
#include "service/shim/command.h"

namespace foldry::shim {

// The shell's status for a program that cannot be run. No cache keeps it.
inline constexpr int kCannotRun = 126;

struct Effects {
  enum class Next : uint8_t {
    kExit,
    // Become the real tool.
    kPassThrough,
    // Ask again, with the standard input.
    kSendInput,
    // Only the command's own process can do it, as when it names a descriptor such as /dev/fd/63.
    kRunInProcess,
  };
  struct Text {
    // 1 or 2.
    int stream;
    std::string bytes;
  };
  struct File {
    std::string path;
    std::string bytes;
  };

  std::string Serialize() const;
  static std::optional<Effects> Parse(absl::string_view bytes);

  Next next = Next::kExit;
  int exit_status = 0;
  // The real tool, or empty. It also runs if a file cannot be written, to word that failure.
  std::string program;
  std::vector<File> files;
  std::vector<Text> texts;
  // Files are replaced in one step, and not written in place.
  bool replaces_files = false;
  // If set, these are the messages for a file that cannot be opened, and cannot be written.
  std::string cannot_open;
  std::string cannot_write;
};

// Asks `decide` for the effects, with the standard input if it wants that, and carries them out.
// Returns the exit status, or nothing if `decide` gave nothing or kRunInProcess. The standard input
// can then still be read.
std::optional<int> Carry(Command& command, absl::FunctionRef<std::optional<Effects>()> decide);

// Becomes the real tool, or else says why not and returns an exit status.
int PassThrough(const Command& command, const std::string& program);

// Prints "foldry: MESSAGE" on standard error.
void Complain(absl::string_view message);

}  // namespace foldry::shim
