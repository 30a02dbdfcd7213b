foldry_test(wire_test SOURCES wire_test.cc LINKS foldry_service_base)
