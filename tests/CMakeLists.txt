find_package(GTest REQUIRED)

add_subdirectory(support)
if(FOLDRY_SERVICE)
  add_subdirectory(service/cache)
endif()
add_subdirectory(spirv)
add_subdirectory(scalar)
