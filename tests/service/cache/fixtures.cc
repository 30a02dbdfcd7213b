#include "tests/service/cache/fixtures.h"

#include <arpa/inet.h>
#include <gtest/gtest.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <random>
#include <thread>
#include <utility>

#include "absl/strings/ascii.h"
#include "tests/support/process.h"

namespace foldry::cache::test {
namespace {

// The socket stays bound until the process ends, so that nothing else is given the port while its
// server is down. Redis binds beside it, since both reuse the address and this one does not listen.
int ReservePort() {
  const int holder = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const int on = 1;
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  EXPECT_EQ(bind(holder, reinterpret_cast<sockaddr*>(&address), size), 0);
  setsockopt(holder, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  getsockname(holder, reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin_port);
}

}  // namespace

Digest KeyOf(int number) { return Sha256(std::to_string(number)); }

Value ValueOf(int number, size_t size) {
  std::minstd_rand random(number + 1);
  std::string value(size, '\0');
  char* bytes = value.data();
  for (size_t i = 0; i < size; ++i) bytes[i] = static_cast<char>(random() >> 8);
  return std::make_shared<std::string>(std::move(value));
}

void Fill(Store& store, int first, int last, size_t size) {
  for (int i = first; i < last; ++i) store.Put(KeyOf(i), ValueOf(i, size));
  store.Flush();
}

int CountHits(Store& store, int first, int last, size_t size) {
  std::vector<Digest> keys;
  for (int i = first; i < last; ++i) keys.push_back(KeyOf(i));
  int count = 0;
  int number = first;
  for (const std::optional<Hit>& hit : store.GetMany(keys)) {
    if (hit) {
      EXPECT_TRUE(*hit->value == *ValueOf(number, size)) << "a wrong value for " << number;
      ++count;
    }
    ++number;
  }
  return count;
}

TierStats StatsOf(const Store& store) { return store.Stats().at(0); }

bool Eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return true;
}

std::string OutputOf(const std::vector<std::string>& command) {
  const absl::StatusOr<std::string> output = foldry::test::RunProgram(command);
  EXPECT_TRUE(output.ok()) << output.status();
  return std::string(absl::StripTrailingAsciiWhitespace(output.value_or("")));
}

TemporaryFolder::TemporaryFolder() : path_(testing::TempDir() + "foldry-XXXXXX") {
  EXPECT_NE(mkdtemp(path_.data()), nullptr);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

RedisServer::RedisServer(std::vector<std::string> flags)
    : flags_(std::move(flags)), port_(ReservePort()), cluster_port_(ReservePort()) {
  Start();
}

void RedisServer::Start() {
  std::vector<std::string> command = {"setpriv", "--pdeathsig", "KILL", "redis-server"};
  command.insert(command.end(),
                 {"--bind", "127.0.0.1", "--port", port(), "--cluster-port", cluster_port(),
                  "--dir", folder_.path(), "--save", "", "--logfile", "log"});
  command.insert(command.end(), flags_.begin(), flags_.end());
  const absl::StatusOr<pid_t> process = foldry::test::Spawn(command, 0, 1, 2);
  ASSERT_TRUE(process.ok()) << process.status();
  process_ = *process;
  ASSERT_TRUE(Eventually([&] {
    return foldry::test::RunProgram({"redis-cli", "-p", port(), "ping"}).ok();
  })) << "redis-server did not start; ./dev setup installs it";
}

void RedisServer::Kill() {
  if (process_ == 0) return;
  Signal(SIGKILL);
  waitpid(std::exchange(process_, 0), nullptr, 0);
}

void RedisServer::Signal(int signal) const {
  ASSERT_GT(process_, 0);
  kill(process_, signal);
}

std::string RedisServer::Ask(const std::vector<std::string>& command) const {
  std::vector<std::string> words = {"redis-cli", "-p", port()};
  words.insert(words.end(), command.begin(), command.end());
  return OutputOf(words);
}

}  // namespace foldry::cache::test
