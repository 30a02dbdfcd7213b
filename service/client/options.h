// How a client reaches its servers, and what it does without one.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "service/cache/bucket_options.h"

namespace foldry::client {

struct RemoteOptions {
  // HOST:PORT or unix:PATH, or several with commas between. Every address of a name is a replica.
  // Empty compiles locally.
  std::string server;
  // Sent as a bearer token, unless empty.
  std::string token;
  // Use TLS with the system's roots. Any of the PEM texts below implies it.
  bool tls = false;
  std::string tls_ca;
  std::string tls_cert;
  std::string tls_key;
  // The name to expect in the server's certificate, if not the host's.
  std::string tls_name;
  // How long to wait for a connection, and for a silent server to answer a ping.
  double timeout_seconds = 5;
  // How long to keep trying while no server answers.
  double wait_seconds = 0;
  // Compile locally when no server answers.
  bool fallback = true;
  // For a process that exits after one batch: leave calls and connections for the exit to close.
  // To close them in order waits for gRPC's threads, which adds much to a hit.
  bool leave_open = false;
};

struct LocalOptions {
  // Empty keeps nothing on disk.
  std::string cache_dir;
  uint64_t disk_cache_bytes = uint64_t{10} << 30;
  // 0 stands for one a core.
  uint32_t workers = 0;
  // Empty looks for foldry-worker beside this program, and then where it was installed.
  std::string worker_program;
  // Empty looks on PATH.
  std::string spirv_opt;
  std::string spirv_val;
  double job_seconds = 60;
  uint64_t job_memory_bytes = uint64_t{2} << 30;
  // The paths of tools by their names, such as "glslc". A path above counts before one here.
  std::map<std::string, std::string> tools = {};
  // Shares results with other machines, behind the disk.
  cache::BucketOptions bucket = {};
};

struct Options {
  RemoteOptions remote;
  LocalOptions local;
  // Takes a line for the user, from any thread. May be empty.
  std::function<void(const std::string& message)> warn;
};

}  // namespace foldry::client
