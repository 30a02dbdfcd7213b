add_executable(foldry
  client_flags.cc command.cc compile.cc console.cc descriptors.cc flags.cc inspect.cc job_line.cc
  main.cc plan.cc report.cc serve.cc shared_flags.cc signature_text.cc spirv_opt.cc stats.cc)
target_link_libraries(foldry PRIVATE foldry_client foldry_cli_proto CLI11::CLI11 absl::str_format
                      absl::synchronization foldry_quick_start)

# google::protobuf::internal::AddDescriptorsRunner's constructor; see descriptors.h.
set(registrar _ZN6google8protobuf8internal20AddDescriptorsRunnerC1EPKNS1_15DescriptorTableE)
target_compile_definitions(foldry PRIVATE FOLDRY_REGISTRAR="${registrar}")
target_link_options(foldry PRIVATE -Wl,--wrap=${registrar})

# CLI11 takes as long to compile as all the rest.
set_source_files_properties(flags.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_dependencies(foldry foldry-metrics)
option(FOLDRY_WORKER "Build foldry-worker whenever foldry is built" ON)
if(FOLDRY_WORKER)
  add_dependencies(foldry foldry-worker)
endif()
