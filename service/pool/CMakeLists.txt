foldry_library(foldry_pool SOURCES pool.cc program.cc worker.cc
               LINKS foldry_digest foldry_metrics foldry_service_base
                     Threads::Threads)
