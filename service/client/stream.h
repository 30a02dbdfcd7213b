// One CompileBatch call, from the client's side: digests first, sources when asked, chunks joined.
#pragma once

#include <grpcpp/generic/generic_stub.h>

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "service/client/feed.h"
#include "service/client/replica.h"
#include "service/rpc/event.h"
#include "service/rpc/outbox.h"

namespace foldry::client {

// Used by the one thread that drives the queue. It may be destroyed only once it has ended.
class Stream {
 public:
  // `backing` keeps the reply's views alive.
  using OnReply = std::function<void(Item item, Reply reply, std::shared_ptr<const void> backing)>;

  Stream(Replica& replica, grpc::CompletionQueue& queue, OnReply on_reply);

  // Whether the job is better sent with its source than with a digest. That is so while the server
  // lacks every source: to hash a small one takes longer than to send it.
  bool PrefersSourceOf(const Item& item) const;

  // An item without a digest is sent with its source. Nothing is sent before Flush.
  void Add(Item item);
  void Flush();
  void Cancel() { context_.TryCancel(); }

  bool has_ended() const { return finished_ && !writing_; }
  size_t unfinished_jobs() const { return jobs_.size(); }
  size_t unfinished_bytes() const { return source_bytes_; }

  // Once it has ended: how, whether it ever reached the server, and the jobs without a result.
  absl::Status status() const;
  bool was_connected() const { return connected_; }
  bool had_results() const { return had_results_; }
  std::vector<Item> TakeUnfinished();

 private:
  struct Sent {
    Item item;
    // The chunks so far.
    std::string artifact;
    std::string signature;
  };
  struct Upload {
    std::shared_ptr<const std::string> source;
    size_t jobs = 0;
  };

  void Received(bool ok);
  // Each returns false if the server's message makes no sense.
  bool SendSource(absl::string_view digest);
  bool TakeChunk(absl::string_view chunk);
  bool TakeResult(absl::string_view result, std::shared_ptr<const void> message);

  const OnReply on_reply_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> call_;
  grpc::ByteBuffer response_;
  grpc::Status status_;
  rpc::Event read_;
  rpc::Event written_;
  rpc::Event finish_;
  bool started_ = false;
  bool writing_ = false;
  bool broken_ = false;
  bool finished_ = false;
  bool connected_ = false;
  bool had_results_ = false;
  bool garbled_ = false;

  rpc::Outbox outbox_;
  std::shared_ptr<const v1::Job> last_job_;
  std::string last_job_bytes_;
  // By id, which is the job's index in the batch.
  std::map<uint64_t, Sent> jobs_;
  absl::flat_hash_map<Digest, Upload> sources_;
  size_t source_bytes_ = 0;
  // The sources that the server has asked for since its last hit.
  size_t misses_in_a_row_ = 0;
};

}  // namespace foldry::client
