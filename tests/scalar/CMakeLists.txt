foldry_test(scalar_test SOURCES float_test.cc integer_test.cc range_test.cc text_test.cc
            LINKS foldry_scalar)
# These loops run tens of millions of times.
set_source_files_properties(range_test.cc PROPERTIES COMPILE_OPTIONS -O1)
