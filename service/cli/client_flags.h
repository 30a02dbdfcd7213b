// The flags that all commands which run jobs share.
#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "foldry/v1/service.pb.h"
#include "service/client/options.h"

namespace foldry::cli {

class Flags;

class ClientFlags {
 public:
  // For `foldry spirv-opt`, whose command line is not ours: the flags as the environment and the
  // config file give them.
  static absl::StatusOr<ClientFlags> FromEnvironment();

  void Declare(Flags& flags);

  // Reads the token and the certificates. Warnings go to standard error.
  absl::StatusOr<client::Options> Options() const;

  // A job with the namespace and no_cache set.
  v1::Job NewJob() const;

  // Reads an input file, up to the limit on a source. The caller adds the name to an error.
  absl::StatusOr<std::string> ReadSource(const std::string& path) const;

 private:
  client::Options options_;
  std::string token_file_;
  std::string tls_ca_file_;
  std::string tls_cert_file_;
  std::string tls_key_file_;
  std::string cache_namespace_;
  uint64_t max_source_bytes_ = uint64_t{64} << 20;
  bool no_cache_ = false;
  bool no_fallback_ = false;
};

}  // namespace foldry::cli
