// The thread's CPU time, which other processes disturb less than they do the clock's.
#pragma once

#include <algorithm>
#include <ctime>
#include <vector>

namespace foldry::test {

inline double CpuSeconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) * 1e-9;
}

template <typename Work>
double SecondsOf(Work work) {
  const double start = CpuSeconds();
  work();
  return CpuSeconds() - start;
}

template <typename Measure>
double MedianOf(int rounds, Measure measure) {
  std::vector<double> seconds(rounds);
  std::generate(seconds.begin(), seconds.end(), measure);
  std::sort(seconds.begin(), seconds.end());
  return seconds[rounds / 2];
}

}  // namespace foldry::test
