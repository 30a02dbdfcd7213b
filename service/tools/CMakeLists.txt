foldry_library(foldry_tools SOURCES process.cc spirv_tools.cc tool.cc
               LINKS foldry_base foldry_digest)
