foldry_library(foldry_engine_api SOURCES engine.cc guard.cc options_reader.cc LINKS foldry_optimiser)
target_include_directories(foldry_engine_api PUBLIC include)
set_target_properties(foldry_engine_api PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

# Both libraries are this one object, in which only the C API is global. So nothing in it can clash
# with a host's symbols, or be replaced by them, even in a static link.
set(engine_object ${CMAKE_CURRENT_BINARY_DIR}/engine.o)
set(engine_parts foldry_engine_api foldry_optimiser foldry_spirv foldry_scalar foldry_base)
list(TRANSFORM engine_parts REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE engine_archives)
foreach(part IN LISTS engine_parts)
  # objcopy cannot make a GNU unique symbol local.
  target_compile_options(${part} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique>)
endforeach()
add_custom_command(
  OUTPUT ${engine_object}
  COMMAND ${CMAKE_CXX_COMPILER} -r -nostdlib -fuse-ld=bfd -Wl,--force-group-allocation
          -Wl,--undefined=foldry_module_create ${engine_archives} -o linked.o
  COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=foldry_* linked.o ${engine_object}
  DEPENDS ${engine_parts}
  VERBATIM)
add_custom_target(foldry_engine_object DEPENDS ${engine_object})

# By name, and so shared: a distribution's archives of Abseil cannot go into a shared library.
find_package(PkgConfig REQUIRED)
pkg_check_modules(engine_absl REQUIRED absl_statusor absl_strings absl_str_format absl_hash)
set(engine_needs ${engine_absl_LIBRARIES} stdc++ m)
list(TRANSFORM engine_absl_LIBRARY_DIRS PREPEND -L OUTPUT_VARIABLE engine_folders)

# Foldry::engine and Foldry::engine_shared.
function(foldry_engine_library name type)
  add_library(foldry_${name} ${type} ${engine_object})
  add_library(Foldry::${name} ALIAS foldry_${name})
  add_dependencies(foldry_${name} foldry_engine_object)
  target_include_directories(foldry_${name} INTERFACE
                             $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                             $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/core/spirv/include>)
  target_link_libraries(foldry_${name} PRIVATE ${engine_folders} ${engine_needs})
  set_target_properties(foldry_${name} PROPERTIES
                        EXPORT_NAME ${name} OUTPUT_NAME foldry-engine LINKER_LANGUAGE C)
  install(TARGETS foldry_${name} EXPORT FoldryTargets
          INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
endfunction()

foldry_engine_library(engine STATIC)
foldry_engine_library(engine_shared SHARED)
target_link_options(foldry_engine_shared PRIVATE -Wl,--as-needed)
set_target_properties(foldry_engine_shared PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)

install(DIRECTORY include/foldry ../spirv/include/foldry TYPE INCLUDE)
file(RELATIVE_PATH prefix_from_pkgconfig /${CMAKE_INSTALL_LIBDIR}/pkgconfig /)
list(TRANSFORM engine_needs PREPEND -l OUTPUT_VARIABLE engine_private_flags)
list(PREPEND engine_private_flags ${engine_folders})
list(JOIN engine_private_flags " " engine_private_flags)
configure_file(foldry-engine.pc.in foldry-engine.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/foldry-engine.pc
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
