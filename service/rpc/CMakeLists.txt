set(generated ${PROJECT_BINARY_DIR}/generated)
set(stubs ${generated}/foldry/v1/service.grpc.pb)
add_custom_command(
  OUTPUT ${stubs}.cc ${stubs}.h
  COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR}/proto
          --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>
          --grpc_out=${generated} foldry/v1/service.proto
  DEPENDS ${PROJECT_SOURCE_DIR}/proto/foldry/v1/service.proto)
add_library(foldry_grpc_stubs STATIC ${stubs}.cc)
target_link_libraries(foldry_grpc_stubs PUBLIC foldry_service_proto gRPC::grpc++)

# The messages of the standard services, from the package grpc-proto.
find_path(FOLDRY_GRPC_PROTOS grpc/reflection/v1/reflection.proto PATH_SUFFIXES share/grpc-proto
          REQUIRED)
add_library(foldry_standard_protos STATIC)
foreach(stem IN ITEMS health/v1/health reflection/v1/reflection reflection/v1alpha/reflection)
  add_custom_command(
    OUTPUT ${generated}/grpc/${stem}.pb.cc ${generated}/grpc/${stem}.pb.h
    COMMAND protobuf::protoc -I ${FOLDRY_GRPC_PROTOS} --cpp_out=${generated} grpc/${stem}.proto
    DEPENDS ${FOLDRY_GRPC_PROTOS}/grpc/${stem}.proto)
  target_sources(foldry_standard_protos PRIVATE ${generated}/grpc/${stem}.pb.cc)
endforeach()
target_include_directories(foldry_standard_protos SYSTEM PUBLIC ${generated})
target_link_libraries(foldry_standard_protos PUBLIC protobuf::libprotobuf)
target_compile_options(foldry_standard_protos PRIVATE -O0)
set_target_properties(foldry_grpc_stubs foldry_standard_protos PROPERTIES UNITY_BUILD OFF)

# What the client needs too. A program that links the client may have the standard messages itself.
foldry_library(foldry_transport SOURCES address.cc outbox.cc received_fields.cc tokens.cc
               LINKS foldry_jobs foldry_grpc_stubs)

foldry_library(foldry_rpc
  SOURCES batch_call.cc call.cc codec.cc listener.cc reflection.cc request.cc secrets.cc
          server.cc standard_call.cc unary_calls.cc upload_turns.cc
  LINKS foldry_transport foldry_standard_protos)
