#include "service/cache/redis_router.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "core/base/status.h"

namespace foldry::cache {
namespace {

constexpr size_t kSlotCount = 16384;
constexpr int kMostRedirections = 4;
constexpr std::chrono::seconds kLessonInterval{1};

// The Cluster specification's CRC-16 (XMODEM). Our keys have no hash tags.
size_t SlotOf(absl::string_view key) {
  uint32_t crc = 0;
  for (const char byte : key) {
    crc ^= uint32_t{static_cast<uint8_t>(byte)} << 8;
    for (int bit = 0; bit < 8; ++bit) crc = (crc << 1) ^ ((crc & 0x8000) != 0 ? 0x1021 : 0);
  }
  return crc % kSlotCount;
}

absl::Span<redisReply* const> ElementsOf(const redisReply& reply) {
  if (reply.type != REDIS_REPLY_ARRAY) return {};
  return {reply.element, reply.elements};
}

// A node gives no host, or "?", for one whose name it does not know.
bool IsUnknown(absl::string_view host) { return host.empty() || host == "?"; }

// Reads [host, port, id, [name, value, ...]] from CLUSTER SLOTS.
RedisAddress AddressOf(absl::Span<redisReply* const> node) {
  absl::string_view host = TextOf(*node[0]);
  // An empty host is the one that was asked, as behind a proxy. "?" may be any other.
  if (host == "?" && node.size() > 3) {
    const auto details = ElementsOf(*node[3]);
    for (size_t i = 0; i + 1 < details.size(); i += 2) {
      if (TextOf(*details[i]) == "ip") host = TextOf(*details[i + 1]);
    }
  }
  return {std::string(host), static_cast<int>(node[1]->integer)};
}

}  // namespace

RedisRouter::RedisRouter(RedisShared& shared) : shared_(shared) {
  for (const RedisAddress& address : shared.url.seeds) seeds_.push_back(NodeAt(address, nullptr));
}

uint64_t RedisRouter::Run(absl::Span<const Command> commands, std::chrono::milliseconds timeout,
                          TakeReply take) {
  uint64_t failed_exchanges = 0;
  std::vector<Delivery> pending;
  for (size_t i = 0; i < commands.size(); ++i) {
    if (Node node = Route(commands[i][1])) pending.push_back({i, std::move(node)});
  }
  for (int round = 0; round <= kMostRedirections && !pending.empty(); ++round) {
    std::vector<Delivery> redirected;
    for (auto first = pending.begin(); first != pending.end();) {
      const Node node = first->node;
      const auto last = std::stable_partition(
          first, pending.end(), [&](const Delivery& delivery) { return delivery.node == node; });
      const absl::Span<const Delivery> group(&*first, last - first);
      if (!Deliver(commands, group, timeout, take, redirected).ok()) ++failed_exchanges;
      first = last;
    }
    pending = std::move(redirected);
  }
  return failed_exchanges;
}

// Sends one node its share, and adds what it sends elsewhere to `redirected`.
absl::Status RedisRouter::Deliver(absl::Span<const Command> commands,
                                  absl::Span<const Delivery> deliveries,
                                  std::chrono::milliseconds timeout, TakeReply take,
                                  std::vector<Delivery>& redirected) {
  RedisNode& node = *deliveries.front().node;
  if (node.IsDown()) return absl::OkStatus();
  Pipeline pipeline;
  // One for each command of the pipeline, and null for ASKING.
  std::vector<const Delivery*> sent;
  for (const Delivery& delivery : deliveries) {
    if (delivery.asking) {
      pipeline.Add({"ASKING"});
      sent.push_back(nullptr);
    }
    pipeline.Add(commands[delivery.command]);
    sent.push_back(&delivery);
  }
  const size_t before = redirected.size();
  FOLDRY_RETURN_IF_ERROR(node.Exchange(pipeline, timeout, [&](size_t i, const redisReply& reply) {
    if (sent[i] == nullptr) return;
    const size_t command = sent[i]->command;
    if (std::optional<Delivery> again = Follow(reply, *sent[i], commands[command][1])) {
      redirected.push_back(*std::move(again));
    } else {
      take(command, reply);
    }
  }));
  if (redirected.size() == before || !LearnSlots(node)) return absl::OkStatus();
  // The table can name a host that a redirection had to leave out.
  const std::lock_guard lock(mutex_);
  for (Delivery& again : absl::MakeSpan(redirected).subspan(before)) {
    const Node& owner = slots_[SlotOf(commands[again.command][1])];
    if (!again.asking && owner != nullptr) again.node = owner;
  }
  return absl::OkStatus();
}

// After a failover the old primary is a replica. Its name, or another seed, leads to the new one.
void RedisRouter::Demote(const Node& replica) {
  replica->Disconnect();
  const std::lock_guard lock(mutex_);
  std::stable_partition(seeds_.begin(), seeds_.end(),
                        [&](const Node& seed) { return seed != replica; });
}

// Reads "MOVED 3999 10.0.0.7:6379", "ASK 3999 10.0.0.7:6379" or "READONLY ...".
std::optional<RedisRouter::Delivery> RedisRouter::Follow(const redisReply& reply,
                                                         const Delivery& sent,
                                                         absl::string_view key) {
  if (reply.type != REDIS_REPLY_ERROR) return std::nullopt;
  if (absl::StartsWith(TextOf(reply), "READONLY ")) {
    Demote(sent.node);
    Node next = Route(key);
    if (sent.met_replica || next == nullptr) return std::nullopt;
    return Delivery{.command = sent.command, .node = std::move(next), .met_replica = true};
  }
  const std::vector<absl::string_view> words = absl::StrSplit(TextOf(reply), ' ');
  size_t slot = 0;
  if (words.size() != 3 || (words[0] != "MOVED" && words[0] != "ASK") ||
      !absl::SimpleAtoi(words[1], &slot) || slot >= kSlotCount) {
    return std::nullopt;
  }
  const std::optional<RedisAddress> address = ParseRedisAddress(words[2]);
  if (!address) return std::nullopt;
  const std::lock_guard lock(mutex_);
  Delivery again{sent.command, NodeAt(*address, sent.node.get()), words[0] == "ASK"};
  slots_.resize(kSlotCount);
  if (!again.asking) slots_[slot] = again.node;
  return again;
}

// Returns whether it asked. It is only a short cut: a user who may not ask learns each slot from
// its own redirection.
bool RedisRouter::LearnSlots(RedisNode& from) {
  {
    const auto now = std::chrono::steady_clock::now();
    const std::lock_guard lock(mutex_);
    if (slots_.empty() || now < next_lesson_) return false;
    next_lesson_ = now + kLessonInterval;
  }
  const auto learn = [&](size_t, const redisReply& table) {
    const std::lock_guard lock(mutex_);
    for (const redisReply* range : ElementsOf(table)) {
      // [first slot, last slot, primary, replicas...]
      const auto fields = ElementsOf(*range);
      if (fields.size() < 3 || ElementsOf(*fields[2]).size() < 2) continue;
      const Node node = NodeAt(AddressOf(ElementsOf(*fields[2])), &from);
      const size_t last = std::min<size_t>(fields[1]->integer, kSlotCount - 1);
      for (size_t slot = fields[0]->integer; slot <= last; ++slot) slots_[slot] = node;
    }
    absl::erase_if(by_address_, [](const auto& entry) { return entry.second.expired(); });
  };
  Pipeline question;
  question.Add({"CLUSTER", "SLOTS"});
  return from.Exchange(question, shared_.options.timeout, learn).ok();
}

// If the slot's node is down, any other will do: it redirects to whichever took over.
RedisRouter::Node RedisRouter::Route(absl::string_view key) const {
  {
    const std::lock_guard lock(mutex_);
    if (!slots_.empty()) {
      if (const Node& node = slots_[SlotOf(key)]; node && !node->IsDown()) return node;
    }
    for (const Node& seed : seeds_) {
      if (!seed->IsDown()) return seed;
    }
  }
  for (const Node& node : Nodes()) {
    if (!node->IsDown()) return node;
  }
  return nullptr;
}

std::vector<RedisRouter::Node> RedisRouter::Nodes() const {
  std::vector<Node> nodes;
  const std::lock_guard lock(mutex_);
  for (const auto& entry : by_address_) {
    if (Node node = entry.second.lock()) nodes.push_back(std::move(node));
  }
  return nodes;
}

RedisRouter::Node RedisRouter::NodeAt(RedisAddress address, const RedisNode* told_by) {
  if (IsUnknown(address.host) && told_by != nullptr) address.host = told_by->address().host;
  std::weak_ptr<RedisNode>& known = by_address_[address.ToString()];
  Node node = known.lock();
  if (node == nullptr) known = node = std::make_shared<RedisNode>(address, shared_);
  return node;
}

bool RedisRouter::AnyDown() const {
  const std::vector<Node> nodes = Nodes();
  return std::any_of(nodes.begin(), nodes.end(), [](const Node& node) { return node->IsDown(); });
}

bool RedisRouter::AllDown() const { return Route("") == nullptr; }

void RedisRouter::Probe() {
  Pipeline ping;
  ping.Add({"PING"});
  for (const Node& node : Nodes()) {
    if (!node->IsDown()) continue;
    node->Exchange(ping, shared_.options.timeout, [](size_t, const redisReply&) {}).IgnoreError();
  }
}

}  // namespace foldry::cache
