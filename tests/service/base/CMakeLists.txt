foldry_test(wire_test SOURCES wire_test.cc LINKS foldry_service_base)
foldry_test(resources_test SOURCES resources_test.cc LINKS foldry_system)
