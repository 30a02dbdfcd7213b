// Calls to a real server, as hits.py saved them, for the bare server and the bare client to replay.
#pragma once

#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/slice.h>
#include <malloc.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "tests/support/wire.h"

namespace foldry::test {

struct Exchange {
  grpc::ByteBuffer request;
  std::vector<grpc::ByteBuffer> replies;
  size_t reply_bytes = 0;
};

inline void Require(bool holds, const char* fault) {
  if (holds) return;
  std::fprintf(stderr, "%s\n", fault);
  std::_Exit(1);
}

// The settings of foldry's own main, so that the peers gain from them too.
inline void TuneAsFoldryDoes() {
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
  mallopt(M_TOP_PAD, 16 << 20);
}

// The file holds one list of messages for each call: the request, then its replies.
inline std::vector<Exchange> ReadRecording(const char* path) {
  std::FILE* file = std::fopen(path, "r");
  Require(file != nullptr, "cannot read the recording");
  std::vector<Exchange> exchanges;
  for (auto messages = GetList(file); !messages.empty(); messages = GetList(file)) {
    Exchange& exchange = exchanges.emplace_back();
    for (const std::string& message : messages) {
      const grpc::Slice slice(message);
      if (!exchange.request.Valid()) {
        exchange.request = grpc::ByteBuffer(&slice, 1);
        continue;
      }
      exchange.replies.emplace_back(&slice, 1);
      exchange.reply_bytes += message.size();
    }
  }
  std::fclose(file);
  return exchanges;
}

}  // namespace foldry::test
