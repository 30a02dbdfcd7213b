find_package(PkgConfig REQUIRED)
pkg_check_modules(pack_zstd REQUIRED IMPORTED_TARGET libzstd)
foldry_prefer_archives()

# The reader, as Foldry::pack and Foldry::pack_shared.
function(foldry_pack_reader name type)
  add_library(foldry_${name} ${type} decode_module.c index.c reader.c)
  add_library(Foldry::${name} ALIAS foldry_${name})
  target_include_directories(foldry_${name} PUBLIC
                             $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
  target_link_libraries(foldry_${name} PRIVATE $<BUILD_INTERFACE:foldry_settings>)
  set_target_properties(foldry_${name} PROPERTIES
                        EXPORT_NAME ${name} OUTPUT_NAME foldry-pack C_STANDARD 11
                        C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)
  install(TARGETS foldry_${name} EXPORT FoldryTargets
          INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
endfunction()

foldry_pack_reader(pack STATIC)
target_link_libraries(foldry_pack PRIVATE
                      $<BUILD_INTERFACE:PkgConfig::pack_zstd> $<INSTALL_INTERFACE:zstd>)

foldry_pack_reader(pack_shared SHARED)
target_include_directories(foldry_pack_shared PRIVATE ${pack_zstd_INCLUDE_DIRS})
target_link_libraries(foldry_pack_shared PRIVATE ${pack_zstd_LDFLAGS})
set_target_properties(foldry_pack_shared PROPERTIES
                      DEFINE_SYMBOL FOLDRY_PACK_EXPORTS VERSION ${PROJECT_VERSION} SOVERSION 0)

install(DIRECTORY include/foldry TYPE INCLUDE)
file(RELATIVE_PATH prefix_from_pkgconfig /${CMAKE_INSTALL_LIBDIR}/pkgconfig /)
configure_file(foldry-pack.pc.in foldry-pack.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/foldry-pack.pc
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

foldry_library(foldry_pack_writer SOURCES encode_module.cc writer.cc
               LINKS foldry_base absl::node_hash_set)
target_link_libraries(foldry_pack_writer PRIVATE foldry_spirv_headers PkgConfig::pack_zstd)
