foldry_library(foldry_daemon SOURCES daemon.cc LINKS foldry_builds absl::str_format)
