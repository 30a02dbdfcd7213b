find_package(Vulkan REQUIRED)

# A program of its own, so that a driver's crash fails one test, and so that a driver from
# conda-forge can load the newer C++ library that it was built for.
add_executable(vulkan_runner request_reader.cc vulkan_descriptors.cc vulkan_device.cc vulkan_images.cc
               vulkan_pipelines.cc vulkan_runner.cc vulkan_submission.cc)
target_link_libraries(vulkan_runner PRIVATE foldry_settings Vulkan::Vulkan)
target_compile_options(vulkan_runner PRIVATE -O0 -fno-sanitize=all)
target_link_options(vulkan_runner PRIVATE -static-libstdc++ -static-libgcc -fno-sanitize=all)
target_compile_definitions(vulkan_runner PRIVATE FOLDRY_KHRONOS="${PROJECT_SOURCE_DIR}/.tools/khronos")
set_target_properties(vulkan_runner PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

foldry_library(foldry_test_support SOURCES khronos.cc process.cc vulkan.cc LINKS foldry_base)
target_compile_options(foldry_test_support PRIVATE -O0)
target_compile_definitions(foldry_test_support PRIVATE
                           FOLDRY_KHRONOS="${PROJECT_SOURCE_DIR}/.tools/khronos"
                           FOLDRY_VULKAN_RUNNER="$<TARGET_FILE:vulkan_runner>")
add_dependencies(foldry_test_support vulkan_runner)
