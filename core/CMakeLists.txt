add_library(foldry_base INTERFACE)
target_link_libraries(foldry_base INTERFACE foldry_settings absl::statusor absl::strings absl::span
                      absl::function_ref absl::flat_hash_map absl::flat_hash_set absl::inlined_vector)

add_subdirectory(scalar)
add_subdirectory(graph)

foldry_library(foldry_core SOURCES compile.cc graph_source.cc LINKS foldry_base foldry_graph foldry_proto)
