// Reads a request of the protocol in dispatch.h.
#pragma once

#include <cstdio>

#include "tests/support/draw.h"

namespace foldry::test {

// At the end of the stream the request is incomplete, and the caller asks feof.
Request ReadRequest(std::FILE* stream);

}  // namespace foldry::test
