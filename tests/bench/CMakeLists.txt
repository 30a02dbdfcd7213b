# Only ./dev bench builds these. The benchmark alone may link SPIRV-Tools.
set(khronos ${PROJECT_SOURCE_DIR}/.tools/khronos)
find_path(SPIRV_TOOLS_INCLUDE spirv-tools/optimizer.hpp HINTS ${khronos}/include REQUIRED)
find_library(SPIRV_TOOLS_OPT SPIRV-Tools-opt HINTS ${khronos}/lib REQUIRED)
find_library(SPIRV_TOOLS SPIRV-Tools HINTS ${khronos}/lib REQUIRED)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench/bin)

# Not with foldry_test_support: its unoptimised copies of inline functions would replace ours.
add_executable(engine_bench engine_bench.cc)
target_link_libraries(engine_bench PRIVATE foldry_core ${SPIRV_TOOLS_OPT} ${SPIRV_TOOLS})
# Last, because a conda prefix also holds headers of libraries that we take from the system.
target_compile_options(engine_bench PRIVATE -idirafter ${SPIRV_TOOLS_INCLUDE})

add_executable(graph_bench graph_bench.cc)
target_link_libraries(graph_bench PRIVATE foldry_core)

# The peers are linked as foldry is.
find_package(gRPC CONFIG REQUIRED)
foldry_prefer_archives()
add_executable(bare_server bare_server.cc)
target_link_libraries(bare_server PRIVATE foldry_settings foldry_grpc_stubs foldry_quick_start)
add_executable(bare_client bare_client.cc)
target_link_libraries(bare_client PRIVATE foldry_settings gRPC::grpc++ foldry_quick_start)

add_executable(pack_bench pack_bench.cc)
target_link_libraries(pack_bench PRIVATE foldry_pack foldry_pack_writer)
target_link_options(pack_bench PRIVATE -Wl,--wrap=malloc,--wrap=calloc,--wrap=free)

add_executable(settings_bench settings_bench.cc)
target_link_libraries(settings_bench PRIVATE foldry_flags)

add_executable(disk_bench disk_bench.cc)
target_link_libraries(disk_bench PRIVATE foldry_cache)

add_executable(waiting_worker waiting_worker.cc)
target_link_libraries(waiting_worker PRIVATE foldry_pool_link foldry_service_base foldry_quick_start)
