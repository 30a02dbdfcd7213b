add_subdirectory(base)
add_subdirectory(scalar)
add_subdirectory(spirv)
add_subdirectory(spirv/optimiser)
add_subdirectory(graph)

foldry_library(foldry_core SOURCES compile.cc graph_source.cc spirv_source.cc
               LINKS foldry_graph foldry_optimiser foldry_spirv foldry_proto)
