foldry_library(foldry_worker_socket SOURCES socket.cc LINKS foldry_base)

add_executable(foldry-worker main.cc steps.cc)
target_link_libraries(foldry-worker PRIVATE foldry_core foldry_service_base foldry_tools
                      foldry_worker_socket foldry_quick_start)
