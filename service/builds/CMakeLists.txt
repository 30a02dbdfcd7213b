foldry_library(foldry_builds
  SOURCES backend.cc cache_warnings.cc compiler.cc drop_in.cc journal.cc relocation.cc sources.cc spirv_opt.cc
  LINKS foldry_cli_proto foldry_client foldry_shim absl::time)
