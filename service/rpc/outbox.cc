#include "service/rpc/outbox.h"

#include <utility>
#include <vector>

namespace foldry::rpc {
namespace {

// Below this, a copy costs less than a slice of its own.
constexpr size_t kMinSharedBytes = 1024;

using Owner = std::shared_ptr<const std::string>;

// A slice of `bytes` that shares the reference count of `keeper`, as a part of that one would. A
// count of its own would take two allocations.
grpc::Slice SliceKeptBy(const grpc::Slice& keeper, absl::string_view bytes) {
  grpc_slice slice = keeper.c_slice();
  slice.data.refcounted.bytes = reinterpret_cast<uint8_t*>(const_cast<char*>(bytes.data()));
  slice.data.refcounted.length = bytes.size();
  return {slice, grpc::Slice::STEAL_REF};
}

}  // namespace

void Outbox::Push(std::string head, absl::string_view body, Owner owner) {
  bytes_ += head.size() + body.size();
  pieces_.push_back({std::move(head), body, std::move(owner)});
}

grpc::ByteBuffer Outbox::Take() {
  std::vector<grpc::Slice> slices;
  slices.reserve(2 * pieces_.size() + 1);
  auto* const owners = new std::vector<Owner>();
  owners->reserve(pieces_.size());
  // It is never sent: only its count of references is used.
  const grpc::Slice keeper(owners, 0,
                           [](void* all) { delete static_cast<std::vector<Owner>*>(all); });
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
    slices.push_back(SliceKeptBy(keeper, piece.body));
    owners->push_back(std::move(piece.owner));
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
