foldry_library(foldry_shim SOURCES command.cc daemon_link.cc effects.cc LINKS foldry_tool_table)

# A build starts this program once for each shader, so it holds little and loads nothing.
add_executable(foldry main.cc)
target_link_libraries(foldry PRIVATE foldry_shim foldry_quick_start)
if(FOLDRY_STATIC)
  target_link_options(foldry PRIVATE -static)
endif()
