# The distribution foldry-native, which pip builds through the repository's pyproject.toml. It takes
# the programs and the compiler's archives from a build of Foldry, and adds the Python module.
cmake_minimum_required(VERSION 3.22)
project(FoldryNative LANGUAGES CXX)

set(FOLDRY_BUILD "" CACHE PATH "A finished build of this checkout; without one, it is built here")
cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../..)
include(SystemPackages.cmake)
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)

if(NOT FOLDRY_BUILD)
  set(FOLDRY_BUILD ${PROJECT_BINARY_DIR}/build)
  execute_process(
    COMMAND ${CMAKE_COMMAND} -S ${root} -B ${FOLDRY_BUILD} -G ${CMAKE_GENERATOR} -DFOLDRY_TESTS=OFF
            -DCMAKE_MAKE_PROGRAM=${CMAKE_MAKE_PROGRAM} -DCMAKE_BUILD_TYPE=Release
            "-DCMAKE_CXX_FLAGS_RELEASE=-O2 -DNDEBUG" -DFOLDRY_SPIRV_HEADERS=${FOLDRY_SPIRV_HEADERS}
    COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND ${CMAKE_COMMAND} --build ${FOLDRY_BUILD} --target foldry
                  COMMAND_ERROR_IS_FATAL ANY)
endif()
include(${FOLDRY_BUILD}/package/CompilerParts.cmake)

# Shared, since a distribution's archives of these cannot go into a module.
find_package(PkgConfig REQUIRED)
pkg_check_modules(libraries REQUIRED IMPORTED_TARGET ${compiler_libraries})
find_package(nanobind CONFIG REQUIRED)
nanobind_add_module(_engine engine.cc)
target_compile_features(_engine PRIVATE cxx_std_20)
target_include_directories(_engine PRIVATE ${root} ${FOLDRY_BUILD}/generated)
target_link_libraries(_engine PRIVATE -Wl,--start-group ${compiler_archives} -Wl,--end-group
                      PkgConfig::libraries)
target_link_options(_engine PRIVATE -Wl,--exclude-libs,ALL -Wl,--as-needed)
install(TARGETS _engine DESTINATION foldry_native)

# The real program is the command, so no interpreter starts for each shader of a build. It finds the
# other two in ../libexec/foldry.
set(staging ${PROJECT_BINARY_DIR}/staging)
file(MAKE_DIRECTORY ${staging})
foreach(program IN ITEMS foldry foldry-service foldry-worker)
  execute_process(COMMAND ${CMAKE_STRIP} ${FOLDRY_BUILD}/bin/${program} -o ${staging}/${program}
                  COMMAND_ERROR_IS_FATAL ANY)
endforeach()
install(PROGRAMS ${staging}/foldry DESTINATION ${SKBUILD_SCRIPTS_DIR})
install(PROGRAMS ${staging}/foldry-service ${staging}/foldry-worker
        DESTINATION ${SKBUILD_DATA_DIR}/libexec/foldry)

# No index has the pure client, so this cannot depend on it by name. It brings a copy in a folder of
# its own, which the .pth file puts on the path behind any `foldry` that is installed.
execute_process(COMMAND ${Python_EXECUTABLE} ${root}/clients/python/stubs.py ${root}/proto
                        ${PROJECT_BINARY_DIR}
                COMMAND_ERROR_IS_FATAL ANY)
install(DIRECTORY ${root}/clients/python/src/foldry DESTINATION foldry_native/client
        PATTERN __pycache__ EXCLUDE PATTERN v1 EXCLUDE)
install(DIRECTORY ${PROJECT_BINARY_DIR}/foldry/v1 DESTINATION foldry_native/client/foldry)
install(FILES foldry_native.pth DESTINATION .)
