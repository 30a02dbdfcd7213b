#include "service/cache/redis_url.h"

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"

namespace foldry::cache {
namespace {

absl::Status BadUrl(absl::string_view cause) {
  return Invalid("the Redis URL ", cause,
                 "; write redis://[[USER]:PASSWORD@]HOST[:PORT][,HOST[:PORT]]...[/DATABASE]");
}

std::string PercentDecoded(absl::string_view text) {
  std::string decoded;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '%' && i + 2 < text.size() && absl::ascii_isxdigit(text[i + 1]) &&
        absl::ascii_isxdigit(text[i + 2])) {
      decoded += absl::HexStringToBytes(text.substr(i + 1, 2));
      i += 2;
    } else {
      decoded += text[i];
    }
  }
  return decoded;
}

}  // namespace

std::string RedisAddress::ToString() const {
  return absl::StrContains(host, ':') ? absl::StrCat("[", host, "]:", port)
                                      : absl::StrCat(host, ":", port);
}

std::optional<RedisAddress> ParseRedisAddress(absl::string_view text) {
  RedisAddress address;
  if (const size_t colon = text.rfind(':'); colon != text.npos && !absl::EndsWith(text, "]")) {
    if (!absl::SimpleAtoi(text.substr(colon + 1), &address.port)) return std::nullopt;
    text = text.substr(0, colon);
  }
  if (address.port < 1 || address.port > 65535) return std::nullopt;
  address.host = std::string(absl::StripSuffix(absl::StripPrefix(text, "["), "]"));
  return address;
}

absl::StatusOr<RedisUrl> ParseRedisUrl(absl::string_view url) {
  url = absl::StripAsciiWhitespace(url);
  RedisUrl parsed;
  parsed.uses_tls =
      absl::ConsumePrefix(&url, "rediss://") || absl::ConsumePrefix(&url, "valkeys://");
  if (!parsed.uses_tls && !absl::ConsumePrefix(&url, "redis://") &&
      !absl::ConsumePrefix(&url, "valkey://")) {
    return BadUrl("does not start with redis:// or rediss://");
  }
  if (const size_t at = url.rfind('@'); at != url.npos) {
    const absl::string_view login = url.substr(0, at);
    const size_t colon = login.find(':');
    // As in redis-cli, a lone word is a password.
    if (colon != login.npos) parsed.user = PercentDecoded(login.substr(0, colon));
    parsed.password = PercentDecoded(colon == login.npos ? login : login.substr(colon + 1));
    url.remove_prefix(at + 1);
  }
  if (absl::StrContains(url, '?')) return BadUrl("has a query");
  if (const size_t slash = url.find('/'); slash != url.npos) {
    const absl::string_view database = url.substr(slash + 1);
    if (!database.empty() &&
        (!absl::SimpleAtoi(database, &parsed.database) || parsed.database < 0)) {
      return BadUrl("has a database that is not a number");
    }
    url = url.substr(0, slash);
  }
  for (const absl::string_view text : absl::StrSplit(url, ',')) {
    const std::optional<RedisAddress> address = ParseRedisAddress(text);
    if (!address) return BadUrl("has a port that is not a number from 1 to 65535");
    if (address->host.empty()) return BadUrl("lacks a host");
    parsed.seeds.push_back(*address);
  }
  return parsed;
}

}  // namespace foldry::cache
