find_path(HALIDE_INCLUDE HalideBuffer.h PATH_SUFFIXES halide14 halide REQUIRED)

foldry_library(foldry_graph_test_support SOURCES agreement.cc random_graph.cc runners.cc
               LINKS foldry_core foldry_test_support GTest::gtest ${CMAKE_DL_LIBS})
target_include_directories(foldry_graph_test_support SYSTEM PUBLIC ${HALIDE_INCLUDE})
target_compile_options(foldry_graph_test_support PRIVATE -O0)

# Those that run a C compiler or a Vulkan driver, and then those that do not.
foldry_test(graph_run_test SOURCES c_abi_test.cc examples_test.cc operations_test.cc
            LINKS foldry_graph_test_support)
target_compile_definitions(graph_run_test PRIVATE HALIDE_INCLUDE="${HALIDE_INCLUDE}")
foldry_test(graph_test SOURCES random_test.cc LINKS foldry_graph_test_support)
