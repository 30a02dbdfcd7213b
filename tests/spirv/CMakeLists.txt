foldry_library(foldry_test_options SOURCES options.cc LINKS foldry_core)
target_compile_options(foldry_test_options PRIVATE -O0)

foldry_test(spirv_test SOURCES file_test.cc listing.cc optimiser_test.cc reader_test.cc test_file.cc
            LINKS foldry_test_options foldry_test_support)

find_package(PkgConfig REQUIRED)
pkg_check_modules(Z3 REQUIRED IMPORTED_TARGET z3)
foldry_test(rules_test SOURCES rules_test.cc LINKS foldry_optimiser PkgConfig::Z3)

add_executable(compile_tool compile_tool.cc)
target_link_libraries(compile_tool PRIVATE foldry_test_options)
target_compile_options(compile_tool PRIVATE -O0)
set_target_properties(compile_tool PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
