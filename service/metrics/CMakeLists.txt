foldry_library(foldry_metrics SOURCES metrics.cc LINKS foldry_base foldry_service_proto)
target_link_libraries(foldry_metrics PRIVATE prometheus-cpp::pull)
