#include "service/rpc/reflection.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/descriptor.pb.h>

#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "foldry/v1/service.pb.h"
#include "grpc/health/v1/health.pb.h"
#include "grpc/reflection/v1/reflection.pb.h"
#include "grpc/reflection/v1alpha/reflection.pb.h"

namespace foldry::rpc {
namespace {

using google::protobuf::DescriptorPool;
using google::protobuf::FileDescriptor;
using grpc::reflection::v1::ServerReflectionRequest;
using grpc::reflection::v1::ServerReflectionResponse;

void ListServices(ServerReflectionResponse& response) {
  for (const google::protobuf::Descriptor* message :
       {v1::Job::descriptor(), grpc::health::v1::HealthCheckRequest::descriptor(),
        ServerReflectionRequest::descriptor(),
        grpc::reflection::v1alpha::ServerReflectionRequest::descriptor()}) {
    response.mutable_list_services_response()->add_service()->set_name(
        std::string(message->file()->service(0)->full_name()));
  }
}

// The file comes first, and then all that it imports.
void AddFile(const FileDescriptor* file, ServerReflectionResponse& response) {
  if (file == nullptr) return;
  std::vector<const FileDescriptor*> files = {file};
  for (size_t next = 0; next < files.size(); ++next) {
    google::protobuf::FileDescriptorProto described;
    files[next]->CopyTo(&described);
    response.mutable_file_descriptor_response()->add_file_descriptor_proto(
        described.SerializeAsString());
    for (int i = 0; i < files[next]->dependency_count(); ++i) {
      const FileDescriptor* imported = files[next]->dependency(i);
      if (!absl::c_linear_search(files, imported)) files.push_back(imported);
    }
  }
}

}  // namespace

std::optional<std::string> Reflect(absl::string_view request) {
  ServerReflectionResponse response;
  ServerReflectionRequest& asked = *response.mutable_original_request();
  if (!asked.ParseFromArray(request.data(), static_cast<int>(request.size()))) return std::nullopt;
  response.set_valid_host(asked.host());

  const DescriptorPool& pool = *DescriptorPool::generated_pool();
  switch (asked.message_request_case()) {
    case ServerReflectionRequest::kListServices:
      ListServices(response);
      break;
    case ServerReflectionRequest::kFileByFilename:
      AddFile(pool.FindFileByName(asked.file_by_filename()), response);
      break;
    case ServerReflectionRequest::kFileContainingSymbol:
      AddFile(pool.FindFileContainingSymbol(asked.file_containing_symbol()), response);
      break;
    case ServerReflectionRequest::kAllExtensionNumbersOfType:
      // No message of ours has an extension.
      if (pool.FindMessageTypeByName(asked.all_extension_numbers_of_type()) != nullptr) {
        response.mutable_all_extension_numbers_response()->set_base_type_name(
            asked.all_extension_numbers_of_type());
      }
      break;
    case ServerReflectionRequest::kFileContainingExtension:
    case ServerReflectionRequest::MESSAGE_REQUEST_NOT_SET:
      break;
  }
  if (response.message_response_case() == ServerReflectionResponse::MESSAGE_RESPONSE_NOT_SET) {
    response.mutable_error_response()->set_error_code(
        static_cast<int>(absl::StatusCode::kNotFound));
    response.mutable_error_response()->set_error_message("the server has no such file or symbol");
  }
  return response.SerializeAsString();
}

}  // namespace foldry::rpc
