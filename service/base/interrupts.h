// Keeps Ctrl-C from ending the program while a file is half written.
#pragma once

namespace foldry {

// From now on SIGINT, SIGTERM, SIGHUP and SIGQUIT end the program only once no Uninterrupted
// exists. A signal that is ignored stays so.
void DeferInterrupts();

// For short work, on any thread.
class Uninterrupted {
 public:
  Uninterrupted();
  Uninterrupted(const Uninterrupted&) = delete;
  Uninterrupted& operator=(const Uninterrupted&) = delete;
  ~Uninterrupted();
};

}  // namespace foldry
