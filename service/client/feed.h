// The jobs of one batch that have no outcome yet, for whoever runs them.
#pragma once

#include <atomic>
#include <cstddef>
#include <deque>
#include <optional>

#include "service/cache/digest.h"
#include "service/client/client.h"
#include "service/client/couriers.h"

namespace foldry::client {

struct Item {
  size_t index = 0;
  Request request;
  // Set by Feed::Hash.
  std::optional<Digest> digest;
  // How many jobs with this source came right before it.
  size_t variant = 0;
  // How often a server has failed it with UNAVAILABLE.
  int faults = 0;
};

// Only Done is thread-safe.
class Feed {
 public:
  // Once `cancelled` is set, from any thread, a Remote gives the batch up. It may be null.
  Feed(size_t count, Client::Load load, Client::Done done,
       const std::atomic<bool>* cancelled = nullptr, size_t couriers = 0)
      : count_(count), load_(load), done_(done), cancelled_(cancelled), couriers_(done, couriers) {}

  bool can_be_cancelled() const { return cancelled_ != nullptr; }
  bool is_cancelled() const { return can_be_cancelled() && *cancelled_; }

  bool empty() const { return returned_.empty() && next_ == count_; }

  // Jobs that fail to load end here, so it may return nothing though the feed was not empty.
  std::optional<Item> Next();

  // Gives back a job that has to run again. It comes before those not yet loaded.
  void Return(Item item) { returned_.push_back(std::move(item)); }

  // Sets and returns the digest, hashing a run of variants once.
  const Digest& Hash(Item& item);

  void Done(size_t index, const Reply& reply) const { done_(index, reply); }
  // They do the same for a thread that has better things to do.
  Couriers& couriers() { return couriers_; }

 private:
  const size_t count_;
  const Client::Load load_;
  const Client::Done done_;
  const std::atomic<bool>* const cancelled_;
  Couriers couriers_;
  size_t next_ = 0;
  std::deque<Item> returned_;

  std::shared_ptr<const v1::Job> last_job_;
  std::shared_ptr<const std::string> last_source_;
  std::optional<Digest> last_digest_;
  size_t variant_ = 0;
};

// A string field that is not UTF-8 can be set and serialized, but no server or worker can parse it.
absl::Status CheckAllText(const v1::Job& job);

// From a serialized v1::Result that has no error.
Reply ReplyOf(absl::string_view result, v1::Tier tier);

}  // namespace foldry::client
