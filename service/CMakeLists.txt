add_subdirectory(cache)
