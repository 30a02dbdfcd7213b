// Checks a bucket's settings, and says where its objects are.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "service/cache/bucket_options.h"

namespace foldry::cache {

bool IsS3(const BucketOptions& options);

// The http:// or https:// URL, ending in a slash, to which an object's name is added. It holds no
// secret. No error quotes a setting, since any may be a misplaced one.
absl::StatusOr<std::string> BucketFolderUrl(const BucketOptions& options);

}  // namespace foldry::cache
