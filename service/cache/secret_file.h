// A token or a password whose file may be replaced while a server runs.
#pragma once

#include <string>

namespace foldry::cache {

// What the file holds now. It is `first`, as read at the start, if there is no path, or if that is
// a pipe, missing or empty.
std::string LatestSecret(const std::string& path, const std::string& first);

}  // namespace foldry::cache
