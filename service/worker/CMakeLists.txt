# Only its header is used: the library that a worker loads is the operator's.
find_path(FOLDRY_SHADERC_HEADERS shaderc/shaderc.h REQUIRED)

foldry_library(foldry_pool_link SOURCES pool_link.cc LINKS foldry_system)

add_executable(foldry-worker compilers.cc main.cc resident.cc shaderc.cc steps.cc)
target_link_libraries(foldry-worker PRIVATE foldry_core foldry_pool_link foldry_sandbox
                      ${CMAKE_DL_LIBS} foldry_quick_start)
target_include_directories(foldry-worker SYSTEM PRIVATE ${FOLDRY_SHADERC_HEADERS})
