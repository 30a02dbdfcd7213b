find_package(SQLite3 REQUIRED)

foldry_test(cache_test SOURCES bounds_test.cc bucket_url_test.cc disk_test.cc fixtures.cc
                               memory_test.cc redis_test.cc released_test.cc
            LINKS foldry_cache foldry_test_support SQLite::SQLite3)
# GoogleTest's headers cost more than the tests do, so they are read once.
set_target_properties(cache_test PROPERTIES UNITY_BUILD ON)
