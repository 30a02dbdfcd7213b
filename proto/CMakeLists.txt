# foldry_protos(NAME STEM...): the C++ messages of foldry/v1/STEM.proto, as "foldry/v1/STEM.pb.h".
function(foldry_protos name)
  set(sources)
  file(GLOB all_protos ${CMAKE_CURRENT_SOURCE_DIR}/foldry/v1/*.proto)
  foreach(stem IN LISTS ARGN)
    set(output ${PROJECT_BINARY_DIR}/generated/foldry/v1/${stem}.pb)
    add_custom_command(
      OUTPUT ${output}.cc ${output}.h
      COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR}
              --cpp_out=${PROJECT_BINARY_DIR}/generated foldry/v1/${stem}.proto
      DEPENDS ${all_protos})
    list(APPEND sources ${output}.cc)
  endforeach()
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} SYSTEM PUBLIC ${PROJECT_BINARY_DIR}/generated)
  target_link_libraries(${name} PUBLIC protobuf::libprotobuf)
  set_target_properties(${name} PROPERTIES UNITY_BUILD OFF)
endfunction()

foldry_protos(foldry_proto diagnostic graph graph_signature options signature)

if(FOLDRY_SERVICE)
  foldry_protos(foldry_service_proto service)
  target_link_libraries(foldry_service_proto PUBLIC foldry_proto)
  foldry_protos(foldry_cli_proto cli)
  target_link_libraries(foldry_cli_proto PUBLIC foldry_service_proto)
endif()
