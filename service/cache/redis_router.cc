#include "service/cache/redis_router.h"

#include <algorithm>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"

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

}  // namespace

RedisRouter::RedisRouter(RedisUrl url, const RedisOptions& options)
    : url_(std::move(url)), options_(options) {
  for (const RedisAddress& address : url_.seeds) seeds_.push_back(NodeAt(address, nullptr));
}

RedisRouter::Outcome RedisRouter::Run(absl::Span<const Command> commands,
                                      std::chrono::milliseconds timeout) {
  Outcome outcome;
  outcome.replies.resize(commands.size());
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
      for (Delivery& again : Deliver(commands, group, timeout, outcome)) {
        redirected.push_back(std::move(again));
      }
      first = last;
    }
    pending = std::move(redirected);
  }
  return outcome;
}

// Sends one node its share, and returns what it redirected.
std::vector<RedisRouter::Delivery> RedisRouter::Deliver(absl::Span<const Command> commands,
                                                        absl::Span<const Delivery> deliveries,
                                                        std::chrono::milliseconds timeout,
                                                        Outcome& outcome) {
  RedisNode& node = *deliveries.front().node;
  if (node.IsDown()) return {};
  Pipeline pipeline;
  for (const Delivery& delivery : deliveries) {
    if (delivery.asking) pipeline.Add({"ASKING"});
    pipeline.Add(commands[delivery.command]);
  }
  auto replies = node.Exchange(pipeline, timeout);
  if (!replies.ok()) {
    ++outcome.failed_exchanges;
    return {};
  }
  std::vector<Delivery> redirected;
  auto reply = replies->begin();
  for (const Delivery& delivery : deliveries) {
    if (delivery.asking) ++reply;
    if (std::optional<Delivery> again = Follow(**reply, delivery)) {
      redirected.push_back(*std::move(again));
    } else {
      outcome.replies[delivery.command] = std::move(*reply);
    }
    ++reply;
  }
  if (!redirected.empty()) LearnSlots(node);
  return redirected;
}

// Reads "MOVED 3999 10.0.0.7:6379" or "ASK 3999 10.0.0.7:6379".
std::optional<RedisRouter::Delivery> RedisRouter::Follow(const redisReply& reply,
                                                         const Delivery& sent) {
  if (reply.type != REDIS_REPLY_ERROR) return std::nullopt;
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

// Only a short cut: a user who may not ask learns each slot from its own redirection.
void RedisRouter::LearnSlots(RedisNode& from) {
  {
    const auto now = std::chrono::steady_clock::now();
    const std::lock_guard lock(mutex_);
    if (now < next_lesson_) return;
    next_lesson_ = now + kLessonInterval;
  }
  Pipeline question;
  question.Add({"CLUSTER", "SLOTS"});
  const auto replies = from.Exchange(question, options_.timeout);
  if (!replies.ok()) return;
  const std::lock_guard lock(mutex_);
  for (const redisReply* range : ElementsOf(*replies->front())) {
    // [first slot, last slot, [host, port, ...], replicas...]
    const auto fields = ElementsOf(*range);
    if (fields.size() < 3 || ElementsOf(*fields[2]).size() < 2) continue;
    const auto primary = ElementsOf(*fields[2]);
    const Node node =
        NodeAt({std::string{TextOf(*primary[0])}, static_cast<int>(primary[1]->integer)}, &from);
    const size_t last = std::min<size_t>(fields[1]->integer, kSlotCount - 1);
    for (size_t slot = fields[0]->integer; slot <= last; ++slot) slots_[slot] = node;
  }
  absl::erase_if(by_address_, [](const auto& entry) { return entry.second.expired(); });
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
  // A node that does not know a name for itself leaves the host out.
  if (address.host.empty() && told_by != nullptr) address.host = told_by->address().host;
  std::weak_ptr<RedisNode>& known = by_address_[address.ToString()];
  Node node = known.lock();
  if (node == nullptr) known = node = std::make_shared<RedisNode>(address, url_, options_);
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
    if (node->IsDown()) node->Exchange(ping, options_.timeout).IgnoreError();
  }
}

}  // namespace foldry::cache
