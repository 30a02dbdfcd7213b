#include "service/cache/libcurl.h"

#include <dlfcn.h>

namespace foldry::cache {
namespace {

// Older releases sign S3's requests in other ways.
constexpr unsigned kOldestLibcurl = 0x075800;

absl::StatusOr<const Libcurl*> LoadOnce() {
  absl::Status missing = absl::FailedPreconditionError(
      "a bucket needs libcurl 7.88 or later as libcurl.so.4; on Debian, install libcurl4");
  void* const library = dlopen("libcurl.so.4", RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) return missing;
  static Libcurl curl;
  bool is_whole = true;
  const auto find = [&]<typename Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(dlsym(library, name));
    is_whole &= function != nullptr;
  };
  find(curl.easy_cleanup, "curl_easy_cleanup");
  find(curl.easy_escape, "curl_easy_escape");
  find(curl.easy_getinfo, "curl_easy_getinfo");
  find(curl.easy_init, "curl_easy_init");
  find(curl.easy_pause, "curl_easy_pause");
  find(curl.easy_setopt, "curl_easy_setopt");
  find(curl.easy_strerror, "curl_easy_strerror");
  find(curl.free, "curl_free");
  find(curl.global_init, "curl_global_init");
  find(curl.multi_add_handle, "curl_multi_add_handle");
  find(curl.multi_cleanup, "curl_multi_cleanup");
  find(curl.multi_info_read, "curl_multi_info_read");
  find(curl.multi_init, "curl_multi_init");
  find(curl.multi_perform, "curl_multi_perform");
  find(curl.multi_poll, "curl_multi_poll");
  find(curl.multi_remove_handle, "curl_multi_remove_handle");
  find(curl.multi_setopt, "curl_multi_setopt");
  find(curl.slist_append, "curl_slist_append");
  find(curl.slist_free_all, "curl_slist_free_all");
  find(curl.url, "curl_url");
  find(curl.url_cleanup, "curl_url_cleanup");
  find(curl.url_get, "curl_url_get");
  find(curl.url_set, "curl_url_set");
  find(curl.version_info, "curl_version_info");
  if (!is_whole || curl.version_info(CURLVERSION_NOW)->version_num < kOldestLibcurl ||
      curl.global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) {
    return missing;
  }
  return &curl;
}

}  // namespace

absl::StatusOr<const Libcurl*> LoadLibcurl() {
  static const absl::StatusOr<const Libcurl*> loaded = LoadOnce();
  return loaded;
}

}  // namespace foldry::cache
