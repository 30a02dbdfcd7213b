foldry_library(foldry_pool SOURCES allowance.cc pool.cc program.cc worker.cc
               LINKS foldry_digest foldry_metrics foldry_service_base
                     Threads::Threads)
