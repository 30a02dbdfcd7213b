#include "service/cli/bucket_flags.h"

#include <initializer_list>

#include "absl/strings/ascii.h"
#include "core/base/status.h"
#include "service/base/files.h"
#include "service/base/pem.h"
#include "service/cache/bucket_url.h"
#include "service/cli/flags.h"

namespace foldry::cli {

void BucketFlags::Declare(Flags& flags) {
  flags.Text("--bucket", "URL", options_.url, "Share results: s3://BUCKET/PREFIX, or an HTTP URL");
  flags.Switch("--bucket-read-only", options_.read_only, "Write nothing to it");
  flags.Text("--bucket-token-file", "FILE", options_.token_file,
             "The bearer token for an HTTP URL");
  flags.Text("--bucket-ca", "FILE", options_.ca_file, "The authority to trust for it");
  flags.Seconds("--bucket-timeout", options_.timeout_seconds, "The longest that a lookup waits");
  flags.Size("--bucket-max-value", options_.max_value_bytes, "The largest entry to put there");
}

absl::StatusOr<cache::BucketOptions> BucketFlags::Resolve(const Environment& environment) const {
  if (options_.url.empty()) return cache::BucketOptions();
  if (options_.timeout_seconds <= 0) return Invalid("--bucket-timeout must be above 0");
  cache::BucketOptions options = options_;
  // The first of the variables that is set counts.
  const auto read = [&](std::string& target, std::initializer_list<const char*> names) {
    for (const char* name : names) {
      const absl::string_view value = absl::StripAsciiWhitespace(environment.Get(name));
      if (value.empty()) continue;
      target = std::string(value);
      return;
    }
  };
  // As in curl, HTTP_PROXY does not count: a CGI server sets it from a request's header.
  read(options.http_proxy, {"http_proxy"});
  read(options.https_proxy, {"https_proxy", "HTTPS_PROXY"});
  read(options.no_proxy, {"no_proxy", "NO_PROXY"});
  if (cache::IsS3(options)) {
    read(options.endpoint, {"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"});
    read(options.region, {"AWS_REGION", "AWS_DEFAULT_REGION"});
    read(options.access_key_id, {"AWS_ACCESS_KEY_ID"});
    read(options.secret_access_key, {"AWS_SECRET_ACCESS_KEY"});
    read(options.session_token, {"AWS_SESSION_TOKEN"});
    if (options.ca_file.empty()) read(options.ca_file, {"AWS_CA_BUNDLE"});
  }
  options.ca_file = environment.Absolute(options.ca_file);
  FOLDRY_RETURN_IF_ERROR(ReadPem(options.ca_file, "CERTIFICATE").status());
  if (!options.token_file.empty()) {
    options.token_file = environment.Absolute(options.token_file);
    FOLDRY_ASSIGN_OR_RETURN(options.token, ReadTextFile(options.token_file));
    absl::StripAsciiWhitespace(&options.token);
  }
  FOLDRY_RETURN_IF_ERROR(cache::BucketFolderUrl(options).status());
  return options;
}

}  // namespace foldry::cli
