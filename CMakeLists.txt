cmake_minimum_required(VERSION 3.22)
project(Foldry VERSION 0.1.0 LANGUAGES C CXX)

option(FOLDRY_SERVICE "Build the service and the command line, not the compiler alone" ON)
option(FOLDRY_TESTS "Build the tests" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(cmake/Archives.cmake)
include(cmake/Targets.cmake)
include(cmake/SpirvHeaders.cmake)

find_package(absl REQUIRED)
find_package(Protobuf REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)
foldry_prefer_archives()

add_subdirectory(proto)
add_subdirectory(core)
if(FOLDRY_SERVICE)
  add_subdirectory(service)
  include(cmake/Install.cmake)
endif()

if(FOLDRY_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
