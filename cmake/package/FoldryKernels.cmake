# foldry_add_kernels(TARGET
#   [OUTPUT_DIRECTORY folder]  where relative outputs go; by default TARGET in the binary folder
#   [OUTPUTS_VARIABLE name]    receives the outputs' full paths
#   [OPTIONS flag...]          for `foldry compile`, and so for every kernel
#   KERNEL input OUTPUT file [SPEC name=value...] [BIND field=value...]
#          [DEFINE name[=value]...] [INCLUDE folder...]
#   [KERNEL ...]...)
#
# Compiles all the kernels in one run of `foldry compile`, as part of the default build. It runs
# again when an input, an include, a value, an option or Foldry itself changes, or an output
# is missing.
include_guard(GLOBAL)
cmake_policy(VERSION 3.22)

function(_foldry_json_string variable text)
  string(REPLACE "\\" "\\\\" text "${text}")
  string(REPLACE "\"" "\\\"" text "${text}")
  string(REPLACE "\n" "\\n" text "${text}")
  string(REPLACE "\t" "\\t" text "${text}")
  set(${variable} "\"${text}\"" PARENT_SCOPE)
endfunction()

# Turns NAME=VALUE... into a JSON object. `pattern` matches the name, and then the value.
function(_foldry_json_object variable pattern)
  set(members "")
  set(separator "")
  foreach(pair IN LISTS ARGN)
    if(NOT pair MATCHES "${pattern}")
      message(FATAL_ERROR "foldry_add_kernels: write '${pair}' as NAME=VALUE.")
    endif()
    _foldry_json_string(name "${CMAKE_MATCH_1}")
    _foldry_json_string(value "${CMAKE_MATCH_2}")
    string(APPEND members "${separator}${name}: ${value}")
    set(separator ", ")
  endforeach()
  set(${variable} "{${members}}" PARENT_SCOPE)
endfunction()

# Reads the words of one KERNEL, and sets `input`, `output` and `line`.
function(_foldry_read_kernel folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "KERNEL;OUTPUT" "SPEC;BIND;DEFINE;INCLUDE")
  if(NOT DEFINED arg_KERNEL OR NOT DEFINED arg_OUTPUT OR DEFINED arg_UNPARSED_ARGUMENTS)
    list(JOIN ARGN " " words)
    message(FATAL_ERROR "foldry_add_kernels: write '${words}' as "
                        "KERNEL input OUTPUT file [SPEC name=value...] [BIND field=value...] "
                        "[DEFINE name[=value]...] [INCLUDE folder...].")
  endif()
  cmake_path(ABSOLUTE_PATH arg_KERNEL NORMALIZE)
  cmake_path(ABSOLUTE_PATH arg_OUTPUT BASE_DIRECTORY "${folder}" NORMALIZE)
  _foldry_json_string(input "${arg_KERNEL}")
  _foldry_json_string(output "${arg_OUTPUT}")
  _foldry_json_object(spec "^([^=]+)=(.+)$" ${arg_SPEC})
  _foldry_json_object(bind "^([^=]+)=(.+)$" ${arg_BIND})
  _foldry_json_object(define "^([^=]+)=?(.*)$" ${arg_DEFINE})
  set(include "")
  set(separator "")
  foreach(search_folder IN LISTS arg_INCLUDE)
    if(search_folder MATCHES "^[A-Z]+$" AND NOT EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${search_folder}")
      message(FATAL_ERROR "foldry_add_kernels: '${search_folder}' is no keyword and no folder.")
    endif()
    cmake_path(ABSOLUTE_PATH search_folder NORMALIZE)
    _foldry_json_string(search_folder "${search_folder}")
    string(APPEND include "${separator}${search_folder}")
    set(separator ", ")
  endforeach()
  string(CONCAT line "{\"input\": ${input}, \"output\": ${output}, \"spec\": ${spec}, "
         "\"bind\": ${bind}, \"define\": ${define}, \"include\": [${include}]}\n")
  set(line "${line}" PARENT_SCOPE)
  set(input "${arg_KERNEL}" PARENT_SCOPE)
  set(output "${arg_OUTPUT}" PARENT_SCOPE)
endfunction()

function(foldry_add_kernels target)
  list(FIND ARGN KERNEL first)
  if(first EQUAL -1)
    message(FATAL_ERROR "foldry_add_kernels(${target}) needs at least one KERNEL.")
  endif()
  list(SUBLIST ARGN 0 ${first} settings)
  list(SUBLIST ARGN ${first} -1 kernels)
  cmake_parse_arguments(arg "" "OUTPUT_DIRECTORY;OUTPUTS_VARIABLE" "OPTIONS" ${settings})
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "foldry_add_kernels: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  endif()
  if(NOT DEFINED arg_OUTPUT_DIRECTORY)
    set(arg_OUTPUT_DIRECTORY ${target})
  endif()
  cmake_path(ABSOLUTE_PATH arg_OUTPUT_DIRECTORY BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

  foreach(variable IN ITEMS jobs inputs outputs words)
    set(${variable} "")
  endforeach()
  # The added word ends the last kernel.
  foreach(word IN LISTS kernels ITEMS KERNEL)
    if(word STREQUAL "KERNEL" AND NOT words STREQUAL "")
      _foldry_read_kernel("${arg_OUTPUT_DIRECTORY}" ${words})
      if(DEFINED "written ${output}")
        message(FATAL_ERROR "foldry_add_kernels: two kernels write ${output}.")
      endif()
      set("written ${output}" TRUE)
      string(APPEND jobs "${line}")
      list(APPEND inputs "${input}")
      list(APPEND outputs "${output}")
      set(words "")
    endif()
    list(APPEND words "${word}")
  endforeach()
  list(REMOVE_DUPLICATES inputs)

  # file(GENERATE) leaves the file alone unless its text changes.
  set(jobs_file "${CMAKE_CURRENT_BINARY_DIR}/${target}.jsonl")
  file(GENERATE OUTPUT "${jobs_file}" CONTENT "${jobs}")
  set(depfile "${CMAKE_CURRENT_BINARY_DIR}/${target}.d")
  # Ninja then skips what depends on an unchanged output. Make would see an output that is older
  # than its input, and run the rule at every build.
  if(CMAKE_GENERATOR MATCHES "Ninja")
    list(PREPEND arg_OPTIONS --write-if-changed)
  endif()
  add_custom_command(
    OUTPUT ${outputs}
    COMMAND Foldry::foldry compile --jobs "${jobs_file}" --depfile "${depfile}" ${arg_OPTIONS}
    DEPENDS ${inputs} "${jobs_file}" Foldry::foldry Foldry::worker
    DEPFILE "${depfile}"
    COMMENT "Compiling the kernels of ${target}"
    VERBATIM)
  add_custom_target(${target} ALL DEPENDS ${outputs})
  if(DEFINED arg_OUTPUTS_VARIABLE)
    set(${arg_OUTPUTS_VARIABLE} "${outputs}" PARENT_SCOPE)
  endif()
endfunction()
