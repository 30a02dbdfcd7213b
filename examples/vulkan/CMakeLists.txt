# A project of its own, built against an installed Foldry. See docs/engine.md.
cmake_minimum_required(VERSION 3.22)
project(FoldryVulkanExample LANGUAGES C)

find_package(Foldry 0.1 REQUIRED)
find_package(Vulkan REQUIRED)
find_program(GLSLC glslc REQUIRED)

# The pack holds the module with its constants open, and one variant that is known now.
add_custom_command(
  OUTPUT kernels.fpk
  COMMAND ${GLSLC} ${CMAKE_CURRENT_SOURCE_DIR}/scale.comp -o scale.spv
  COMMAND Foldry::foldry compile -O scale.spv --spec 0=64 -o scale-64.spv
  COMMAND Foldry::foldry pack scale.spv scale-64.spv -o kernels.fpk
  DEPENDS scale.comp
  BYPRODUCTS scale.spv scale-64.spv
  VERBATIM)
add_custom_target(kernels ALL DEPENDS kernels.fpk)

add_executable(pipelines device.c main.c pipeline.c)
target_link_libraries(pipelines PRIVATE Foldry::engine Foldry::pack Vulkan::Vulkan)
