#include "service/base/mailboxes.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

namespace foldry {
namespace {

constexpr size_t kAllBytes = Mailboxes::kCount * Mailboxes::kBytesEach;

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
