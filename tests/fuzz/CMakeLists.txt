# foldry_fuzzer(NAME SOURCES file... [LINKS target...]): a libFuzzer program, which needs Clang.
function(foldry_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINKS")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE foldry_settings ${arg_LINKS})
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
endfunction()

foldry_fuzzer(spirv_fuzzer SOURCES spirv_fuzzer.cc LINKS foldry_core)

foldry_library(foldry_graph_checks SOURCES graph_checks.cc LINKS foldry_core)
foldry_fuzzer(graph_text_fuzzer SOURCES graph_text_fuzzer.cc LINKS foldry_graph_checks)
foldry_fuzzer(graph_wire_fuzzer SOURCES graph_wire_fuzzer.cc LINKS foldry_graph_checks)
