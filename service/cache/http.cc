#include "service/cache/http.h"

#include <sys/socket.h>

#include <algorithm>
#include <list>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "service/cache/bucket_url.h"
#include "service/cache/digest.h"
#include "service/cache/secret_file.h"

namespace foldry::cache {
namespace {

// For each thread that calls Run.
constexpr size_t kRequestsAtOnce = 16;
// An error's body is wanted only for the code near its start.
constexpr size_t kErrorBodyBytes = 1024;
// How soon a transfer that waits for its share of the budget asks again.
constexpr int kPauseMilliseconds = 5;

absl::Status Silence() { return absl::DeadlineExceededError("it did not answer in time"); }

// Workers that are started meanwhile must not inherit it.
curl_socket_t OpenSocket(void* /*unused*/, curlsocktype /*purpose*/, curl_sockaddr* address) {
  return socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
}

}  // namespace

// One request in progress.
class HttpClient::Transfer {
 public:
  Transfer(HttpClient& client, CURLM* connections, const HttpRequest& request, size_t index)
      : curl_(client.curl_),
        options_(client.options_),
        connections_(connections),
        index_(index),
        share_(client.budget_),
        easy_(curl_.easy_init()) {
    SetRoute(request.url);
    SetCredentials(request.body);
    Set(CURLOPT_WRITEFUNCTION, &Receive);
    Set(CURLOPT_WRITEDATA, this);
    if (!request.body.empty()) {
      // Unlike an upload's callback, this lets libcurl send again if a kept connection has closed.
      Set(CURLOPT_CUSTOMREQUEST, "PUT");
      Set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
      Set(CURLOPT_POSTFIELDS, request.body.data());
      AddHeader("Content-Type: application/octet-stream");
    }
    Set(CURLOPT_HTTPHEADER, headers_);
    curl_.multi_add_handle(connections_, easy_);
  }
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer() {
    curl_.multi_remove_handle(connections_, easy_);
    curl_.easy_cleanup(easy_);
    curl_.slist_free_all(headers_);
  }

  size_t index() const { return index_; }
  const CURL* easy() const { return easy_; }

  // Returns whether it was waiting for its share of the budget.
  bool Resume() {
    if (!std::exchange(is_paused_, false)) return false;
    curl_.easy_pause(easy_, CURLPAUSE_CONT);
    return true;
  }

  absl::StatusOr<HttpResponse> Finish(CURLcode code) {
    if (is_too_large_) return absl::OutOfRangeError("a value is over the cap");
    // These fixed texts, unlike libcurl's detailed ones, cannot quote a proxy's password.
    switch (code) {
      case CURLE_OK:
        return HttpResponse{Status(), std::move(body_)};
      case CURLE_GOT_NOTHING:
      case CURLE_PARTIAL_FILE:
      case CURLE_RECV_ERROR:
      case CURLE_SEND_ERROR:
        return absl::AbortedError(curl_.easy_strerror(code));
      case CURLE_PEER_FAILED_VERIFICATION:
        return absl::UnavailableError(
            "its certificate is for another name, or from an authority that --bucket-ca must give");
      default:
        return absl::UnavailableError(curl_.easy_strerror(code));
    }
  }

 private:
  template <typename Argument>
  void Set(CURLoption option, Argument argument) {
    curl_.easy_setopt(easy_, option, argument);
  }

  void AddHeader(const std::string& line) { headers_ = curl_.slist_append(headers_, line.c_str()); }

  void SetRoute(const std::string& url) {
    Set(CURLOPT_URL, url.c_str());
    Set(CURLOPT_USERAGENT, "foldry/" FOLDRY_VERSION);
    Set(CURLOPT_NOSIGNAL, 1L);
    Set(CURLOPT_TCP_KEEPALIVE, 1L);
    Set(CURLOPT_OPENSOCKETFUNCTION, &OpenSocket);
    // With HTTP/2, libcurl would buffer megabytes for a transfer that is paused.
    Set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    // Otherwise a transfer that is given up waits for a silent name server.
    Set(CURLOPT_QUICK_EXIT, 1L);
#endif
    const bool is_secure = absl::StartsWith(url, "https:");
    Set(CURLOPT_PROXY, (is_secure ? options_.https_proxy : options_.http_proxy).c_str());
    Set(CURLOPT_NOPROXY, options_.no_proxy.c_str());
    // With a folder of authorities as well, libcurl parses the file anew for each connection.
    Set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
    if (!options_.ca_file.empty()) Set(CURLOPT_CAINFO, options_.ca_file.c_str());
  }

