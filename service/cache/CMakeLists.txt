find_package(OpenSSL REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(stores REQUIRED IMPORTED_TARGET hiredis libzstd sqlite3)
foldry_prefer_archives()

# Apart from the stores, so that clients and workers hash without linking SQLite or hiredis.
foldry_library(foldry_digest SOURCES digest.cc LINKS absl::strings OpenSSL::Crypto)

foldry_library(foldry_cache
  SOURCES bucket.cc bucket_url.cc database.cc decorators.cc disk.cc envelope.cc http.cc libcurl.cc
          lock_wait.cc memory.cc read_budget.cc readers.cc redis.cc redis_connection.cc
          redis_node.cc redis_router.cc redis_url.cc secret_file.cc store.cc tls_stream.cc
          write_behind.cc
  LINKS foldry_base foldry_digest Threads::Threads)
target_link_libraries(foldry_cache PRIVATE foldry_system PkgConfig::stores OpenSSL::SSL
                      ${CMAKE_DL_LIBS})
# Only libcurl's header is used here; see libcurl.h.
find_path(FOLDRY_CURL_HEADERS curl/curl.h REQUIRED)
target_include_directories(foldry_cache SYSTEM PRIVATE ${FOLDRY_CURL_HEADERS})
# Most of the time that these files take goes into the same standard headers.
set_target_properties(foldry_cache PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
