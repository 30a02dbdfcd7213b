foldry_library(foldry_metrics SOURCES metrics.cc LINKS foldry_service_base foldry_service_proto)
target_link_libraries(foldry_metrics PRIVATE prometheus-cpp::core ${CMAKE_DL_LIBS})

# See exposer.h.
add_library(foldry-metrics MODULE exposer.cc)
target_link_libraries(foldry-metrics PRIVATE foldry_settings prometheus-cpp::pull)
set_target_properties(foldry-metrics PROPERTIES PREFIX ""
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
