foldry_library(foldry_client SOURCES client.cc couriers.cc feed.cc local.cc remote.cc replica.cc stream.cc
               LINKS foldry_transport absl::leak_check)
