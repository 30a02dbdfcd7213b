#include "service/base/interrupts.h"

#include <unistd.h>

#include <atomic>
#include <csignal>

namespace foldry {
namespace {

std::atomic<int> uninterrupted = 0;
std::atomic<int> pending_signal = 0;

void EndIfPending() {
  if (pending_signal == 0 || uninterrupted > 0) return;
  std::signal(pending_signal, SIG_DFL);
  kill(getpid(), pending_signal);
}

void Leave() {
  --uninterrupted;
  EndIfPending();
}

}  // namespace

void DeferInterrupts() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) {
    const auto before = std::signal(number, [](int received) {
      pending_signal = received;
      EndIfPending();
    });
    if (before == SIG_IGN) std::signal(number, SIG_IGN);
  }
}

Uninterrupted::Uninterrupted() {
  ++uninterrupted;
  if (pending_signal == 0) return;
  // The program is about to end, so no new work may begin.
  Leave();
  while (true) pause();
}

Uninterrupted::~Uninterrupted() { Leave(); }

}  // namespace foldry
