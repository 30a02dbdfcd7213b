// Nothing here opens a connection.

#include "service/cache/bucket_url.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <utility>

namespace foldry::cache::test {
namespace {

TEST(BucketUrlTest, FindsTheFolder) {
  const std::vector<std::pair<BucketOptions, const char*>> cases = {
      {{.url = "s3://team"}, "https://team.s3.us-east-1.amazonaws.com/"},
      {{.url = "s3://a.b/c//d/", .region = "eu-west-1"},
       "https://s3.eu-west-1.amazonaws.com/a.b/c/d/"},
      {{.url = "s3://team", .region = "cn-north-1"},
       "https://team.s3.cn-north-1.amazonaws.com.cn/"},
      {{.url = "s3://team/a b+~?#%\n", .endpoint = "http://[::1]:9000/"},
       "http://[::1]:9000/team/a%20b%2B~%3F%23%25%0A/"},
      {{.url = "HTTPS://cache.example:8443/a%20b"}, "https://cache.example:8443/a%20b/"},
  };
  for (const auto& [options, url] : cases) EXPECT_EQ(BucketFolderUrl(options).value_or(""), url);
}

TEST(BucketUrlTest, RefusesWithoutQuoting) {
  const std::vector<std::pair<BucketOptions, const char*>> cases = {
      {{.url = "secret"}, "is not a URL of the form s3://"},
      {{.url = "file:///secret"}, "is not a URL"},
      {{.url = "https://me:secret@cache.example"}, "has a user, a password"},
      {{.url = "https://cache.example/?token=secret"}, "a query"},
      {{.url = "https://cache.example", .token = "secret\r\nHost: other"}, "token holds a space"},
      {{.url = "s3://"}, "the bucket's name"},
      {{.url = "s3://key:secret@team"}, "the bucket's name"},
      {{.url = "s3://team/secret/../b"}, "has . or .."},
      {{.url = "s3://team", .token = "secret"}, "takes no token"},
      {{.url = "s3://team", .endpoint = "secret:9000"}, "AWS_ENDPOINT_URL is not a URL"},
      {{.url = "s3://team", .region = "secret.example/"}, "AWS_REGION"},
      {{.url = "s3://team", .secret_access_key = "secret"}, "set both"},
      {{.url = "s3://team", .session_token = "secret\n1"}, "AWS_SESSION_TOKEN"},
  };
  for (const auto& [options, message] : cases) {
    const std::string error = BucketFolderUrl(options).status().ToString();
    EXPECT_THAT(error, testing::HasSubstr(message));
    EXPECT_THAT(error, testing::Not(testing::HasSubstr("secret")));
  }
}

}  // namespace
}  // namespace foldry::cache::test
