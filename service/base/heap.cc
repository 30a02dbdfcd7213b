#include "service/base/heap.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "service/base/resources.h"

namespace foldry {
namespace {

constexpr const char* kTunables = "GLIBC_TUNABLES";
constexpr absl::string_view kHugePages = "glibc.malloc.hugetlb=1";

absl::string_view Tunables() { return absl::NullSafeStringView(std::getenv(kTunables)); }

// The end of the heap that malloc extends with brk, rounded down to a page.
char* HeapEnd() {
  char* const end = static_cast<char*>(sbrk(0));
  return end - reinterpret_cast<uintptr_t>(end) % static_cast<uintptr_t>(getpagesize());
}

char* const heap_start = HeapEnd();

void AdviseOnHeap(int advice) {
  if (char* const end = HeapEnd(); end > heap_start) madvise(heap_start, end - heap_start, advice);
}

}  // namespace

void PassOnHugePages() {
  // Newer versions of glibc refuse a list that ends in a colon.
  const std::string list = absl::StrCat(kHugePages, Tunables().empty() ? "" : ":", Tunables());
  setenv(kTunables, list.c_str(), 1);
}

void StopPassingOnHugePages() {
  absl::string_view rest = Tunables();
  if (!absl::ConsumePrefix(&rest, kHugePages)) return;
  if (rest.empty()) {
    unsetenv(kTunables);
  } else if (absl::ConsumePrefix(&rest, ":")) {
    setenv(kTunables, std::string(rest).c_str(), 1);
  }
}

void FillHeapWithHugePages() { AdviseOnHeap(MADV_HUGEPAGE); }

void HeapTrimmer::Tend(bool is_idle) {
  constexpr uint64_t kGrowthBytes = uint64_t{32} << 20;
  idle_checks_ = is_idle ? idle_checks_ + 1 : 0;
  if (idle_checks_ != 4 && PrivateBytes(getpid()) < bytes_after_trim_ + kGrowthBytes) return;
  malloc_trim(0);
  // The kernel would fill the new holes again, to make huge pages of them.
  AdviseOnHeap(MADV_NOHUGEPAGE);
  bytes_after_trim_ = PrivateBytes(getpid());
}

}  // namespace foldry
