find_package(Threads REQUIRED)
find_package(gRPC CONFIG REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)
find_package(spdlog REQUIRED)
find_package(CLI11 REQUIRED)
find_package(PkgConfig REQUIRED)
foldry_prefer_archives()

add_compile_definitions(FOLDRY_VERSION="${PROJECT_VERSION}")

add_subdirectory(base)
add_subdirectory(metrics)
add_subdirectory(cache)
add_subdirectory(tools)
add_subdirectory(shim)
add_subdirectory(sandbox)
add_subdirectory(worker)
add_subdirectory(pool)
add_subdirectory(jobs)
add_subdirectory(rpc)
add_subdirectory(client)
add_subdirectory(builds)
add_subdirectory(daemon)
add_subdirectory(cli)

# Most of the time that these files take goes into gRPC's and protobuf's headers.
set_target_properties(foldry_sandbox foldry-worker foldry_pool foldry_jobs foldry_rpc
                      foldry_transport foldry_client foldry_builds foldry-service
                      PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
