foldry_library(foldry_client SOURCES client.cc feed.cc local.cc remote.cc replica.cc stream.cc
               LINKS foldry_rpc absl::leak_check)
