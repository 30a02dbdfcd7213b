// Runs one command of a drop-in, in the daemon or in the command's own process.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include "foldry/v1/cli.pb.h"
#include "service/builds/backend.h"
#include "service/shim/effects.h"

namespace foldry::builds {

struct Context {
  const shim::Command& command;
  const Settings& settings;
  Backend& backend;
  // Set, from any thread, when nobody waits for the command any more.
  const std::atomic<bool>& cancelled;
  // If not, paths such as /dev/stdin mean other files here than to the command.
  bool is_own_process = false;
};

enum class Verdict : uint8_t { kUnfinished, kHit, kMiss, kPassThrough, kError };

struct Outcome {
  shim::Effects effects;
  Verdict verdict = Verdict::kUnfinished;
  // Of a pass-through: one of a small set of phrases, under which it is counted.
  std::string reason;
  double saved_seconds = 0;
  // For the log. Of a hit, only `fallback` may be set.
  v1::BuildEvent event;
  // The files that the result depends on, as the compiler named them. Not of a pass-through.
  std::vector<std::string> dependencies;
};

// Thread-safe.
Outcome RunDropIn(const Context& context);

// These are for the code of each kind of drop-in.

// Foldry itself fails the command.
void Fail(Outcome& outcome, absl::string_view message);

// Accounts for one of the command's jobs: it is a hit only if all of them are.
void CountJob(Outcome& outcome, const v1::Result& result);

// A digest, as the log has it.
std::string ShortHex(const Digest& digest);

}  // namespace foldry::builds
