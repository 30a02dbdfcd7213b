# A project of its own, built against an installed Foldry. See docs/install.md.
cmake_minimum_required(VERSION 3.22)
project(FoldryExample LANGUAGES CXX)

find_package(Foldry 0.1 REQUIRED COMPONENTS client)
find_program(GLSLC glslc REQUIRED)

set(module ${CMAKE_CURRENT_BINARY_DIR}/scale.spv)
add_custom_command(
  OUTPUT ${module}
  COMMAND ${GLSLC} ${CMAKE_CURRENT_SOURCE_DIR}/scale.comp -o ${module}
  DEPENDS scale.comp
  VERBATIM)

# Variants that are known when the project is built.
set(TILES 32 64 128 CACHE STRING "The workgroup sizes to compile")
foreach(tile IN LISTS TILES)
  list(APPEND variants KERNEL ${module} OUTPUT scale-${tile}.spv SPEC 0=${tile})
endforeach()
foldry_add_kernels(kernels
  ${variants}
  KERNEL ${module} OUTPUT clamp-by-2.spv SPEC CLAMP=true BIND p.factor=2)

# A variant that is known only when the program runs.
add_executable(specialise specialise.cc)
target_link_libraries(specialise PRIVATE Foldry::client)
