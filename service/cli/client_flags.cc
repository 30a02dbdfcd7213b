#include "service/cli/client_flags.h"

#include <cstdlib>
#include <utility>

#include "core/base/status.h"
#include "service/base/files.h"
#include "service/cli/command.h"
#include "service/cli/console.h"
#include "service/cli/shared_flags.h"
#include "service/rpc/tokens.h"

namespace foldry::cli {
namespace {

std::string DefaultCacheDir() {
  if (const char* caches = std::getenv("XDG_CACHE_HOME"); caches != nullptr && *caches == '/') {
    return absl::StrCat(caches, "/foldry");
  }
  const char* home = std::getenv("HOME");
  return home != nullptr && *home == '/' ? absl::StrCat(home, "/.cache/foldry") : "";
}

}  // namespace

absl::StatusOr<ClientFlags> ClientFlags::FromEnvironment() {
  ClientFlags client;
  Flags flags("spirv-opt", "", "");
  client.Declare(flags);
  if (ParseFlags(flags, {})) return Invalid("correct the setting above");
  return client;
}

void ClientFlags::Declare(Flags& flags) {
  client::RemoteOptions& remote = options_.remote;
  flags.Group("Server");
  flags.Text("--server", "HOST:PORT", remote.server,
             "Use this server, or several with commas between");
  flags.Switch("--no-fallback", no_fallback_, "Fail, and do not compile here, if none answers");
  flags.Seconds("--timeout", remote.timeout_seconds, "How long a server may stay silent");
  flags.Seconds("--wait", remote.wait_seconds, "How long to keep trying while none answers");
  flags.Text("--token-file", "FILE", token_file_, "Send the first token in this file");
  flags.Switch("--tls", remote.tls, "Use TLS, trusting the system's authorities");
  flags.Text("--tls-ca", "FILE", tls_ca_file_, "Use TLS, trusting this authority");
  flags.Text("--tls-cert", "FILE", tls_cert_file_, "This client's certificate, for mutual TLS");
  flags.Text("--tls-key", "FILE", tls_key_file_, "This client's private key");
  flags.Text("--tls-name", "NAME", remote.tls_name, "The name in the server's certificate");

  flags.Group("Cache");
  flags.Switch("--no-cache", no_cache_, "Neither read nor write any cache");
  flags.Text("--namespace", "NAME", cache_namespace_, "Share results only within this namespace");
  options_.local.cache_dir = DefaultCacheDir();
  flags.Text("--cache-dir", "DIR", options_.local.cache_dir, "The cache to use without a server");
  flags.Size("--cache-size", options_.local.disk_cache_bytes, "That cache's quota");

  flags.Group("Workers, without a server");
  DeclareWorkerFlags(flags, options_.local);
  flags.Size("--max-source-size", max_source_bytes_, "The largest input to read");
}

absl::StatusOr<client::Options> ClientFlags::Options() const {
  client::Options options = options_;
  client::RemoteOptions& remote = options.remote;
  remote.fallback = !no_fallback_;
  remote.leave_open = true;
  options.warn = [](const std::string& message) { PrintMessage("warning", message); };
  FOLDRY_RETURN_IF_ERROR(CheckWorkerFlags(options.local));
  if (remote.server.empty()) return options;

  if (!token_file_.empty()) {
    FOLDRY_ASSIGN_OR_RETURN(const auto tokens, rpc::ReadTokenFile(token_file_));
    remote.token = tokens.front();
  }
  if (tls_cert_file_.empty() != tls_key_file_.empty()) {
    return Invalid("mutual TLS needs both --tls-cert and --tls-key");
  }
  FOLDRY_ASSIGN_OR_RETURN(remote.tls_ca, ReadPem(tls_ca_file_, "CERTIFICATE"));
  FOLDRY_ASSIGN_OR_RETURN(remote.tls_cert, ReadPem(tls_cert_file_, "CERTIFICATE"));
  FOLDRY_ASSIGN_OR_RETURN(remote.tls_key, ReadPem(tls_key_file_, "PRIVATE KEY"));
  return options;
}

v1::Job ClientFlags::NewJob() const {
  v1::Job job;
  job.set_cache_namespace(cache_namespace_);
  job.set_no_cache(no_cache_);
  return job;
}

absl::StatusOr<std::string> ClientFlags::ReadSource(const std::string& path) const {
  absl::StatusOr<std::string> source = ReadFile(path, max_source_bytes_);
  if (!absl::IsOutOfRange(source.status())) return source;
  return absl::OutOfRangeError(absl::StrCat(
      source.status().message(), " (", FormatBytes(max_source_bytes_), "); see --max-source-size"));
}

}  // namespace foldry::cli
