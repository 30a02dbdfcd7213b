#include "service/cache/envelope.h"

#include <zstd.h>

#include <cstring>
#include <memory>

namespace foldry::cache {
namespace {

constexpr char kEnvelopeFormat = 1;
constexpr size_t kChecksumBytes = 16;
constexpr size_t kEnvelopeHeaderBytes = 1 + kChecksumBytes;
// Negative levels skip the entropy coding of literals. Slower ones cost about as much as a compile.
constexpr int kCompressionLevel = -1;
// No protobuf message is larger.
constexpr uint64_t kLargestValueBytes = uint64_t{2} << 30;

Digest Checksum(const Digest& key, absl::string_view frame) {
  return Hasher().Add(AsBytes(key)).Add(frame).Finish();
}

}  // namespace

std::string Seal(const Digest& key, absl::string_view value) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                                  ZSTD_freeCCtx);
  if (context == nullptr) return {};
  const size_t room = ZSTD_compressBound(value.size());
  const auto frame = std::make_unique_for_overwrite<char[]>(room);  // NOLINT(*-c-arrays)
  const size_t size = ZSTD_compressCCtx(context.get(), frame.get(), room, value.data(),
                                        value.size(), kCompressionLevel);
  if (ZSTD_isError(size) != 0) return {};
  const Digest checksum = Checksum(key, {frame.get(), size});
  std::string sealed;
  sealed.reserve(kEnvelopeHeaderBytes + size);
  sealed.push_back(kEnvelopeFormat);
  sealed.append(AsBytes(checksum).data(), kChecksumBytes).append(frame.get(), size);
  return sealed;
}

Value Unseal(const Digest& key, absl::string_view sealed) {
  if (sealed.size() < kEnvelopeHeaderBytes || sealed[0] != kEnvelopeFormat) return nullptr;
  const absl::string_view frame = sealed.substr(kEnvelopeHeaderBytes);
  if (std::memcmp(Checksum(key, frame).data(), &sealed[1], kChecksumBytes) != 0) return nullptr;

  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx);
  // zstd's codes for an unknown size and a bad frame are larger than the limit too.
  const uint64_t size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (context == nullptr || size > kLargestValueBytes) return nullptr;
  auto value = std::make_shared<std::string>(size, '\0');
  if (ZSTD_decompressDCtx(context.get(), value->data(), size, frame.data(), frame.size()) != size) {
    return nullptr;
  }
  return value;
}

}  // namespace foldry::cache
