// The flags of a bucket, which mean the same to a server and to a client that compiles for itself.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "service/base/environment.h"
#include "service/cache/bucket_options.h"

namespace foldry::cli {

class Flags;

class BucketFlags {
 public:
  void Declare(Flags& flags);

  // Adds the token and the AWS_* and proxy variables, and checks the whole.
  absl::StatusOr<cache::BucketOptions> Resolve(const Environment& environment) const;

 private:
  cache::BucketOptions options_;
};

}  // namespace foldry::cli
