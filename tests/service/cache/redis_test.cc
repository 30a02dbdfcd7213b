#include "service/cache/redis.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <csignal>
#include <mutex>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "service/cache/redis_url.h"
#include "tests/service/cache/fixtures.h"

namespace foldry::cache::test {
namespace {

using std::chrono::milliseconds;
using testing::HasSubstr;
using testing::Not;

std::string NameOf(int number) { return "foldry:1:" + ToHex(KeyOf(number)); }

class RedisTest : public testing::Test {
 protected:
  // The timeout is long, so that only the tests of silence depend on the machine's load.
  RedisOptions Options(const std::string& rest_of_url) {
    return {.url = "redis://" + rest_of_url,
            .timeout = milliseconds(30'000),
            .cooldown = milliseconds(20),
            .warn = [this](absl::string_view line) {
              const std::lock_guard lock(mutex_);
              absl::StrAppend(&log_, line, "\n");
            }};
  }

  std::shared_ptr<Store> Open(const std::string& rest_of_url) {
    return *OpenRedisStore(Options(rest_of_url));
  }

  std::string Log() {
    const std::lock_guard lock(mutex_);
    return log_;
  }

 private:
  std::mutex mutex_;
  std::string log_;
};

TEST(RedisUrlTest, ReadsEveryPart) {
  const RedisUrl url = *ParseRedisUrl("redis://me:p%40ss/@:w%@a,[::1]:7000,b:1/3\n");
  EXPECT_EQ(url.user, "me");
  EXPECT_EQ(url.password, "p@ss/@:w%");
  EXPECT_EQ(url.database, 3);
  ASSERT_EQ(url.seeds.size(), 3);
  EXPECT_EQ(url.seeds[0].ToString(), "a:6379");
  EXPECT_EQ(url.seeds[1].host, "::1");
  EXPECT_EQ(url.seeds[1].port, 7000);
}

TEST(RedisUrlTest, RefusesWithoutQuoting) {
  for (const char* url :
       {"secret", "http://:secret@a", "redisss://:secret@a", "redis://:secret@", "redis://a:secret",
        "redis://a/secret", "redis://a?password=secret", "redis://:secret@a:70000"}) {
    const absl::Status status = ParseRedisUrl(url).status();
    EXPECT_FALSE(status.ok()) << url;
    EXPECT_THAT(status.ToString(), Not(HasSubstr("secret")));
  }
}

TEST_F(RedisTest, ReplicasShareValues) {
  const RedisServer redis;
  RedisOptions options = Options(redis.address() + "/2");
  options.time_to_live = std::chrono::hours(1);
  (*OpenRedisStore(options))->Put(KeyOf(0), ValueOf(0));
  const auto store = Open(redis.address() + "/2");
  EXPECT_EQ(store->Get(KeyOf(0))->tier, Tier::kShared);
  EXPECT_GT(std::stoi(redis.Ask({"-n", "2", "TTL", NameOf(0)})), 3000);
  Fill(*store, 1, 1000);
  EXPECT_EQ(CountHits(*store, 0, 1100), 1000);
  EXPECT_EQ(CountHits(*Open(redis.address()), 0, 10), 0);
}

TEST_F(RedisTest, LogsInWithAPasswordOrAsAUser) {
  const RedisServer redis(
      {"--requirepass", "sesame", "--user", "farm", "on", ">p@ss", "~foldry:*", "+get", "+set"});
  Fill(*Open(":sesame@" + redis.address()), 0, 5);
  EXPECT_EQ(CountHits(*Open("farm:p%40ss@" + redis.address()), 0, 5), 5);
  RedisOptions apart = Options("farm@" + redis.address());
  apart.password = "p@ss";
  EXPECT_EQ(CountHits(**OpenRedisStore(apart), 0, 5), 5);

  for (const char* login : {"", ":hunter2@"}) {
    const auto store = Open(login + redis.address());
    for (int i = 0; i < 5; ++i) EXPECT_FALSE(store->Get(KeyOf(i)));
    EXPECT_FALSE(StatsOf(*store).healthy);
  }
  EXPECT_THAT(Log(), HasSubstr("it wants a password"));
  EXPECT_THAT(Log(), HasSubstr("it refused the user, the password"));
  EXPECT_THAT(Log(), Not(HasSubstr("hunter2")));
}

TEST_F(RedisTest, DamagedMisplacedAndForeignValuesAreMisses) {
  const RedisServer redis;
  const auto store = Open(redis.address());
  Fill(*store, 0, 5);
  redis.Ask({"SETRANGE", NameOf(0), "500", "damage"});
  redis.Ask({"COPY", NameOf(4), NameOf(1), "REPLACE"});
  redis.Ask({"SET", NameOf(2), ""});
  redis.Ask({"LPUSH", NameOf(5), "a list"});
  EXPECT_EQ(CountHits(*store, 0, 6), 2);
  EXPECT_EQ(StatsOf(*store).damaged, 3);
  Fill(*store, 0, 6);
  EXPECT_EQ(CountHits(*store, 0, 6), 6);
}

TEST_F(RedisTest, LargeValuesAreNeitherWrittenNorRead) {
  const RedisServer redis;
  RedisOptions options = Options(redis.address());
  options.max_value_bytes = 10'000;
  const auto capped = *OpenRedisStore(options);
  Fill(*capped, 0, 1, 20'000);
  EXPECT_EQ(redis.Ask({"DBSIZE"}), "0");
  EXPECT_EQ(StatsOf(*capped).dropped_writes, 1);

  const auto store = Open(redis.address());
  Fill(*store, 0, 1, 3'000'000);
  EXPECT_EQ(CountHits(*store, 0, 1, 3'000'000), 1);
  for (int i = 0; i < 5; ++i) EXPECT_FALSE(capped->Get(KeyOf(0)));
  EXPECT_TRUE(StatsOf(*capped).healthy);
}

TEST_F(RedisTest, AFullRedisIsStillRead) {
  const RedisServer redis;
  const auto store = Open(redis.address());
  Fill(*store, 0, 5);
  redis.Ask({"CONFIG", "SET", "maxmemory", "1"});
  Fill(*store, 5, 10);
  EXPECT_EQ(CountHits(*store, 0, 10), 5);
  EXPECT_EQ(StatsOf(*store).dropped_writes, 5);
  EXPECT_THAT(Log(), HasSubstr("OOM"));
  EXPECT_FALSE(StatsOf(*store).healthy);
  redis.Ask({"CONFIG", "SET", "maxmemory", "0"});
  Fill(*store, 5, 10);
  EXPECT_TRUE(StatsOf(*store).healthy);
}

TEST_F(RedisTest, ALimitThatDropsEveryWriteIsUnhealthy) {
  const RedisServer redis;
  RedisOptions options = Options(redis.address());
  options.max_value_bytes = 500;
  const auto store = *OpenRedisStore(options);
  Fill(*store, 0, 100);
  EXPECT_FALSE(StatsOf(*store).healthy);
  Fill(*store, 0, 1, 100);
  EXPECT_TRUE(StatsOf(*store).healthy);
  EXPECT_EQ(StatsOf(*store).writes, 1);
}

TEST_F(RedisTest, AfterAFailoverWritesGoToTheNextHost) {
  const RedisServer old_primary;
  const RedisServer new_primary;
  const auto store = Open(old_primary.address() + "," + new_primary.address());
  Fill(*store, 0, 5);
  old_primary.Ask({"REPLICAOF", "127.0.0.1", new_primary.port()});
  Fill(*store, 5, 15);
  EXPECT_EQ(new_primary.Ask({"DBSIZE"}), "10");
  EXPECT_EQ(StatsOf(*store).dropped_writes, 0);
}

// As with a managed Redis, the address leads to the new primary while old connections stay open.
TEST_F(RedisTest, AfterAFailoverTheAddressIsConnectedToAgain) {
  const RedisServer old_primary;
  const RedisServer new_primary;
  const auto store = Open(old_primary.address());
  Fill(*store, 0, 5);
  old_primary.Ask({"REPLICAOF", "127.0.0.1", new_primary.port()});
  ASSERT_EQ(old_primary.Ask({"CONFIG", "SET", "port", old_primary.cluster_port()}), "OK");
  ASSERT_EQ(new_primary.Ask({"CONFIG", "SET", "port", old_primary.port()}), "OK");
  Fill(*store, 5, 15);
  EXPECT_EQ(StatsOf(*store).dropped_writes, 0);
  EXPECT_EQ(CountHits(*Open(old_primary.address()), 0, 15), 10);
}

TEST_F(RedisTest, AReplicaIsReadAndIsUnhealthy) {
  const RedisServer replica;
  const auto store = Open(replica.address());
  Fill(*store, 0, 5);
  // Nothing listens on that port.
  replica.Ask({"REPLICAOF", "127.0.0.1", replica.cluster_port()});
  for (int i = 5; i < 10; ++i) Fill(*store, i, i + 1);
  EXPECT_EQ(CountHits(*store, 0, 10), 5);
  EXPECT_FALSE(StatsOf(*store).healthy);
  EXPECT_THAT(Log(), HasSubstr("READONLY"));
}

TEST_F(RedisTest, ADroppedIdleConnectionCostsNoMiss) {
  const RedisServer redis;
  const auto store = Open(redis.address());
  Fill(*store, 0, 5);
  redis.Ask({"CLIENT", "KILL", "TYPE", "normal"});
  EXPECT_EQ(CountHits(*store, 0, 5), 5);
}

TEST_F(RedisTest, RefusalOpensTheBreakerAndAReturnClosesIt) {
  RedisServer redis;
  const auto store = Open(redis.address());
  redis.Kill();
  for (int i = 0; i < 100; ++i) EXPECT_FALSE(store->Get(KeyOf(i)));
  EXPECT_EQ(StatsOf(*store).errors, 2);
  redis.Start();
  ASSERT_TRUE(Eventually([&] { return StatsOf(*store).healthy; }));
  Fill(*store, 0, 5);
  EXPECT_EQ(CountHits(*store, 0, 5), 5);
  EXPECT_THAT(Log(), HasSubstr("works again"));
}

TEST_F(RedisTest, SilenceCostsTwoWaitsAndLateRepliesAreNotMistaken) {
  const RedisServer redis;
  Fill(*Open(redis.address()), 0, 100);
  RedisOptions options = Options(redis.address());
  options.timeout = milliseconds(200);
  const auto store = *OpenRedisStore(options);
  ASSERT_TRUE(Eventually([&] { return CountHits(*store, 0, 1) == 1; }));
  const uint64_t errors = StatsOf(*store).errors;
  redis.Signal(SIGSTOP);
  for (int i = 0; i < 100; ++i) EXPECT_FALSE(store->Get(KeyOf(i)));
  EXPECT_EQ(StatsOf(*store).errors, errors + 2);
  redis.Signal(SIGCONT);
  EXPECT_TRUE(Eventually([&] { return CountHits(*store, 0, 100) == 100; }));
  EXPECT_EQ(StatsOf(*store).damaged, 0);
}

// SIGPIPE keeps its default action in this program, so one would end it.
TEST_F(RedisTest, AResetInMidWriteDropsOnlyThatWrite) {
  const RedisServer redis({"--proto-max-bulk-len", "1mb"});
  const auto store = Open(redis.address());
  Fill(*store, 0, 1, 7'000'000);
  EXPECT_EQ(StatsOf(*store).dropped_writes, 1);
  EXPECT_TRUE(Eventually([&] {
    Fill(*store, 1, 5);
    return CountHits(*store, 1, 5) == 4;
  }));
}

class ClusterTest : public RedisTest {
 protected:
  struct Node : RedisServer {
    Node()
        : RedisServer({"--cluster-enabled", "yes", "--cluster-require-full-coverage", "no",
                       "--repl-diskless-sync-delay", "0", "--bind", "127.0.0.1", "127.0.0.2"}) {}
    std::string Id() const { return Ask({"CLUSTER", "MYID"}); }
    bool Knows(const Node& other) const {
      return absl::StrContains(Ask({"CLUSTER", "NODES"}), other.Id());
    }
  };

  void SetUp() override {
    nodes_[0].Ask({"CLUSTER", "ADDSLOTSRANGE", "0", "5000"});
    nodes_[1].Ask({"CLUSTER", "ADDSLOTSRANGE", "5001", "11000"});
    nodes_[2].Ask({"CLUSTER", "ADDSLOTSRANGE", "11001", "16383"});
    for (int i = 0; i < 4; ++i) {
      nodes_[i].Ask({"CLUSTER", "SET-CONFIG-EPOCH", std::to_string(i + 1)});
    }
    for (const Node& node : nodes_) {
      for (const Node& other : nodes_) {
        node.Ask({"CLUSTER", "MEET", "127.0.0.1", other.port(), other.cluster_port()});
      }
    }
    for (const Node& node : nodes_) {
      ASSERT_TRUE(Eventually([&] {
        const std::string info = node.Ask({"CLUSTER", "INFO"});
        return absl::StrContains(info, "cluster_state:ok") &&
               absl::StrContains(info, "slots_ok:16384") && node.Knows(nodes_[3]);
      }));
    }
  }

  // Three primaries, and one node that holds nothing.
  std::array<Node, 4> nodes_;
};

TEST_F(ClusterTest, RoutesByKeyFollowsAMovingSlotAndOutlivesItsSeed) {
  const auto store = Open(nodes_[0].address());
  Fill(*store, 0, 600);
  for (const Node& node : nodes_) node.Ask({"CONFIG", "RESETSTAT"});
  EXPECT_EQ(CountHits(*store, 0, 600), 600);
  for (const Node& node : nodes_) {
    EXPECT_THAT(node.Ask({"INFO", "errorstats"}), Not(HasSubstr("MOVED")));
  }

  // A slot in mid-migration answers ASK.
  const std::string name = nodes_[1].Ask({"RANDOMKEY"});
  const std::string slot = nodes_[1].Ask({"CLUSTER", "KEYSLOT", name});
  nodes_[2].Ask({"CLUSTER", "SETSLOT", slot, "IMPORTING", nodes_[1].Id()});
  nodes_[1].Ask({"CLUSTER", "SETSLOT", slot, "MIGRATING", nodes_[2].Id()});
  ASSERT_EQ(nodes_[1].Ask({"MIGRATE", "127.0.0.1", nodes_[2].port(), name, "0", "60000"}), "OK");
  EXPECT_EQ(CountHits(*store, 0, 600), 600);
  EXPECT_THAT(nodes_[1].Ask({"INFO", "errorstats"}), HasSubstr("ASK"));

  // The seed dies: the other primaries go on, and then its replica takes over.
  const int on_seed = std::stoi(nodes_[0].Ask({"DBSIZE"}));
  ASSERT_GT(on_seed, 100);
  ASSERT_EQ(nodes_[3].Ask({"CLUSTER", "REPLICATE", nodes_[0].Id()}), "OK");
  ASSERT_TRUE(Eventually([&] { return nodes_[3].Ask({"DBSIZE"}) == std::to_string(on_seed); }));
  nodes_[0].Kill();
  EXPECT_EQ(CountHits(*store, 0, 600), 600 - on_seed);
  nodes_[3].Ask({"CLUSTER", "FAILOVER", "TAKEOVER"});
  EXPECT_TRUE(Eventually([&] { return CountHits(*store, 0, 600) == 600; }));
}

// With no hostname to announce, Redis gives "?". For an unknown endpoint it gives nothing.
TEST_F(ClusterTest, ReachesNodesWhoseHostsAreUnknown) {
  Fill(*Open(nodes_[0].address()), 0, 300);
  nodes_[1].Ask({"CONFIG", "SET", "cluster-announce-ip", "127.0.0.2"});
  ASSERT_TRUE(Eventually([&] {
    return absl::StrContains(nodes_[0].Ask({"CLUSTER", "NODES"}), "127.0.0.2");
  }));
  for (const char* endpoint : {"hostname", "unknown-endpoint"}) {
    for (const Node& node : nodes_) {
      ASSERT_EQ(node.Ask({"CONFIG", "SET", "cluster-preferred-endpoint-type", endpoint}), "OK");
    }
    const auto store = Open(nodes_[0].address());
    EXPECT_EQ(CountHits(*store, 0, 300), 300) << endpoint;
    EXPECT_EQ(CountHits(*store, 0, 300), 300) << endpoint;
    EXPECT_EQ(StatsOf(*store).errors, 0) << endpoint;
    // "?" may be any host, while nothing stands for the one that was asked.
    EXPECT_EQ(absl::StrContains(nodes_[1].Ask({"CLIENT", "LIST"}), "laddr=127.0.0.2"),
              endpoint == std::string("hostname"));
  }
}

}  // namespace
}  // namespace foldry::cache::test
