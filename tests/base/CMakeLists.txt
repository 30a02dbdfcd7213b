foldry_test(base_test SOURCES containers_test.cc plain_vector_test.cc wire_writer_test.cc LINKS foldry_base foldry_proto)
set_target_properties(base_test PROPERTIES UNITY_BUILD ON)
