# Apart, since CLI11 takes long to compile.
foldry_library(foldry_flags SOURCES console.cc flags.cc LINKS foldry_system absl::str_format)
target_link_libraries(foldry_flags PRIVATE CLI11::CLI11)

# The parts of the commands that take many files: compile, inspect, pack and unpack.
foldry_library(foldry_batch
  SOURCES c_array.cc clashes.cc file_writer.cc frozen_constants.cc input_files.cc inputs.cc
          job_line.cc manifest.cc output_folder.cc outputs.cc pack_file.cc pack_listing.cc plan.cc
          planned_job.cc report.cc signature_text.cc signatures.cc variants.cc
  LINKS foldry_builds foldry_flags foldry_pack foldry_pack_writer)
set_target_properties(foldry_batch PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

add_executable(foldry-service
  bucket_flags.cc cache.cc client_flags.cc command.cc compile.cc daemon.cc drop_in.cc inspect.cc
  library_logs.cc local_cache.cc main.cc pack.cc serve.cc shared_flags.cc stats.cc tier_flags.cc
  unpack.cc why.cc)
target_link_libraries(foldry-service PRIVATE foldry_batch foldry_daemon foldry_exposer
                      foldry_landlock foldry_rpc absl::synchronization foldry_quick_start)
if(TARGET absl::log_initialize)
  target_link_libraries(foldry-service PRIVATE absl::log_initialize absl::log_sink_registry)
endif()

add_dependencies(foldry foldry-service)
option(FOLDRY_WORKER "Build foldry-worker whenever foldry is built" ON)
if(FOLDRY_WORKER)
  add_dependencies(foldry foldry-worker)
endif()
