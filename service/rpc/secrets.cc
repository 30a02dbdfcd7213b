#include "service/rpc/secrets.h"

#include <fcntl.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/security/tls_certificate_provider.h>
#include <grpcpp/security/tls_credentials_options.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <utility>

#include "core/base/status.h"
#include "service/base/log.h"
#include "service/base/pem.h"

namespace foldry::rpc {
namespace {

using Certificate = std::unique_ptr<X509, decltype(&X509_free)>;

auto ReaderOf(const std::string& pem) {
  return std::unique_ptr<BIO, decltype(&BIO_free)>(
      BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
}

// Null unless all of the certificates can be read.
Certificate FirstCertificate(const std::string& pem) {
  const auto reader = ReaderOf(pem);
  const auto next = [&] {
    return Certificate(PEM_read_bio_X509(reader.get(), nullptr, nullptr, nullptr), X509_free);
  };
  Certificate first = next();
  while (next() != nullptr) {
  }
  if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) first = nullptr;
  ERR_clear_error();
  return first;
}

bool IsKeyOf(const std::string& pem, const Certificate& certificate) {
  // Without one, OpenSSL would ask for a passphrase on the terminal.
  char no_passphrase = '\0';
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      PEM_read_bio_PrivateKey(ReaderOf(pem).get(), nullptr, nullptr, &no_passphrase),
      EVP_PKEY_free);
  const bool matches = key != nullptr && X509_check_private_key(certificate.get(), key.get()) == 1;
  ERR_clear_error();
  return matches;
}

// The descriptor keeps its number, so that a reader of its path gets the old text or the new one.
absl::Status Publish(const std::string& text, UniqueFd& file) {
  UniqueFd fresh = MemoryFile(text);
  if (!fresh.valid() || (file.valid() && dup3(fresh.get(), file.get(), O_CLOEXEC) < 0)) {
    return absl::UnavailableError(absl::StrCat("cannot copy a certificate: ", ErrnoText()));
  }
  if (!file.valid()) file = std::move(fresh);
  return absl::OkStatus();
}

std::string PathOf(const UniqueFd& file) {
  return file.valid() ? absl::StrCat("/proc/self/fd/", file.get()) : "";
}

// Returns whether the change was refused.
bool Report(absl::string_view what, const absl::Status& status) {
  if (status.ok()) {
    log::Write(log::Level::kInfo, "reloaded", {{"what", what}});
  } else {
    log::Write(log::Level::kError, "reload_failed",
               {{"what", what}, {"error", status.message()}, {"effect", "the old ones stay"}});
  }
  return !status.ok();
}

}  // namespace

bool Secrets::Watch::HasSettledOn(const Texts& texts) {
  if (std::exchange(seen, texts) != texts || taken == texts) return false;
  taken = texts;
  return true;
}

Secrets::Texts Secrets::ReadTokens() const {
  FOLDRY_ASSIGN_OR_RETURN(std::string text, ReadTextFile(files_.tokens));
  return std::vector{std::move(text)};
}

Secrets::Texts Secrets::ReadCertificates() const {
  std::vector<std::string> texts;
  FOLDRY_ASSIGN_OR_RETURN(texts.emplace_back(), ReadPem(files_.tls_cert, "CERTIFICATE"));
  FOLDRY_ASSIGN_OR_RETURN(texts.emplace_back(), ReadPem(files_.tls_key, "PRIVATE KEY"));
  FOLDRY_ASSIGN_OR_RETURN(texts.emplace_back(), ReadPem(files_.tls_client_ca, "CERTIFICATE"));
  return texts;
}

