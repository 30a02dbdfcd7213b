option(FOLDRY_WERROR "Treat compiler warnings as errors" OFF)

# What every target of ours is compiled with. Includes are spelled from the repository's root.
add_library(foldry_settings INTERFACE)
target_include_directories(foldry_settings INTERFACE ${PROJECT_SOURCE_DIR})
target_include_directories(foldry_settings SYSTEM INTERFACE ${PROJECT_BINARY_DIR}/generated)
# A contracted multiply-add would make folded floats depend on the machine.
target_compile_options(foldry_settings INTERFACE -Wall -Wextra -Wno-missing-field-initializers
                       -ffp-contract=off $<$<BOOL:${FOLDRY_WERROR}>:-Werror>)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/generated)

# foldry_library(NAME SOURCES file... [LINKS target...])
function(foldry_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINKS")
  add_library(${name} STATIC ${arg_SOURCES})
  target_link_libraries(${name} PUBLIC foldry_settings ${arg_LINKS})
endfunction()

# For passes: many small functions in many files, which one translation unit inlines.
function(foldry_inline_across_files name)
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_compile_options(${name} PRIVATE
    "$<$<AND:$<CONFIG:Release>,$<CXX_COMPILER_ID:GNU>>:-O3;--param=inline-unit-growth=200>")
endfunction()

# foldry_test(NAME SOURCES file... [LINKS target...]): one GoogleTest program, one CTest test.
function(foldry_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINKS")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE foldry_settings GTest::gmock GTest::gtest_main ${arg_LINKS})
  # Optimising assertion macros costs far more time than it saves.
  target_compile_options(${name} PRIVATE -O0)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endfunction()
