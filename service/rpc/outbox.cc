#include "service/rpc/outbox.h"

#include <utility>
#include <vector>

namespace foldry::rpc {
namespace {

// Below this, a copy costs less than a slice of its own.
constexpr size_t kMinSharedBytes = 1024;

using Owner = std::shared_ptr<const std::string>;

}  // namespace

void Outbox::Push(std::string head, absl::string_view body, Owner owner) {
  bytes_ += head.size() + body.size();
  pieces_.push_back({std::move(head), body, std::move(owner)});
}

grpc::ByteBuffer Outbox::Take() {
  std::vector<grpc::Slice> slices;
  slices.reserve(2 * pieces_.size() + 1);
  std::string copied;
  size_t taken = 0;
  for (; !pieces_.empty(); pieces_.pop_front()) {
    Piece& piece = pieces_.front();
    const size_t size = piece.head.size() + piece.body.size();
    if (taken > 0 && taken + size > kMessageBytes) break;
    taken += size;
    copied += piece.head;
    if (piece.body.size() < kMinSharedBytes) {
      copied.append(piece.body.data(), piece.body.size());
      continue;
    }
    slices.emplace_back(copied);
    copied.clear();
    slices.emplace_back(
        const_cast<char*>(piece.body.data()), piece.body.size(),
        [](void* owner) { delete static_cast<Owner*>(owner); }, new Owner(std::move(piece.owner)));
  }
  if (!copied.empty() || slices.empty()) slices.emplace_back(copied);
  bytes_ -= taken;
  return {slices.data(), slices.size()};
}

grpc::Slice Flatten(grpc::ByteBuffer& buffer) {
  grpc::Slice slice;
  if (!buffer.TrySingleSlice(&slice).ok()) buffer.DumpToSingleSlice(&slice);
  buffer.Clear();
  return slice;
}

}  // namespace foldry::rpc
