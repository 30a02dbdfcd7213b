find_package(Threads REQUIRED)
find_package(Vulkan REQUIRED)

foldry_test(engine_test SOURCES api_test.cc host_test.cc
            LINKS foldry_engine_api foldry_test_options foldry_test_support Threads::Threads
                  Vulkan::Headers)
set_target_properties(engine_test PROPERTIES UNITY_BUILD ON)
