#include "service/worker/pool_link.h"

#include <unistd.h>

#include <cstdio>

namespace foldry::worker {
namespace {

constexpr int kSocket = STDIN_FILENO;

bool AwaitPool(short events) { return AwaitSocket(kSocket, events); }

bool Complain(const char* message) {
  std::fprintf(stderr, "foldry-worker: %s\n", message);
  return false;
}

}  // namespace

// The file is closed again, so that no tool inherits it.
PoolLink::PoolLink() : mailboxes_(UniqueFd(kMailboxesFd)), socket_(kSocket) {}

bool PoolLink::Next() {
  if (!socket_.Read(SpanOf(header_), AwaitPool)) return false;
  unread_ = mailboxes_[header_.mailbox];
  if (header_.magic != kMagic || header_.slot >= kSlots) {
    return Complain("it is not of the same release as foldry; reinstall");
  }
  if (header_.mailbox != kNoMailbox && unread_.empty()) {
    return Complain("cannot map its descriptor 4; a --worker-program must pass that on");
  }
  return true;
}

bool PoolLink::Take(size_t size, std::string& bytes) {
  if (header_.mailbox == kNoMailbox) {
    bytes.resize(size);
    return socket_.Read(bytes, AwaitPool);
  }
  if (size > unread_.size()) return false;
  bytes.assign(unread_.data(), size);
  unread_ = unread_.subspan(size);
  return true;
}

bool PoolLink::Answer(absl::StatusCode code, absl::string_view head, absl::string_view middle,
                      absl::string_view tail) {
  const bool is_in_mailbox = Deposit(mailboxes_[header_.mailbox], {head, middle, tail});
  const ReplyHeader reply{.code = static_cast<uint16_t>(code),
                          .is_in_mailbox = is_in_mailbox,
                          .id = header_.id,
                          .size = head.size() + middle.size() + tail.size()};
  if (is_in_mailbox && header_.is_followed != 0) {
    mailboxes_.Post(header_.mailbox, {reply.id, reply.code, static_cast<uint32_t>(reply.size)});
    return true;
  }
  return is_in_mailbox ? SendAll(kSocket, {BytesOf(reply)}, AwaitPool)
                       : SendAll(kSocket, {BytesOf(reply), head, middle, tail}, AwaitPool);
}

}  // namespace foldry::worker
