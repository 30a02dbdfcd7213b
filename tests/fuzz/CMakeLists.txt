# foldry_fuzzer(NAME SOURCES file... [LINKS target...]): a libFuzzer program, which needs Clang.
function(foldry_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINKS")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE foldry_settings ${arg_LINKS})
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
endfunction()

# The validator that ./dev fetches, or else the system's.
set(khronos ${PROJECT_SOURCE_DIR}/.tools/khronos)
find_library(FOLDRY_SPIRV_TOOLS NAMES libSPIRV-Tools-shared.so SPIRV-Tools NAMES_PER_DIR
             HINTS ${khronos}/lib REQUIRED)
find_path(FOLDRY_SPIRV_TOOLS_HEADERS spirv-tools/libspirv.h HINTS ${khronos}/include REQUIRED)
# That folder holds other libraries' headers too, so only spirv-tools/ goes on the include path.
file(CREATE_LINK ${FOLDRY_SPIRV_TOOLS_HEADERS}/spirv-tools
     ${PROJECT_BINARY_DIR}/generated/spirv-tools SYMBOLIC)
add_executable(validator_server validator_server.cc)
target_link_libraries(validator_server PRIVATE foldry_settings foldry_spirv_headers ${FOLDRY_SPIRV_TOOLS})
target_compile_options(validator_server PRIVATE -fno-sanitize=all)
target_link_options(validator_server PRIVATE -fno-sanitize=all)
set_target_properties(validator_server PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

foldry_fuzzer(spirv_fuzzer SOURCES spirv_fuzzer.cc spirv_mutator.cc spirv_validator.cc
              LINKS foldry_core)
target_compile_definitions(spirv_fuzzer PRIVATE
                           FOLDRY_VALIDATOR_SERVER="$<TARGET_FILE:validator_server>")
add_dependencies(spirv_fuzzer validator_server)

foldry_library(foldry_graph_checks SOURCES graph_checks.cc LINKS foldry_core)
foldry_fuzzer(graph_text_fuzzer SOURCES graph_text_fuzzer.cc LINKS foldry_graph_checks)
foldry_fuzzer(graph_wire_fuzzer SOURCES graph_wire_fuzzer.cc LINKS foldry_graph_checks)

foldry_fuzzer(pack_fuzzer SOURCES pack_fuzzer.cc LINKS foldry_pack foldry_pack_writer)