  void SetCredentials(absl::string_view body) {
    // A line break would start another header.
    const std::string token = LatestSecret(options_.token_file, options_.token);
    if (!token.empty() && std::ranges::all_of(token, absl::ascii_isgraph)) {
      AddHeader("Authorization: Bearer " + token);
    }
    if (!IsS3(options_) || options_.access_key_id.empty()) return;
    Set(CURLOPT_AWS_SIGV4, absl::StrCat("aws:amz:", options_.region, ":s3").c_str());
    Set(CURLOPT_USERNAME, options_.access_key_id.c_str());
    Set(CURLOPT_PASSWORD, options_.secret_access_key.c_str());
    // S3 requires this header. libcurl 7.88 signs it, but does not add it.
    AddHeader("x-amz-content-sha256: " + ToHex(Sha256(body)));
    if (!options_.session_token.empty()) {
      AddHeader("x-amz-security-token: " + options_.session_token);
    }
  }

  int Status() const {
    long status = 0;
    curl_.easy_getinfo(easy_, CURLINFO_RESPONSE_CODE, &status);
    return static_cast<int>(status);
  }

  static size_t Receive(char* bytes, size_t /*one*/, size_t size, void* self) {
    return static_cast<Transfer*>(self)->Keep({bytes, size});
  }

  // Returns what libcurl's write callback does: the size to go on, and 0 to give up.
  size_t Keep(absl::string_view bytes) {
    if (Status() != 200) {
      absl::StrAppend(&body_, bytes.substr(0, kErrorBodyBytes - body_.size()));
      return bytes.size();
    }
    curl_off_t announced = -1;
    curl_.easy_getinfo(easy_, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &announced);
    const uint64_t most = announced < 0 ? options_.max_value_bytes : announced;
    is_too_large_ = most > options_.max_value_bytes || body_.size() + bytes.size() > most;
    if (is_too_large_) return 0;
    is_paused_ = !share_.Take(most, /*deadline=*/{});
    if (is_paused_) return CURL_WRITEFUNC_PAUSE;
    if (announced > 0) body_.reserve(most);
    absl::StrAppend(&body_, bytes);
    return bytes.size();
  }

  const Libcurl& curl_;
  const BucketOptions& options_;
  CURLM* const connections_;
  const size_t index_;
  ReadBudget::Share share_;
  CURL* const easy_;
  curl_slist* headers_ = nullptr;
  std::string body_;
  bool is_paused_ = false;
  bool is_too_large_ = false;
};

HttpClient::Connections HttpClient::TakeConnections() {
  if (const std::lock_guard lock(mutex_); !idle_.empty()) {
    Connections connections = std::move(idle_.back());
    idle_.pop_back();
    return connections;
  }
  Connections connections(curl_.multi_init(), curl_.multi_cleanup);
  curl_.multi_setopt(connections.get(), CURLMOPT_MAXCONNECTS, long{kRequestsAtOnce});
  return connections;
}

void HttpClient::Run(absl::Span<const HttpRequest> requests, Clock::time_point deadline,
                     Done done) {
  Connections connections = TakeConnections();
  CURLM* const multi = connections.get();
  std::list<Transfer> running;
  size_t next = 0;
  while (multi != nullptr && (next < requests.size() || !running.empty())) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
    if (left <= 0) break;
    for (; next < requests.size() && running.size() < kRequestsAtOnce; ++next) {
      running.emplace_back(*this, multi, requests[next], next);
    }
    const size_t started = running.size();
    int unused = 0;
    curl_.multi_perform(multi, &unused);
    while (const CURLMsg* message = curl_.multi_info_read(multi, &unused)) {
      const auto ended = std::find_if(running.begin(), running.end(), [&](const Transfer& each) {
        return each.easy() == message->easy_handle;
      });
      done(ended->index(), ended->Finish(message->data.result));
      running.erase(ended);
    }
    int wait = static_cast<int>(left);
    for (Transfer& transfer : running) {
      if (transfer.Resume()) wait = kPauseMilliseconds;
    }
    if (running.size() == started) curl_.multi_poll(multi, nullptr, 0, wait, nullptr);
  }
  for (; !running.empty(); running.pop_front()) done(running.front().index(), Silence());
  for (; next < requests.size(); ++next) done(next, Silence());
  if (multi == nullptr) return;
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(connections));
}

}  // namespace foldry::cache
