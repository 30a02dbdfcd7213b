find_package(Threads REQUIRED)
foldry_test(pack_test SOURCES pack_test.cc
            LINKS foldry_pack foldry_pack_writer foldry_test_support Threads::Threads)
