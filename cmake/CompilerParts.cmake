# Tells clients/python-native, which is a project of its own, what to link from this build.
foldry_find_parts(foldry_core compiler_archives compiler_libraries)
list(TRANSFORM compiler_archives REPLACE "^.+$" "$<TARGET_FILE:\\0>")
list(TRANSFORM compiler_libraries REPLACE "::" "_")
list(PREPEND compiler_libraries protobuf)
# As all of core/ is.
set_target_properties(foldry_proto PROPERTIES POSITION_INDEPENDENT_CODE ON)
file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/package/CompilerParts.cmake CONTENT
     "set(compiler_archives \"${compiler_archives}\")\nset(compiler_libraries ${compiler_libraries})\n")
