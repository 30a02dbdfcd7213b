// Threads that hand replies to the caller. To write a result takes as long as all else that a
// client does for the job, so with one thread it would leave a large server idle.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "service/client/client.h"

namespace foldry::client {

// One thread at a time may use it.
class Couriers {
 public:
  // They start as they are needed. With none, each reply is handed over at once.
  Couriers(Client::Done done, size_t most_threads) : done_(done), most_threads_(most_threads) {}
  // Returns once every reply has been handed over.
  ~Couriers();

  // `backing` keeps the reply's views alive.
  void Add(size_t index, Reply reply, std::shared_ptr<const void> backing);

  // Sends off the replies that have been added, and waits if the couriers are behind.
  void Flush();

 private:
  struct Parcel {
    size_t index;
    Reply reply;
    std::shared_ptr<const void> backing;
  };

  void Deliver();

  const Client::Done done_;
  const size_t most_threads_;
  std::vector<Parcel> added_;
  std::vector<std::thread> threads_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::vector<Parcel>> waiting_;
  bool is_closed_ = false;
};

}  // namespace foldry::client
