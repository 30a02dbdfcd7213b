// Memory that the pool shares with one worker: equal mailboxes, and a notice for each. A request
// and then its reply pass through one. A socket would take a system call and fresh pages for each.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "service/base/files.h"

namespace foldry {

class Mailboxes {
 public:
  static constexpr size_t kCount = 8;
  static constexpr size_t kBytesEach = size_t{160} << 10;

  // A file to map, whose size nobody can change. It is not valid if none can be made, as under a
  // small limit on file size.
  static UniqueFd NewFile();

  Mailboxes() = default;
  // There are none if the file cannot be mapped.
  explicit Mailboxes(const UniqueFd& file);

  // Empty if there is no such mailbox. The other process can write to it at any time.
  std::span<char> operator[](size_t index) const {
    if (memory_ == nullptr || index >= kCount) return {};
    return {memory_.get() + index * kBytesEach, kBytesEach};
  }

  // Tells the pool of a reply without a system call. It lies apart from the mailboxes, so that no
  // request's bytes can pass for one.
  struct Notice {
    uint64_t id;  // of the request, and never 0
    uint32_t code;
    uint32_t size;
  };
  // The mailbox must exist, and hold the reply already.
  void Post(size_t index, const Notice& notice) const;
  // Empty until the reply to this request has been posted.
  std::optional<Notice> FindNotice(size_t index, uint64_t id) const;

 private:
  Notice& NoticeOf(size_t index) const;

  struct Unmap {
    void operator()(char* memory) const;
  };

  std::unique_ptr<char, Unmap> memory_;
};

// Copies the pieces to the start of a mailbox. Returns false, and copies nothing, if they do not
// fit.
bool Deposit(std::span<char> mailbox, std::initializer_list<absl::string_view> pieces);

}  // namespace foldry
