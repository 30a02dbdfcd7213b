// What passes between the pool and a worker, over the socket that is the worker's standard input.
// A message is a header and a body. The body follows its header, or lies in one of the Mailboxes.
// A reply there may have a posted notice in place of its header.
// Both sides come from one build and run on one machine, so headers are plain structs.
#pragma once

#include <cstddef>
#include <cstdint>

#include "absl/strings/string_view.h"

namespace foldry::worker {

// Starts each header. Change it with the protocol, so that a worker of another release is refused.
inline constexpr uint32_t kMagic = 0x36574446;

// The worker's descriptor for the file of its mailboxes, if it has any.
inline constexpr int kMailboxesFd = 4;
inline constexpr uint8_t kNoMailbox = UINT8_MAX;

// How many sources a worker can hold for further variants. The pool decides which.
inline constexpr size_t kSlots = 4;

// The exit status of a worker that reached its memory cap.
inline constexpr int kOutOfMemoryStatus = 86;

enum class Step : uint8_t {
  // Does the task, all but `then`. The reply is a serialized v1::Result.
  kRun,
  // The reply is the digest of a graph's canonical form.
  kCanonicalize,
  // Runs spirv-opt with the task's `then`. The reply is a serialized v1::Result.
  kThen,
};

// Its body is a serialized v1::Job, a list of tool snapshots and the source. A tool job's source is
// a list too: its standard input, then the bytes of each of its files.
struct RequestHeader {
  uint32_t magic = kMagic;
  Step step = Step::kRun;
  // Where the source is, or goes.
  uint8_t slot = 0;
  // A bit for each slot whose content stays. If `slot` is among them, no source follows.
  uint8_t kept_slots = 0;
  // Where the body is. The mailbox is the worker's until it has replied.
  uint8_t mailbox = kNoMailbox;
  // The reply repeats it, so that no slip can make one job's result another's.
  uint64_t id = 0;
  // Not 0 if another request comes right after it, whose reply will wake the pool. This one's is
  // then only posted, if it fits in the mailbox.
  uint32_t is_followed = 0;
  uint32_t task_size = 0;
  uint64_t tools_size = 0;
  uint64_t source_size = 0;
};

// Its body is the reply or, if `code` is not 0, the error's message.
struct ReplyHeader {
  uint32_t magic = kMagic;
  // An absl::StatusCode.
  uint16_t code = 0;
  // Not 0 if the body is in the request's mailbox.
  uint16_t is_in_mailbox = 0;
  uint64_t id = 0;
  uint64_t size = 0;
};

template <typename Header>
absl::string_view BytesOf(const Header& header) {
  return {reinterpret_cast<const char*>(&header), sizeof header};
}

}  // namespace foldry::worker
