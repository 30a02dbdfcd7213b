find_package(OpenSSL REQUIRED)

# Apart from the stores, so that clients and workers hash without linking SQLite or hiredis.
foldry_library(foldry_digest SOURCES digest.cc LINKS absl::strings OpenSSL::Crypto)

foldry_library(foldry_cache SOURCES decorators.cc memory.cc store.cc
               LINKS foldry_base foldry_digest)
