foldry_library(foldry_jobs SOURCES budget.cc caches.cc job.cc key.cc names.cc producer.cc
                                   scheduler.cc source_cache.cc task.cc toolbox.cc
               LINKS foldry_cache foldry_pool foldry_tools)
