foldry_library(foldry_scalar SOURCES evaluate.cc floats.cc range.cc text.cc type.cc LINKS foldry_base)
