# A build runs `foldry` once for each file, and loading shared libraries takes longer than all
# that a cache hit does. So they are linked statically where that is possible.
option(FOLDRY_STATIC "Link libraries statically where their archives are installed" ON)

# Points each library that this folder has found at the archive beside it, if there is one.
function(foldry_prefer_archives)
  if(NOT FOLDRY_STATIC)
    return()
  endif()
  get_directory_property(targets IMPORTED_TARGETS)
  foreach(target IN LISTS targets)
    foreach(property IMPORTED_LOCATION IMPORTED_LOCATION_NONE IMPORTED_LOCATION_RELEASE)
      get_target_property(location ${target} ${property})
      string(REGEX REPLACE "\\.so(\\.[0-9.]+)?$" ".a" archive "${location}")
      if(EXISTS "${archive}")
        set_target_properties(${target} PROPERTIES ${property} "${archive}")
      endif()
    endforeach()
    # What pkg-config found is a list of paths or of bare names.
    get_target_property(libraries ${target} INTERFACE_LINK_LIBRARIES)
    if(target MATCHES "^(PkgConfig|re2)::" AND libraries)
      foreach(name re2 hiredis seccomp sqlite3 zstd)
        find_library(FOLDRY_${name}_ARCHIVE lib${name}.a)
        if(FOLDRY_${name}_ARCHIVE)
          list(TRANSFORM libraries REPLACE "^(.*/lib|-l)?${name}(\\.so)?$" ${FOLDRY_${name}_ARCHIVE})
        endif()
      endforeach()
      set_target_properties(${target} PROPERTIES INTERFACE_LINK_LIBRARIES "${libraries}")
    endif()
  endforeach()
endfunction()

# For programs: drops the code and the shared libraries that they do not use.
add_library(foldry_quick_start INTERFACE)
target_link_options(foldry_quick_start INTERFACE -Wl,--gc-sections -Wl,--as-needed)
