// gRPC holds a message whole before we see it. So the server asks for a large source only when
// there is room for it, and clients that send digests first take turns instead of being refused.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "service/base/clock.h"
#include "service/cache/digest.h"
#include "service/jobs/admission.h"

namespace foldry::rpc {

// The large sources that one call lacks. Not thread-safe.
class UploadTurns {
 public:
  // A source up to this size needs no turn: it fits in what gRPC buffers for any call.
  static constexpr uint64_t kSmallBytes = uint64_t{1} << 20;

  // `uploads` and `queue` are the server's. Neither a full queue nor a client that does not send
  // holds things up for longer than `patience_seconds`.
  UploadTurns(jobs::Admission& uploads, const jobs::Admission& queue, double patience_seconds)
      : uploads_(uploads), queue_(queue), patience_seconds_(patience_seconds) {}

  void Want(const Digest& source, uint64_t size);

  // A source to ask for now, if it is this call's turn.
  std::optional<Digest> Next();

  // Ends the turn of a source that has come, asked for or not.
  void Arrived(const Digest& source);

  void EndOverdueTurns();
  void Clear();

 private:
  struct Wanted {
    Digest source;
    uint64_t size;
    Clock::time_point since;
  };
  struct Turn {
    jobs::Admission::Grant grant;
    Clock::time_point since;
  };

  jobs::Admission& uploads_;
  const jobs::Admission& queue_;
  const double patience_seconds_;
  std::deque<Wanted> wanted_;
  absl::flat_hash_map<Digest, Turn> turns_;
};

}  // namespace foldry::rpc
