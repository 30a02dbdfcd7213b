# Apart from the rest, since the thin `foldry` needs the names and no more.
foldry_library(foldry_tool_table
  SOURCES adapter.cc adapters/glslang.cc adapters/glslc.cc adapters/slangc.cc table.cc
  LINKS foldry_system absl::str_format)

foldry_library(foldry_tools
  SOURCES c_recipe.cc c_toolchain.cc platforms.cc process.cc spirv_tools.cc tool.cc
  LINKS foldry_digest foldry_proto foldry_tool_table)
