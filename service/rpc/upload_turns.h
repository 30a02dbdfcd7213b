// gRPC holds a message whole before we see it. So the server asks for a large source only when
// there is room for it, and clients that send digests first take turns instead of being refused.
#pragma once

#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "service/base/clock.h"
#include "service/cache/digest.h"
#include "service/jobs/admission.h"

namespace foldry::rpc {

// The room for the large sources that a server has asked for, and the calls that wait for some.
// Thread-safe.
class UploadRoom {
 public:
  UploadRoom(uint64_t bytes, const jobs::Admission& queue) : room_(bytes), queue_(queue) {}

  // If there is none, the call joins the line and must ask again. `minds_queue` also waits while
  // the source would find the queue full.
  jobs::Admission::Grant Take(const void* call, uint64_t bytes, bool minds_queue);
  void Leave(const void* call);
  bool IsWanted();

 private:
  jobs::Admission room_;
  const jobs::Admission& queue_;
  std::mutex mutex_;
  std::deque<const void*> line_;
};

// The large sources that one call lacks. Not thread-safe.
class UploadTurns {
 public:
  // A source up to this size needs no turn: it fits in what gRPC buffers for any call.
  static constexpr uint64_t kSmallBytes = uint64_t{1} << 20;

  // Neither a full queue nor a client that does not send holds others up for longer than
  // `patience_seconds`.
  UploadTurns(UploadRoom& room, double patience_seconds)
      : room_(room), patience_seconds_(patience_seconds) {}
  ~UploadTurns() { Clear(); }

  void Want(const Digest& source, uint64_t size);

  // A source to ask for now, if it is this call's turn.
  std::optional<Digest> Next();

  // For a source that has come, asked for or not, or that no job needs any more.
  void Forget(const Digest& source);

  // Takes the turns back from a client that has sent nothing for too long, and returns whether it
  // did. That client gets no more until it does send.
  bool EndOverdueTurns();
  bool is_in_line() const { return is_in_line_; }
  void Clear();

 private:
  struct Wanted {
    Digest source;
    uint64_t size;
    Clock::time_point since;
  };

  void LeaveLine();

  UploadRoom& room_;
  const double patience_seconds_;
  std::deque<Wanted> wanted_;
  absl::flat_hash_map<Digest, jobs::Admission::Grant> turns_;
  Clock::time_point awaited_since_;
  bool is_in_line_ = false;
  bool is_overdue_ = false;
};

}  // namespace foldry::rpc
