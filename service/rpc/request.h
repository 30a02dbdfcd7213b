// Takes a received request apart. Sources are copied once, straight from gRPC's pieces, and hashed.
// That is most of a server's work for a cold job, so it needs no state and no lock.
#pragma once

#include <grpcpp/support/byte_buffer.h>

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "service/cache/digest.h"
#include "service/jobs/job.h"

namespace foldry::rpc {

struct Upload {
  jobs::SourcePtr bytes;
  Digest digest{};
};

struct ReceivedJob {
  bool is_well_formed = false;
  uint64_t id = 0;
  // At most one of these two is set.
  Upload source;
  std::optional<std::string> source_digest;
  uint64_t source_size = 0;
  // All the other fields, still serialized.
  std::string task;
};

struct ReceivedRequest {
  uint64_t bytes = 0;
  std::deque<ReceivedJob> jobs;
  std::vector<Upload> uploads;
  // It had more jobs or more uploads than `most`, and was read only that far.
  bool has_too_many = false;
  uint64_t max_response_bytes = 0;
};

// Each empties `buffer`, and returns nothing if the message is malformed.
std::optional<ReceivedRequest> ReadCompileRequest(grpc::ByteBuffer& buffer, size_t most);
std::optional<ReceivedRequest> ReadBatchRequest(grpc::ByteBuffer& buffer, size_t most);

}  // namespace foldry::rpc
