// How the heap grows and shrinks.
#pragma once

#include <cstdint>

namespace foldry {

// Makes malloc use huge pages in the next program that this process becomes. While a server's
// caches fill, page faults would otherwise take a quarter of its time. glibc reads this setting
// only from the environment, at the start. One that the operator has made there wins.
void PassOnHugePages();
// Undoes that, so that workers and tools start with the operator's environment. Call it before
// there are other threads.
void StopPassingOnHugePages();

// Asks for huge pages in the room that the heap has now. The M_TOP_PAD of foldry-service makes that
// enough for a client's batch.
void FillHeapWithHugePages();

// malloc keeps what was freed in the middle of its heap.
class HeapTrimmer {
 public:
  // Gives that back once the process has grown, and once more when it has become idle. Only
  // what the heap gains after that has huge pages.
  void Tend(bool is_idle);

 private:
  uint64_t idle_checks_ = 0;
  uint64_t bytes_after_trim_ = 0;
};

}  // namespace foldry
