// The web server for /metrics. It is a module of its own, loaded when a server asks for it, since
// its four shared libraries would otherwise slow the start of every `foldry` command.
#pragma once

#include <prometheus/collectable.h>

#include <memory>

// Serves `metrics` until the process ends. Returns the port, or 0 if the address cannot be had.
extern "C" int FoldryExposeMetrics(const char* address,
                                   const std::shared_ptr<prometheus::Collectable>& metrics);
