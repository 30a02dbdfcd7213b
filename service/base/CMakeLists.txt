foldry_library(foldry_service_base SOURCES files.cc log.cc result.cc wire.cc
               LINKS foldry_base foldry_service_proto absl::cleanup)
# As headers, since each shared library adds to the start of every `foldry` process.
target_link_libraries(foldry_service_base PRIVATE spdlog::spdlog_header_only)
target_compile_definitions(foldry_service_base PRIVATE FMT_HEADER_ONLY)
