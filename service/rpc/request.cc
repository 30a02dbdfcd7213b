#include "service/rpc/request.h"

#include <google/protobuf/io/coded_stream.h>
#include <grpcpp/support/proto_buffer_reader.h>

#include <tuple>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "service/base/wire.h"
#include "service/rpc/received_fields.h"

namespace foldry::rpc {
namespace {

using google::protobuf::io::CodedInputStream;

Upload ReadUpload(CodedInputStream& input, int size) {
  auto bytes = std::make_shared<const std::string>(ReadBytes(input, size));
  const Digest digest = Sha256(*bytes);
  return {std::move(bytes), digest};
}

bool ReadJobField(CodedInputStream& input, ReceivedJob& job) {
  FieldStart field;
  if (!ReadStart(input, field)) return false;
  if (field.Is(v1::Job::kIdFieldNumber, wire::kVarint)) {
    job.id = field.integer;
  } else if (field.Is(v1::Job::kSourceSizeFieldNumber, wire::kVarint)) {
    job.source_size = field.integer;
  } else if (field.Is(v1::Job::kSourceFieldNumber, wire::kLengthDelimited)) {
    job.source = ReadUpload(input, field.size);
    job.source_digest.reset();
  } else if (field.Is(v1::Job::kSourceDigestFieldNumber, wire::kLengthDelimited)) {
    job.source_digest = ReadBytes(input, field.size);
    job.source = {};
  } else if (field.type == wire::kVarint) {
    wire::AppendInteger(job.task, field.number, field.integer);
  } else {
    wire::AppendStart(job.task, field.number, field.type, field.size);
    job.task += ReadBytes(input, field.size);
  }
  return true;
}

// A job that is malformed spoils only itself.
ReceivedJob ReadJob(CodedInputStream& input, int size) {
  const CodedInputStream::Limit outer = input.PushLimit(size);
  ReceivedJob job{.is_well_formed = true};
  while (job.is_well_formed && input.BytesUntilLimit() > 0) {
    job.is_well_formed = ReadJobField(input, job);
  }
  job.is_well_formed &= input.Skip(input.BytesUntilLimit());
  input.PopLimit(outer);
  return job;
}

struct FieldNumbers {
  int jobs = 0;
  int uploads = 0;
  int max_response_bytes = 0;
};

std::optional<ReceivedRequest> ReadRequest(grpc::ByteBuffer& buffer, FieldNumbers numbers,
                                           size_t most) {
  const absl::Cleanup clear = [&] { buffer.Clear(); };
  ReceivedRequest request{.bytes = buffer.Length()};
  if (request.bytes == 0) return request;
  grpc::ProtoBufferReader reader(&buffer);
  CodedInputStream input(&reader);
  std::ignore = input.PushLimit(static_cast<int>(request.bytes));
  for (FieldStart field; input.BytesUntilLimit() > 0 && !request.has_too_many;) {
    if (!ReadStart(input, field)) return std::nullopt;
    if (field.Is(numbers.jobs, wire::kLengthDelimited)) {
      request.jobs.push_back(ReadJob(input, field.size));
    } else if (field.Is(numbers.uploads, wire::kLengthDelimited)) {
      request.uploads.push_back(ReadUpload(input, field.size));
    } else if (field.Is(numbers.max_response_bytes, wire::kVarint)) {
      request.max_response_bytes = field.integer;
    } else if (!input.Skip(field.size)) {
      return std::nullopt;
    }
    request.has_too_many = request.jobs.size() > most || request.uploads.size() > most;
  }
  return request;
}

}  // namespace

std::optional<ReceivedRequest> ReadCompileRequest(grpc::ByteBuffer& buffer, size_t most) {
  using Message = v1::CompileRequest;
  return ReadRequest(
      buffer,
      {Message::kJobFieldNumber, Message::kFilesFieldNumber, Message::kMaxResponseBytesFieldNumber},
      most);
}

std::optional<ReceivedRequest> ReadBatchRequest(grpc::ByteBuffer& buffer, size_t most) {
  using Message = v1::CompileBatchRequest;
  return ReadRequest(buffer, {Message::kJobsFieldNumber, Message::kSourcesFieldNumber}, most);
}

}  // namespace foldry::rpc
