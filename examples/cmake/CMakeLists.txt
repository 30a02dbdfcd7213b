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
foldry_add_kernels(kernels
  KERNEL ${module} OUTPUT scale.spv SPEC 0=32,64,128
  KERNEL ${module} OUTPUT clamp-by-2.spv SPEC CLAMP=true BIND p.factor=2)

# Variants in a pack, inside the program.
foldry_add_kernels(shaders EMBED KERNEL scale.comp SPEC 0=32,64,128 CLAMP=true,false)
add_executable(embedded embedded.cc)
target_link_libraries(embedded PRIVATE shaders)

# A variant that is known only when the program runs.
add_executable(specialise specialise.cc)
target_link_libraries(specialise PRIVATE Foldry::client)
