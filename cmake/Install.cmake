# What `cmake --install` and CPack give. Every path is relative, so an installation can be moved.
include(CMakePackageConfigHelpers)

# `foldry` looks for its other programs here, from its own folder.
cmake_path(SET worker_folder NORMALIZE ${CMAKE_INSTALL_BINDIR}/../libexec/foldry)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Foldry)
set(staging ${PROJECT_BINARY_DIR}/package)

install(TARGETS foldry)
install(TARGETS foldry-service foldry-worker DESTINATION ${worker_folder})
cmake_path(GET CMAKE_INSTALL_BINDIR FILENAME bin_name)
file(MAKE_DIRECTORY ${staging} ${PROJECT_BINARY_DIR}/shim)
foreach(tool IN ITEMS glslc glslang glslangValidator slangc spirv-opt)
  file(CREATE_LINK ../../../${bin_name}/foldry ${staging}/${tool} SYMBOLIC)
  install(FILES ${staging}/${tool} DESTINATION ${worker_folder}/shim)
  # The same links for a build that has not been installed.
  file(CREATE_LINK ../bin/foldry ${PROJECT_BINARY_DIR}/shim/${tool} SYMBOLIC)
endforeach()
install(FILES deploy/foldry.bash RENAME foldry
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES deploy/systemd/foldry.service DESTINATION lib/systemd/system)
install(DIRECTORY proto/foldry TYPE INCLUDE FILES_MATCHING PATTERN *.proto)

# Adds `target`, and all that it links, to the list named `list`.
function(foldry_collect_links list target)
  if(target IN_LIST ${list} OR NOT target MATCHES "^foldry_")
    return()
  endif()
  list(APPEND ${list} ${target})
  get_target_property(links ${target} LINK_LIBRARIES)
  foreach(link IN LISTS links)
    foldry_collect_links(${list} ${link})
  endforeach()
  set(${list} ${${list}} PARENT_SCOPE)
endfunction()

# Sets `archives` to our static libraries that `target` is made of, and `absl` to the parts of Abseil
# that they link.
function(foldry_find_parts target archives absl)
  set(parts)
  foldry_collect_links(parts ${target})
  set(found)
  set(all_links)
  foreach(part IN LISTS parts)
    get_target_property(type ${part} TYPE)
    if(type STREQUAL STATIC_LIBRARY)
      list(APPEND found ${part})
      get_target_property(links ${part} LINK_LIBRARIES)
      list(APPEND all_links ${links})
    endif()
  endforeach()
  list(FILTER all_links INCLUDE REGEX "^absl::")
  list(REMOVE_DUPLICATES all_links)
  set(${archives} ${found} PARENT_SCOPE)
  set(${absl} ${all_links} PARENT_SCOPE)
endfunction()

# One archive, so that the layers behind the client are no part of what users link to. They link the
# same parts of Abseil.
foldry_find_parts(foldry_client client_parts client_absl)
add_library(foldry_archive STATIC)
foreach(part IN LISTS client_parts)
  target_sources(foldry_archive PRIVATE $<TARGET_OBJECTS:${part}>)
endforeach()
set_target_properties(foldry_archive PROPERTIES OUTPUT_NAME foldry LINKER_LANGUAGE CXX)
# Whoever has built the programs can install.
add_dependencies(foldry foldry_archive foldry_engine foldry_engine_shared foldry_pack
                 foldry_pack_shared)
install(TARGETS foldry_archive)
install(EXPORT FoldryTargets NAMESPACE Foldry:: DESTINATION ${package_folder})

foreach(path IN ITEMS cache/bucket_options.h client/client.h client/options.h)
  cmake_path(GET path FILENAME header)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS service/${path})
  file(READ service/${path} text)
  string(REGEX REPLACE "\"service/[a-z]+/" "\"foldry/" text "${text}")
  file(CONFIGURE OUTPUT ${staging}/${header} CONTENT "${text}" @ONLY)
  install(FILES ${staging}/${header} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/foldry)
endforeach()
install(DIRECTORY ${PROJECT_BINARY_DIR}/generated/foldry/v1
        DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/foldry
        FILES_MATCHING PATTERN *.pb.h PATTERN cli.* EXCLUDE)

set(client_packages "libgrpc++-dev libprotobuf-dev protobuf-compiler-grpc \
libc-ares-dev libre2-dev prometheus-cpp-dev \
libsqlite3-dev libzstd-dev libhiredis-dev libssl-dev zlib1g-dev pkg-config")
configure_package_config_file(cmake/package/FoldryConfig.cmake.in ${staging}/FoldryConfig.cmake
                              INSTALL_DESTINATION ${package_folder}
                              PATH_VARS CMAKE_INSTALL_BINDIR CMAKE_INSTALL_INCLUDEDIR
                                        CMAKE_INSTALL_LIBDIR worker_folder)
write_basic_package_version_file(${staging}/FoldryConfigVersion.cmake
                                 COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(FILES ${staging}/FoldryConfig.cmake ${staging}/FoldryConfigVersion.cmake
              cmake/package/FoldryJobs.cmake cmake/package/FoldryKernels.cmake
              cmake/package/embedded_pack.h.in
        DESTINATION ${package_folder})

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME foldry)
set(CPACK_PACKAGE_CONTACT "The Foldry project" CACHE STRING "The .deb's maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "compilation service and remote cache for GPU and CPU kernels")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Caches shader builds, specialises SPIR-V modules and compiles kernel graphs.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# It is loaded at run time, and only for a bucket.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libcurl4 (>= 7.88), ca-certificates")
string(REPLACE " " ", " CPACK_DEBIAN_PACKAGE_SUGGESTS "glslc glslang-tools spirv-tools gcc libc6-dev ${client_packages}")
include(CPack)
