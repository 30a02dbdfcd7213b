#include "service/cli/client_flags.h"

#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"
#include "service/base/config_file.h"
#include "service/base/pem.h"
#include "service/cli/command.h"
#include "service/cli/console.h"
#include "service/cli/shared_flags.h"
#include "service/rpc/tokens.h"

namespace foldry::cli {

absl::StatusOr<builds::Settings> ClientFlags::OfDropIn(const shim::Command& command) {
  ClientFlags client;
  Flags flags(command.tool->name, "", "", command.environment);
  client.Declare(flags);
  FOLDRY_RETURN_IF_ERROR(
      flags.Apply([&](const std::string& name) { return IsKnownSetting(flags, name); }));
  return client.Resolve(command.environment);
}

void ClientFlags::Declare(Flags& flags) {
  client::RemoteOptions& remote = options_.remote;
  flags.Group("Server");
  flags.Text("--server", "HOST:PORT", remote.server,
             "Use this server, or several with commas between");
  flags.Switch("--no-fallback", no_fallback_, "Fail, and do not compile here, if none answers");
  flags.Switch("--server-tools", server_tools_, "Use its compilers, even if ours are other builds");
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
  options_.local.cache_dir = DefaultCacheDir(flags.environment());
  flags.Text("--cache-dir", "DIR", options_.local.cache_dir, "The cache to use without a server");
  flags.Size("--cache-size", options_.local.disk_cache_bytes, "That cache's quota");
  bucket_.Declare(flags);

  flags.Group("Drop-ins");
  flags.Choice("--optimizer", {"tool", "foldry"}, optimizer_, "Whose optimiser does a tool's -O");

  flags.Group("Workers, without a server");
  DeclareWorkerFlags(flags, options_.local);
  flags.Size("--max-source-size", max_source_bytes_, "The largest input to read");
}

absl::StatusOr<builds::Settings> ClientFlags::Settings() const {
  // Without a folder, paths stay relative, and this process finds them as the user means them.
  FOLDRY_ASSIGN_OR_RETURN(builds::Settings settings, Resolve({Environment::Own().variables}));
  settings.options.remote.leave_open = true;
  settings.options.warn = [](const std::string& message) { PrintMessage("warning", message); };
  return settings;
}

absl::StatusOr<builds::Settings> ClientFlags::Resolve(const Environment& environment) const {
  builds::Settings settings{options_, NewJob(), server_tools_, max_source_bytes_,
                            optimizer_ == "foldry"};
  client::LocalOptions& local = settings.options.local;
  FOLDRY_RETURN_IF_ERROR(CheckWorkerFlags(local));
  local.cache_dir = environment.Absolute(local.cache_dir);
  FOLDRY_ASSIGN_OR_RETURN(local.bucket, bucket_.Resolve(environment));
  local.worker_program = environment.Absolute(local.worker_program);
  client::RemoteOptions& remote = settings.options.remote;
  remote.fallback = !no_fallback_;
  if (remote.server.empty()) return settings;

  std::vector<std::string> servers = absl::StrSplit(remote.server, ',');
  for (std::string& server : servers) {
    absl::string_view path = absl::StripAsciiWhitespace(server);
    if (absl::ConsumePrefix(&path, "unix:")) server = "unix:" + environment.Absolute(path);
  }
  remote.server = absl::StrJoin(servers, ",");
  if (!token_file_.empty()) {
    FOLDRY_ASSIGN_OR_RETURN(const auto tokens,
                            rpc::ReadTokenFile(environment.Absolute(token_file_)));
    remote.token = tokens.front();
  }
  if (tls_cert_file_.empty() != tls_key_file_.empty()) {
    return Invalid("mutual TLS needs both --tls-cert and --tls-key");
  }
  FOLDRY_ASSIGN_OR_RETURN(remote.tls_ca,
                          ReadPem(environment.Absolute(tls_ca_file_), "CERTIFICATE"));
  FOLDRY_ASSIGN_OR_RETURN(remote.tls_cert,
                          ReadPem(environment.Absolute(tls_cert_file_), "CERTIFICATE"));
  FOLDRY_ASSIGN_OR_RETURN(remote.tls_key,
                          ReadPem(environment.Absolute(tls_key_file_), "PRIVATE KEY"));
  return settings;
}

v1::Job ClientFlags::NewJob() const {
  v1::Job job;
  job.set_cache_namespace(cache_namespace_);
  job.set_no_cache(no_cache_);
  return job;
}

}  // namespace foldry::cli
