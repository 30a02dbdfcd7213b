// How to reach a bucket that holds results: one of S3's, or a folder of an HTTP server.
#pragma once

#include <cstdint>
#include <string>

namespace foldry::cache {

struct BucketOptions {
  // s3://BUCKET[/PREFIX], or the http:// or https:// URL of a folder. Empty stands for no bucket.
  std::string url;
  // Read results, and write none.
  bool read_only = false;
  // The longest that a lookup waits, retries included.
  double timeout_seconds = 3;
  // Larger values, once compressed, are neither written nor read.
  uint64_t max_value_bytes = uint64_t{8} << 20;
  // A PEM file of authorities to trust in place of the system's.
  std::string ca_file;
  // Proxies for each scheme, and the hosts that need none. The environment is not consulted.
  std::string http_proxy;
  std::string https_proxy;
  std::string no_proxy;

  // For an HTTP server: sent as a bearer token, unless empty.
  std::string token;

  // For S3. An empty endpoint is Amazon's, and without a key requests are not signed.
  std::string endpoint;
  std::string region = "us-east-1";
  std::string access_key_id;
  std::string secret_access_key;
  std::string session_token;

  // If `token` came from a file, each request reads it from there again.
  std::string token_file;
};

}  // namespace foldry::cache
