set(stubs ${PROJECT_BINARY_DIR}/generated/foldry/v1/service.grpc.pb)
add_custom_command(
  OUTPUT ${stubs}.cc ${stubs}.h
  COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR}/proto
          --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>
          --grpc_out=${PROJECT_BINARY_DIR}/generated foldry/v1/service.proto
  DEPENDS ${PROJECT_SOURCE_DIR}/proto/foldry/v1/service.proto)
add_library(foldry_grpc_stubs STATIC ${stubs}.cc)
target_link_libraries(foldry_grpc_stubs PUBLIC foldry_service_proto gRPC::grpc++)
set_target_properties(foldry_grpc_stubs PROPERTIES UNITY_BUILD OFF)

foldry_library(foldry_rpc
  SOURCES address.cc batch_call.cc call.cc codec.cc health.cc outbox.cc server.cc tokens.cc
          unary_calls.cc
  LINKS foldry_jobs foldry_grpc_stubs gRPC::grpc++_reflection)
