# One compilation serves the worker and the shared libraries.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

add_subdirectory(base)
add_subdirectory(scalar)
add_subdirectory(spirv)
add_subdirectory(spirv/optimiser)
add_subdirectory(graph)
add_subdirectory(engine)

foldry_library(foldry_core SOURCES compile.cc graph_source.cc signature_wire.cc spirv_source.cc
               LINKS foldry_graph foldry_optimiser foldry_spirv foldry_proto)
