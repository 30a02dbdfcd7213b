find_package(OpenSSL REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(stores REQUIRED IMPORTED_TARGET hiredis libzstd sqlite3)
foldry_prefer_archives()

# Apart from the stores, so that clients and workers hash without linking SQLite or hiredis.
foldry_library(foldry_digest SOURCES digest.cc LINKS absl::strings OpenSSL::Crypto)

foldry_library(foldry_cache
  SOURCES database.cc decorators.cc disk.cc envelope.cc memory.cc redis.cc redis_node.cc
          redis_router.cc redis_url.cc store.cc write_behind.cc
  LINKS foldry_base foldry_digest Threads::Threads)
target_link_libraries(foldry_cache PRIVATE PkgConfig::stores)
