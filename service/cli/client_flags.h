// The flags that all commands which run jobs share.
#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "service/builds/backend.h"
#include "service/cli/bucket_flags.h"
#include "service/shim/command.h"

namespace foldry::cli {

class Flags;

class ClientFlags {
 public:
  // A drop-in's command line is not ours, so its flags come from the environment and the config
  // file.
  static absl::StatusOr<builds::Settings> OfDropIn(const shim::Command& command);

  void Declare(Flags& flags);

  // For a command that exits when its jobs have run. Warnings go to standard error.
  absl::StatusOr<builds::Settings> Settings() const;

  // A job with the namespace and no_cache set.
  v1::Job NewJob() const;

 private:
  // Reads the token and the certificates.
  absl::StatusOr<builds::Settings> Resolve(const Environment& environment) const;

  client::Options options_;
  BucketFlags bucket_;
  std::string token_file_;
  std::string tls_ca_file_;
  std::string tls_cert_file_;
  std::string tls_key_file_;
  std::string cache_namespace_;
  std::string optimizer_ = "tool";
  uint64_t max_source_bytes_ = uint64_t{64} << 20;
  bool no_cache_ = false;
  bool no_fallback_ = false;
  bool server_tools_ = false;
};

}  // namespace foldry::cli
