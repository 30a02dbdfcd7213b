add_executable(foldry-service
  bucket_flags.cc cache.cc client_flags.cc command.cc compile.cc console.cc daemon.cc drop_in.cc flags.cc inputs.cc
  inspect.cc job_line.cc local_cache.cc main.cc outputs.cc plan.cc report.cc serve.cc
  shared_flags.cc signature_text.cc stats.cc tier_flags.cc variants.cc why.cc)
target_link_libraries(foldry-service PRIVATE foldry_daemon foldry_exposer foldry_landlock
                      CLI11::CLI11 absl::str_format absl::synchronization foldry_quick_start)

# CLI11 takes as long to compile as all the rest.
set_source_files_properties(flags.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_dependencies(foldry foldry-service)
option(FOLDRY_WORKER "Build foldry-worker whenever foldry is built" ON)
if(FOLDRY_WORKER)
  add_dependencies(foldry foldry-worker)
endif()
