#include "service/rpc/outbox.h"

#include <utility>
#include <vector>

namespace foldry::rpc {
namespace {

// Below this, a copy costs less than a slice of its own.
constexpr size_t kMinSharedBytes = 4096;

using Owner = std::shared_ptr<const std::string>;

// What the slices of one message refer to.
struct Backing {
  // The heads and the small bodies, in runs between the large bodies.
  std::deque<std::string> runs;
  std::vector<Owner> owners;
};

grpc::Slice SliceOf(absl::string_view bytes, const std::shared_ptr<Backing>& backing) {
  return {const_cast<char*>(bytes.data()), bytes.size(),
          [](void* kept) { delete static_cast<std::shared_ptr<Backing>*>(kept); },
          new std::shared_ptr<Backing>(backing)};
}

}  // namespace

void Outbox::Push(std::string head, absl::string_view body, Owner owner) {
  bytes_ += head.size() + body.size();
  pieces_.push_back({std::move(head), body, std::move(owner)});
}

grpc::ByteBuffer Outbox::Take() {
  const auto backing = std::make_shared<Backing>();
  std::vector<grpc::Slice> slices;
  std::string run;
  const auto end_run = [&] {
    slices.push_back(SliceOf(backing->runs.emplace_back(std::exchange(run, {})), backing));
  };
  size_t taken = 0;
  for (; !pieces_.empty(); pieces_.pop_front()) {
    Piece& piece = pieces_.front();
    const size_t size = piece.head.size() + piece.body.size();
    if (taken > 0 && taken + size > kMessageBytes) break;
    taken += size;
    backing->owners.push_back(std::move(piece.owner));
    run += piece.head;
    if (piece.body.size() < kMinSharedBytes) {
      run.append(piece.body.data(), piece.body.size());
      continue;
    }
    // The body's slice keeps the owners alive, so a short head can be a plain copy.
    if (run.size() < kMinSharedBytes) {
      slices.emplace_back(run);
      run.clear();
    } else {
      end_run();
    }
    slices.push_back(SliceOf(piece.body, backing));
  }
  if (!run.empty() || slices.empty()) end_run();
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
