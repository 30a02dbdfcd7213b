foldry_library(foldry_metrics SOURCES metrics.cc LINKS foldry_service_base foldry_service_proto)
target_link_libraries(foldry_metrics PRIVATE prometheus-cpp::core)

foldry_library(foldry_exposer SOURCES exposer.cc LINKS foldry_metrics)
target_link_libraries(foldry_exposer PRIVATE prometheus-cpp::pull)
