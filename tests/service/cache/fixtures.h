// Keys, values, folders and Redis servers for the tests of the stores.
#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

#include "service/cache/store.h"

namespace foldry::cache::test {

Digest KeyOf(int number);
// Differs with the number, and does not compress.
Value ValueOf(int number, size_t size = 1000);

// Puts the values of [first, last), and flushes.
void Fill(Store& store, int first, int last, size_t size = 1000);
// How many of [first, last) the store has. A wrong value fails the test.
int CountHits(Store& store, int first, int last, size_t size = 1000);

TierStats StatsOf(const Store& store);

// Whether the condition came true within a minute.
bool Eventually(const std::function<bool()>& condition);

// Standard output. A failure fails the test.
std::string OutputOf(const std::vector<std::string>& command);

class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

// A redis-server on a loopback port, which ends with the object or with this process.
class RedisServer {
 public:
  explicit RedisServer(std::vector<std::string> flags = {});
  RedisServer(const RedisServer&) = delete;
  RedisServer& operator=(const RedisServer&) = delete;
  ~RedisServer() { Kill(); }

  void Start();
  void Kill();
  void Signal(int signal) const;

  std::string port() const { return std::to_string(port_); }
  std::string cluster_port() const { return std::to_string(cluster_port_); }
  std::string address() const { return "127.0.0.1:" + port(); }

  // What redis-cli prints for the command, without the last newline.
  std::string Ask(const std::vector<std::string>& command) const;

 private:
  const std::vector<std::string> flags_;
  const TemporaryFolder folder_;
  const int port_;
  const int cluster_port_;
  pid_t process_ = 0;
};

}  // namespace foldry::cache::test
