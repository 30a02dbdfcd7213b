#include "service/cache/bucket_url.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"
#include "service/cache/libcurl.h"

namespace foldry::cache {
namespace {

constexpr absl::string_view kS3Scheme = "s3://";

bool IsWord(absl::string_view text, absl::string_view punctuation) {
  return !text.empty() && std::all_of(text.begin(), text.end(), [&](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains(punctuation, c);
  });
}

// These go into headers, where a line break would start another.
absl::Status CheckCredentials(const BucketOptions& options) {
  const auto check = [](absl::string_view text, const char* name) {
    if (std::all_of(text.begin(), text.end(), absl::ascii_isgraph)) return absl::OkStatus();
    return Invalid(name, " holds a space or a character that is not printable ASCII; remove it");
  };
  if (!IsS3(options)) return check(options.token, "the bucket's token");
  if (!options.token.empty()) {
    return Invalid("an s3:// bucket takes no token; set AWS_ACCESS_KEY_ID and ",
                   "AWS_SECRET_ACCESS_KEY, or give the https:// URL of a folder");
  }
  if (options.access_key_id.empty() != options.secret_access_key.empty()) {
    return Invalid("set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither for a ",
                   "public bucket");
  }
  FOLDRY_RETURN_IF_ERROR(check(options.access_key_id, "AWS_ACCESS_KEY_ID"));
  return check(options.session_token, "AWS_SESSION_TOKEN");
}

absl::StatusOr<std::string> FolderOf(const Libcurl& curl, const std::string& url, const char* name,
                                     const char* form) {
  const std::unique_ptr<CURLU, decltype(curl.url_cleanup)> parsed(curl.url(), curl.url_cleanup);
  const auto part = [&](CURLUPart which) -> std::optional<std::string> {
    char* text = nullptr;
    if (curl.url_get(parsed.get(), which, &text, 0) != CURLUE_OK) return std::nullopt;
    return std::unique_ptr<char, decltype(curl.free)>(text, curl.free).get();
  };
  if (curl.url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK ||
      (part(CURLUPART_SCHEME) != "http" && part(CURLUPART_SCHEME) != "https")) {
    return Invalid(name, " is not a URL of the form ", form);
  }
  if (part(CURLUPART_USER) || part(CURLUPART_PASSWORD) || part(CURLUPART_QUERY) ||
      part(CURLUPART_FRAGMENT)) {
    return Invalid(name, " has a user, a password, a query or a fragment; write ", form,
                   ", and give credentials in their own settings");
  }
  return absl::StrCat(absl::StripSuffix(part(CURLUPART_URL).value_or(""), "/"), "/");
}

absl::StatusOr<std::string> S3Root(const Libcurl& curl, const BucketOptions& options,
                                   absl::string_view bucket) {
  if (!IsWord(bucket, "-._") || !absl::ascii_isalnum(bucket.front())) {
    return Invalid("the bucket's name is not letters, digits, dots and hyphens; write ",
                   "s3://BUCKET[/PREFIX]");
  }
  if (!IsWord(options.region, "-_")) return Invalid("AWS_REGION is not a name such as eu-west-1");
  if (!options.endpoint.empty()) {
    FOLDRY_ASSIGN_OR_RETURN(
        const std::string endpoint,
        FolderOf(curl, options.endpoint, "AWS_ENDPOINT_URL", "https://HOST[:PORT]"));
    return absl::StrCat(endpoint, bucket, "/");
  }
  const std::string host = absl::StrCat("s3.", options.region, ".amazonaws.com",
                                        absl::StartsWith(options.region, "cn-") ? ".cn" : "");
  // Amazon's certificate covers only one more label.
  return IsWord(bucket, "-") ? absl::StrCat("https://", bucket, ".", host, "/")
                             : absl::StrCat("https://", host, "/", bucket, "/");
}

}  // namespace

bool IsS3(const BucketOptions& options) { return absl::StartsWith(options.url, kS3Scheme); }

absl::StatusOr<std::string> BucketFolderUrl(const BucketOptions& options) {
  FOLDRY_ASSIGN_OR_RETURN(const Libcurl* curl, LoadLibcurl());
  FOLDRY_RETURN_IF_ERROR(CheckCredentials(options));
  if (!IsS3(options)) {
    return FolderOf(*curl, options.url, "the bucket",
                    "s3://BUCKET[/PREFIX] or https://HOST[:PORT][/FOLDER]");
  }
  const std::vector<std::string> parts = absl::StrSplit(options.url.substr(kS3Scheme.size()), '/');
  FOLDRY_ASSIGN_OR_RETURN(std::string url, S3Root(*curl, options, parts.front()));
  for (size_t i = 1; i < parts.size(); ++i) {
    if (parts[i].empty()) continue;
    if (parts[i] == "." || parts[i] == "..") {
      return Invalid("the bucket's prefix has . or .. between slashes; remove it");
    }
    // libcurl signs the path as it is given, so it must be escaped as Signature V4 does.
    const std::unique_ptr<char, decltype(curl->free)> escaped(
        curl->easy_escape(nullptr, parts[i].data(), static_cast<int>(parts[i].size())), curl->free);
    absl::StrAppend(&url, escaped.get(), "/");
  }
  return url;
}

}  // namespace foldry::cache