absl::Status Secrets::TakeTokens(const Texts& texts) {
  FOLDRY_RETURN_IF_ERROR(texts.status());
  FOLDRY_ASSIGN_OR_RETURN(const std::vector<Token> listed,
                          ParseTokens(texts->at(0), files_.tokens));
  const std::lock_guard lock(mutex_);
  // Later on, that is how the last token is revoked.
  if (listed.empty() && tokens_ == nullptr) {
    return Invalid(files_.tokens, ": it holds no token; write one a line");
  }
  tokens_ = std::make_shared<const Tokens>(listed);
  return absl::OkStatus();
}

absl::Status Secrets::TakeCertificates(const Texts& texts) {
  FOLDRY_RETURN_IF_ERROR(texts.status());
  const std::string& chain = texts->at(0);
  const std::string& key = texts->at(1);
  const std::string& client_ca = texts->at(2);
  constexpr absl::string_view kDamaged = ": a certificate is damaged or cut short; copy it again";
  const Certificate certificate = FirstCertificate(chain);
  if (certificate == nullptr) return Invalid(files_.tls_cert, kDamaged);
  if (!client_ca.empty() && FirstCertificate(client_ca) == nullptr) {
    return Invalid(files_.tls_client_ca, kDamaged);
  }
  if (!IsKeyOf(key, certificate)) {
    return Invalid(files_.tls_key, ": it is not the TLS key of ", files_.tls_cert,
                   "; give that key, without a passphrase");
  }
  if (X509_cmp_current_time(X509_get0_notAfter(certificate.get())) < 0) {
    const std::string cause = files_.tls_cert + ": the certificate has expired; renew it";
    if (identity_.valid()) return Invalid(cause);
    // The server starts all the same, and takes the new one when it comes.
    log::Write(log::Level::kError, "certificate_expired", {{"error", cause}});
    certificate_watch_.is_stale = true;
  }
  if (!client_ca.empty()) FOLDRY_RETURN_IF_ERROR(Publish(client_ca, client_ca_));
  return Publish(absl::StrCat(chain, "\n", key), identity_);
}

absl::Status Secrets::Load() {
  if (!files_.tokens.empty()) {
    token_watch_.taken = ReadTokens();
    FOLDRY_RETURN_IF_ERROR(TakeTokens(token_watch_.taken));
  }
  if (files_.tls_cert.empty()) return absl::OkStatus();
  certificate_watch_.taken = ReadCertificates();
  return TakeCertificates(certificate_watch_.taken);
}

void Secrets::Reload() {
  // A pipe, as from a shell's <(...), can be read only once.
  const auto can_be_read_again = [](const std::string& path) {
    std::error_code missing;
    return path != "-" && !std::filesystem::is_other(path, missing);
  };
  if (!files_.tokens.empty() && can_be_read_again(files_.tokens) &&
      token_watch_.HasSettledOn(ReadTokens())) {
    token_watch_.is_stale = Report("tokens", TakeTokens(token_watch_.taken));
  }
  if (!files_.tls_cert.empty() &&
      std::ranges::all_of(std::array{files_.tls_cert, files_.tls_key, files_.tls_client_ca},
                          can_be_read_again) &&
      certificate_watch_.HasSettledOn(ReadCertificates())) {
    certificate_watch_.is_stale =
        Report("certificates", TakeCertificates(certificate_watch_.taken));
  }
}

std::shared_ptr<const Tokens> Secrets::tokens() const {
  const std::lock_guard lock(mutex_);
  return tokens_;
}

std::shared_ptr<grpc::ServerCredentials> Secrets::Credentials() const {
  if (!identity_.valid()) return grpc::InsecureServerCredentials();
  namespace tls = grpc::experimental;
  tls::TlsServerCredentialsOptions options(std::make_shared<tls::FileWatcherCertificateProvider>(
      PathOf(identity_), PathOf(identity_), PathOf(client_ca_), /*refresh_interval_sec=*/1));
  options.watch_identity_key_cert_pairs();
  if (client_ca_.valid()) {
    options.watch_root_certs();
    options.set_cert_request_type(GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  }
  return tls::TlsServerCredentials(options);
}

}  // namespace foldry::rpc
