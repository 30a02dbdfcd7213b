# Apart from the rest, so that the thin `foldry` links no protobuf.
foldry_library(foldry_system
  SOURCES config_file.cc environment.cc files.cc heap.cc interrupts.cc mailboxes.cc paths.cc pem.cc
          replacement.cc resources.cc socket.cc
  LINKS foldry_base absl::cleanup)
target_link_libraries(foldry_system PRIVATE CLI11::CLI11)

foldry_library(foldry_service_base SOURCES json.cc log.cc result.cc wire.cc
               LINKS foldry_system foldry_service_proto)
# As headers, since each shared library adds to the start of every process.
target_link_libraries(foldry_service_base PRIVATE spdlog::spdlog_header_only)
target_compile_definitions(foldry_service_base PRIVATE FMT_HEADER_ONLY)
