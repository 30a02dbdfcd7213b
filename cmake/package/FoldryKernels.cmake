# foldry_add_kernels(TARGET
#   [OUTPUT_DIRECTORY folder]  where relative outputs go; by default TARGET in the binary folder
#   [OUTPUTS_VARIABLE name]    receives the outputs' full paths
#   [PACK file]                all kernels go into this pack, and OUTPUT names their entries
#   [EMBED]                    TARGET is a library that holds such a pack, declared in TARGET.h
#   [OPTIONS flag...]          for `foldry compile`, and so for every kernel
#   KERNEL input OUTPUT file [SPEC name=value...] [BIND field=value...]
#          [DEFINE name[=value]...] [INCLUDE folder...]
#   [KERNEL ...]...)
#
# A value may be a list, as in TILE=16,32, for a variant of each. An input may be a folder of GLSL.
# OUTPUT is optional for a folder and in a pack.
#
# Compiles all the kernels in one run of `foldry compile`, as part of the default build. It runs
# again when an input, an include, a value, an option or Foldry itself changes, or an output
# is missing.
include_guard(GLOBAL)
cmake_policy(VERSION 3.22)
include("${CMAKE_CURRENT_LIST_DIR}/FoldryJobs.cmake")

# Sets `inputs`, and the default name of each one's output in `names`.
function(_foldry_find_inputs path)
  if(IS_DIRECTORY "${path}")
    file(GLOB_RECURSE files RELATIVE "${path}" CONFIGURE_DEPENDS "${path}/*")
    set(stages "vert|frag|tes[ce]|geom|comp|rgen|r[ac]hit|rmiss|rint|rcall|task|mesh")
    list(FILTER files INCLUDE REGEX "\\.(${stages})(\\.glsl)?$")
    list(FILTER files EXCLUDE REGEX "(^|/)\\.")
    if(files STREQUAL "")
      message(FATAL_ERROR "foldry_add_kernels: ${path} holds no GLSL such as a.comp or a.frag.")
    endif()
  else()
    cmake_path(GET path FILENAME files)
    cmake_path(GET path PARENT_PATH path)
  endif()
  set(inputs "")
  set(names "")
  foreach(file IN LISTS files)
    cmake_path(APPEND path "${file}" OUTPUT_VARIABLE input)
    string(REGEX REPLACE "\\.(spv|kg|kgb)$" "" stem "${file}")
    list(APPEND inputs "${input}")
    list(APPEND names "${stem}.spv")
  endforeach()
  set(inputs "${inputs}" PARENT_SCOPE)
  set(names "${names}" PARENT_SCOPE)
endfunction()

# Sets `trees` to the folders among the KERNELs, and `tree_outputs` to where each one's tree goes.
function(_foldry_find_trees)
  set(trees "")
  set(tree_outputs "")
  set(previous "")
  foreach(word IN LISTS ARGN)
    if(previous STREQUAL "KERNEL")
      cmake_path(ABSOLUTE_PATH word NORMALIZE OUTPUT_VARIABLE path)
      if(IS_DIRECTORY "${path}")
        list(APPEND trees "${path}")
        list(APPEND tree_outputs .)
      endif()
    elseif(previous STREQUAL "OUTPUT" AND IS_DIRECTORY "${path}")
      list(POP_BACK tree_outputs)
      list(APPEND tree_outputs "${word}")
    endif()
    set(previous "${word}")
  endforeach()
  set(trees "${trees}" PARENT_SCOPE)
  set(tree_outputs "${tree_outputs}" PARENT_SCOPE)
endfunction()

# Sets `place` to the folder that the outermost of `trees` gives to what lies in `path`, so that a
# shader has one source in a pack whichever KERNEL names it.
function(_foldry_find_place path)
  set(place .)
  set(outermost "${path}")
  foreach(tree tree_output IN ZIP_LISTS trees tree_outputs)
    cmake_path(RELATIVE_PATH outermost BASE_DIRECTORY "${tree}" OUTPUT_VARIABLE below)
    if(NOT below MATCHES "^\\.\\.?(/|$)")
      set(outermost "${tree}")
      cmake_path(RELATIVE_PATH path BASE_DIRECTORY "${tree}" OUTPUT_VARIABLE below)
      set(place "${tree_output}/${below}")
      if(NOT IS_DIRECTORY "${path}")
        cmake_path(GET place PARENT_PATH place)
      endif()
    endif()
  endforeach()
  set(place "${place}" PARENT_SCOPE)
