#include "service/cache/tls_stream.h"

#include <arpa/inet.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "core/base/status.h"

namespace foldry::cache {
namespace {

// OpenSSL's own writer for sockets raises SIGPIPE.
int SendQuietly(BIO* writer, const char* bytes, int size) {
  const auto socket =
      static_cast<int>(BIO_get_fd(static_cast<BIO*>(BIO_get_data(writer)), nullptr));
  const auto sent = static_cast<int>(send(socket, bytes, size, MSG_NOSIGNAL));
  BIO_clear_retry_flags(writer);
  if (sent < 0 && (errno == EAGAIN || errno == EINTR)) BIO_set_retry_write(writer);
  return sent;
}

// It sends on the socket of `reader`.
BIO* NewQuietWriter(BIO* reader) {
  static const BIO_METHOD* const method = [] {
    BIO_METHOD* made = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "quiet socket");
    BIO_meth_set_write(made, SendQuietly);
    BIO_meth_set_ctrl(
        made, [](BIO*, int command, long, void*) { return command == BIO_CTRL_FLUSH ? 1L : 0L; });
    return made;
  }();
  BIO* writer = BIO_new(method);
  BIO_set_data(writer, reader);
  BIO_set_init(writer, 1);
  return writer;
}

bool IsAddress(const std::string& host) {
  in6_addr address{};
  return inet_pton(AF_INET, host.c_str(), &address) == 1 ||
         inet_pton(AF_INET6, host.c_str(), &address) == 1;
}

bool IsFor(X509* certificate, const std::string& host) {
  if (IsAddress(host)) return X509_check_ip_asc(certificate, host.c_str(), 0) == 1;
  return X509_check_host(certificate, host.data(), host.size(), 0, nullptr) == 1;
}

}  // namespace

void TlsDeleter::operator()(SSL_CTX* context) const { SSL_CTX_free(context); }
void TlsDeleter::operator()(SSL* session) const { SSL_free(session); }

absl::StatusOr<TlsContext> NewTlsContext(const TlsFiles& files) {
  TlsContext context(SSL_CTX_new(TLS_client_method()));
  if (context == nullptr) return absl::InternalError("OpenSSL cannot start");
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  SSL_CTX_set_mode(context.get(), SSL_MODE_ENABLE_PARTIAL_WRITE);
  // A key that is encrypted would otherwise ask on the terminal.
  SSL_CTX_set_default_passwd_cb(context.get(), [](char*, int, int, void*) { return 0; });
  if (files.ca.empty()) {
    SSL_CTX_set_default_verify_paths(context.get());
  } else if (SSL_CTX_load_verify_file(context.get(), files.ca.c_str()) != 1) {
    return Invalid(files.ca, ": it cannot be read, or holds no certificate in PEM form");
  }
  if (files.cert.empty()) return context;
  if (SSL_CTX_use_certificate_chain_file(context.get(), files.cert.c_str()) != 1) {
    return Invalid(files.cert, ": it cannot be read, or holds no certificate in PEM form");
  }
  if (SSL_CTX_use_PrivateKey_file(context.get(), files.key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context.get()) != 1) {
    return Invalid(files.key, ": it cannot be read, or is not the unencrypted key of ", files.cert);
  }
  return context;
}

TlsStream::TlsStream(const TlsContext& context, int socket, std::vector<std::string> hosts)
    : hosts_(std::move(hosts)), session_(SSL_new(context.get())) {
  BIO* const reader = BIO_new_socket(socket, BIO_NOCLOSE);
  SSL_set_bio(session_.get(), reader, NewQuietWriter(reader));
  if (!IsAddress(hosts_.front())) SSL_set_tlsext_host_name(session_.get(), hosts_.front().c_str());
}

absl::StatusOr<bool> TlsStream::Handshake() {
  ERR_clear_error();
  const absl::StatusOr<size_t> done = Outcome(SSL_connect(session_.get()));
  if (const long fault = SSL_get_verify_result(session_.get()); fault != X509_V_OK) {
    return absl::UnavailableError(
        absl::StrCat("its certificate is not trusted: ", X509_verify_cert_error_string(fault)));
  }
  if (!done.ok()) return done.status();
  if (*done == 0) return false;
  X509* const certificate = SSL_get0_peer_certificate(session_.get());
  const auto is_named = [&](const std::string& host) { return IsFor(certificate, host); };
  if (certificate != nullptr && std::any_of(hosts_.begin(), hosts_.end(), is_named)) return true;
  return absl::UnavailableError(absl::StrCat("its certificate is not for ", hosts_.front()));
}

absl::StatusOr<size_t> TlsStream::Send(absl::string_view bytes) {
  ERR_clear_error();
  const size_t size = std::min<size_t>(bytes.size(), SSL3_RT_MAX_PLAIN_LENGTH);
  return Outcome(SSL_write(session_.get(), bytes.data(), static_cast<int>(size)));
}

absl::StatusOr<size_t> TlsStream::Receive(absl::Span<char> buffer) {
  ERR_clear_error();
  return Outcome(SSL_read(session_.get(), buffer.data(), static_cast<int>(buffer.size())));
}

absl::StatusOr<size_t> TlsStream::Outcome(int result) const {
  if (result > 0) return static_cast<size_t>(result);
  const int error = SSL_get_error(session_.get(), result);
  if (error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE) return size_t{0};
  const char* const reason = ERR_reason_error_string(ERR_get_error());
  return absl::UnavailableError(reason != nullptr ? absl::StrCat("TLS: ", reason)
                                                  : "it closed the connection");
}

}  // namespace foldry::cache
