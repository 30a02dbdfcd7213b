// Gathers the fields of a stream's next messages. Large fields go to gRPC by reference.
#pragma once

#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/slice.h>

#include <cstddef>
#include <deque>
#include <memory>
#include <string>

#include "absl/strings/string_view.h"

namespace foldry::rpc {

// The size that messages aim for. With the largest piece it stays within gRPC's default of 4 MiB.
inline constexpr size_t kMessageBytes = size_t{1} << 20;

class Outbox {
 public:
  // A piece is one whole field: `head`, then `body`, which `owner` keeps alive. The owner is
  // let go once gRPC has sent the piece.
  void Push(std::string head, absl::string_view body = {},
            std::shared_ptr<const std::string> owner = nullptr);

  // The pieces that fit in one message, and at least one.
  grpc::ByteBuffer Take();

  bool empty() const { return pieces_.empty(); }
  size_t count() const { return pieces_.size(); }
  size_t bytes() const { return bytes_; }

 private:
  struct Piece {
    std::string head;
    absl::string_view body;
    std::shared_ptr<const std::string> owner;
  };

  std::deque<Piece> pieces_;
  size_t bytes_ = 0;
};

// A received message in one piece. It empties `buffer`.
grpc::Slice Flatten(grpc::ByteBuffer& buffer);

inline absl::string_view BytesOf(const grpc::Slice& slice) {
  return {reinterpret_cast<const char*>(slice.begin()), slice.size()};
}

}  // namespace foldry::rpc