endfunction()

# Reads the words of one KERNEL, and sets its `inputs`, `outputs` and `lines`. Outputs are below
# `folder`, or are a pack's entries if that is empty.
function(_foldry_read_kernel folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "KERNEL;OUTPUT" "SPEC;BIND;DEFINE;INCLUDE")
  if(DEFINED arg_KERNEL)
    cmake_path(ABSOLUTE_PATH arg_KERNEL NORMALIZE)
  endif()
  if(NOT DEFINED arg_KERNEL OR DEFINED arg_UNPARSED_ARGUMENTS
     OR NOT (DEFINED arg_OUTPUT OR folder STREQUAL "" OR IS_DIRECTORY "${arg_KERNEL}"))
    list(JOIN ARGN " " words)
    message(FATAL_ERROR "foldry_add_kernels: write '${words}' as "
                        "KERNEL input OUTPUT file [SPEC name=value...] [BIND field=value...] "
                        "[DEFINE name[=value]...] [INCLUDE folder...].")
  endif()
  set(search_folders "")
  foreach(search_folder IN LISTS arg_INCLUDE)
    if(search_folder MATCHES "^[A-Z]+$" AND NOT EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${search_folder}")
      message(FATAL_ERROR "foldry_add_kernels: '${search_folder}' is no keyword and no folder.")
    endif()
    cmake_path(ABSOLUTE_PATH search_folder NORMALIZE)
    list(APPEND search_folders "${search_folder}")
  endforeach()

  _foldry_find_inputs("${arg_KERNEL}")
  _foldry_find_place("${arg_KERNEL}")
  set(lines "")
  set(outputs "")
  foreach(input name IN ZIP_LISTS inputs names)
    if(DEFINED arg_OUTPUT AND IS_DIRECTORY "${arg_KERNEL}")
      set(name "${arg_OUTPUT}/${name}")
    elseif(DEFINED arg_OUTPUT)
      set(name "${arg_OUTPUT}")
    else()
      set(name "${place}/${name}")
    endif()
    cmake_path(APPEND folder "${name}" OUTPUT_VARIABLE output)
    cmake_path(NORMAL_PATH output)
    _foldry_add_jobs("${input}" "${output}" "${arg_DEFINE}" "${arg_SPEC}" "${arg_BIND}"
                     "${search_folders}")
  endforeach()
  foreach(variable IN ITEMS inputs outputs lines)
    set(${variable} "${${variable}}" PARENT_SCOPE)
  endforeach()
endfunction()

# Makes `target` a library of the C array in `source`, with a header that declares it.
function(_foldry_embed target source)
  if(NOT CMAKE_C_COMPILER_LOADED AND NOT CMAKE_CXX_COMPILER_LOADED)
    message(FATAL_ERROR "foldry_add_kernels: EMBED needs the language C or CXX in project().")
  elseif(NOT CMAKE_C_COMPILER_LOADED)
    set_source_files_properties("${source}" PROPERTIES LANGUAGE CXX)
  endif()
  # As `foldry compile` names the array.
  string(REGEX REPLACE "[^A-Za-z0-9]" "_" name "${target}")
  if(NOT name MATCHES "^[A-Za-z]")
    string(PREPEND name foldry_)
  endif()
  cmake_path(GET source PARENT_PATH folder)
  # A rule copies it into place, since Ninja does not miss a file that only CMake wrote.
  set(header "${folder}/${target}.h")
  set(configured "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${target}.h.configured")
  configure_file("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/embedded_pack.h.in" "${configured}" @ONLY)
  add_custom_command(
    OUTPUT "${header}"
    COMMAND "${CMAKE_COMMAND}" -E copy "${configured}" "${header}"
    DEPENDS "${configured}"
    VERBATIM)
  add_library(${target} STATIC "${source}" "${header}")
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_include_directories(${target} INTERFACE "$<BUILD_INTERFACE:${folder}>")
  target_link_libraries(${target} INTERFACE Foldry::pack)
endfunction()

function(foldry_add_kernels target)
  list(FIND ARGN KERNEL first)
  if(first EQUAL -1)
    message(FATAL_ERROR "foldry_add_kernels(${target}) needs at least one KERNEL.")
  endif()
  list(SUBLIST ARGN 0 ${first} settings)
  list(SUBLIST ARGN ${first} -1 kernels)
  cmake_parse_arguments(arg "EMBED" "OUTPUT_DIRECTORY;OUTPUTS_VARIABLE;PACK" "OPTIONS" ${settings})
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "foldry_add_kernels: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  endif()
  if(arg_EMBED AND DEFINED arg_PACK)
    message(FATAL_ERROR "foldry_add_kernels: give PACK or EMBED, not both.")
  elseif(arg_EMBED)
    set(arg_PACK "${target}.fpk.c")
  elseif("PACK" IN_LIST settings AND NOT "${arg_PACK}" MATCHES "\\.(fpk|h|hh|hpp|c|cc|cpp)$")
    message(FATAL_ERROR "foldry_add_kernels: PACK takes a file that ends in .fpk, .h or .c.")
  endif()
  if(NOT DEFINED arg_OUTPUT_DIRECTORY)
    set(arg_OUTPUT_DIRECTORY ${target})
  endif()
  cmake_path(ABSOLUTE_PATH arg_OUTPUT_DIRECTORY BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  set(folder "${arg_OUTPUT_DIRECTORY}")
  if(DEFINED arg_PACK)
    set(folder "")
  endif()

  foreach(variable IN ITEMS jobs all_inputs all_outputs words make_folder)
    set(${variable} "")
  endforeach()
  _foldry_find_trees(${kernels})
  # The added word ends the last kernel.
  foreach(word IN LISTS kernels ITEMS KERNEL)
    if(word STREQUAL "KERNEL" AND NOT words STREQUAL "")
      _foldry_read_kernel("${folder}" ${words})
      foreach(output IN LISTS outputs)
        if(DEFINED "written ${output}")
          message(FATAL_ERROR "foldry_add_kernels: two kernels write ${output}. Give one an "
                              "OUTPUT of its own, even if the other is a folder.")
        endif()
        set("written ${output}" TRUE)
      endforeach()
      string(APPEND jobs "${lines}")
      list(APPEND all_inputs ${inputs})
      list(APPEND all_outputs ${outputs})
      set(words "")
    endif()
    list(APPEND words "${word}")
  endforeach()
  list(REMOVE_DUPLICATES all_inputs)

  # file(GENERATE) leaves the file alone unless its text changes.
  set(jobs_file "${CMAKE_CURRENT_BINARY_DIR}/${target}.jsonl")
  file(GENERATE OUTPUT "${jobs_file}" CONTENT "${jobs}")
  set(depfile "${CMAKE_CURRENT_BINARY_DIR}/${target}.d")
  # Ninja then skips what depends on an unchanged output. Make would see an output that is older
  # than its input, and run the rule at every build.
  if(CMAKE_GENERATOR MATCHES "Ninja")
    list(PREPEND arg_OPTIONS --write-if-changed)
  endif()
  if(DEFINED arg_PACK)
    cmake_path(ABSOLUTE_PATH arg_PACK BASE_DIRECTORY "${arg_OUTPUT_DIRECTORY}" NORMALIZE)
    cmake_path(GET arg_PACK PARENT_PATH folder)
    set(make_folder COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}")
    set(all_outputs "${arg_PACK}")
    list(PREPEND arg_OPTIONS -o "${arg_PACK}")
  endif()
  add_custom_command(
    OUTPUT ${all_outputs}
    ${make_folder}
    COMMAND Foldry::foldry compile --jobs "${jobs_file}" --depfile "${depfile}" ${arg_OPTIONS}
    DEPENDS ${all_inputs} "${jobs_file}" Foldry::foldry Foldry::worker
    DEPFILE "${depfile}"
    COMMENT "Compiling the kernels of ${target}"
    VERBATIM)
  if(arg_EMBED)
    _foldry_embed(${target} "${arg_PACK}")
  else()
    add_custom_target(${target} ALL DEPENDS ${all_outputs})
  endif()
  if(DEFINED arg_OUTPUTS_VARIABLE)
    set(${arg_OUTPUTS_VARIABLE} "${all_outputs}" PARENT_SCOPE)
  endif()
endfunction()
