// The server's log: one JSON object a line, on standard error. Thread-safe.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <utility>

#include "absl/strings/string_view.h"

namespace foldry::log {

enum class Level : uint8_t { kDebug, kInfo, kWarning, kError, kOff };

// Until this is called, nothing is written.
void Start(Level least);

bool Enabled(Level level);

// Values may hold any bytes.
void Write(Level level, absl::string_view event,
           std::initializer_list<std::pair<absl::string_view, absl::string_view>> fields = {});

}  // namespace foldry::log
