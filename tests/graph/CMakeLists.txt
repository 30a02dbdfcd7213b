find_path(HALIDE_INCLUDE HalideBuffer.h PATH_SUFFIXES halide14 halide REQUIRED)

foldry_library(foldry_graph_test_support SOURCES agreement.cc random_graph.cc runners.cc
               LINKS foldry_core foldry_test_support GTest::gtest ${CMAKE_DL_LIBS})
target_include_directories(foldry_graph_test_support SYSTEM PUBLIC ${HALIDE_INCLUDE})
target_compile_options(foldry_graph_test_support PRIVATE -O0)

# Those that run a C compiler or a Vulkan driver, and then those that do not.
foldry_test(graph_run_test
  SOURCES bfloat_test.cc c_abi_test.cc c_forms_test.cc examples_test.cc forward_test.cc
          fusion_test.cc operations_test.cc random_test.cc temporaries_test.cc
  LINKS foldry_graph_test_support)
target_compile_definitions(graph_run_test PRIVATE HALIDE_INCLUDE="${HALIDE_INCLUDE}")
foldry_test(graph_test
  SOURCES errors_test.cc fold_test.cc forms_test.cc gated_range_test.cc op_table_test.cc
          signature_test.cc size_test.cc word_map_test.cc
  LINKS foldry_graph_test_support)
# GoogleTest's and protobuf's headers take most of the time.
set_target_properties(foldry_graph_test_support graph_run_test graph_test
                      PROPERTIES UNITY_BUILD ON)
