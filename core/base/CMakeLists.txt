foldry_library(foldry_base SOURCES nearest.cc printable.cc
               LINKS absl::statusor absl::strings absl::span absl::function_ref absl::flat_hash_map
                     absl::flat_hash_set absl::hash absl::inlined_vector)
