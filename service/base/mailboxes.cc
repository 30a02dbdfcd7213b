#include "service/base/mailboxes.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>

namespace foldry {
namespace {

constexpr size_t kAllBytes =
    Mailboxes::kCount * (Mailboxes::kBytesEach + sizeof(Mailboxes::Notice));

}  // namespace

UniqueFd Mailboxes::NewFile() {
  // To pass the limit would raise SIGXFSZ.
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < kAllBytes) return {};
  UniqueFd file(memfd_create("foldry-mailboxes", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  // If a worker could shrink it, our next access would raise SIGBUS.
  if (ftruncate(file.get(), kAllBytes) != 0 ||
      fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
    return {};
  }
  return file;
}

Mailboxes::Mailboxes(const UniqueFd& file) {
  void* const memory = mmap(nullptr, kAllBytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (memory != MAP_FAILED) memory_.reset(static_cast<char*>(memory));
}

Mailboxes::Notice& Mailboxes::NoticeOf(size_t index) const {
  return reinterpret_cast<Notice*>(memory_.get() + kCount * kBytesEach)[index];
}

// The id is written last and read first, so whoever sees it sees the rest and the reply.
void Mailboxes::Post(size_t index, const Notice& notice) const {
  Notice& shared = NoticeOf(index);
  shared.code = notice.code;
  shared.size = notice.size;
  std::atomic_ref(shared.id).store(notice.id, std::memory_order_release);
}

std::optional<Mailboxes::Notice> Mailboxes::FindNotice(size_t index, uint64_t id) const {
  if ((*this)[index].empty()) return std::nullopt;
  Notice& shared = NoticeOf(index);
  if (std::atomic_ref(shared.id).load(std::memory_order_acquire) != id) return std::nullopt;
  return Notice{id, shared.code, shared.size};
}

void Mailboxes::Unmap::operator()(char* memory) const { munmap(memory, kAllBytes); }

bool Deposit(std::span<char> mailbox, std::initializer_list<absl::string_view> pieces) {
  size_t size = 0;
  for (const absl::string_view piece : pieces) size += piece.size();
  if (mailbox.empty() || size > mailbox.size()) return false;
  char* next = mailbox.data();
  for (const absl::string_view piece : pieces) next = std::copy(piece.begin(), piece.end(), next);
  return true;
}

}  // namespace foldry
