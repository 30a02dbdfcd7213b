pkg_check_modules(seccomp REQUIRED IMPORTED_TARGET libseccomp)
foldry_prefer_archives()

# Apart from the rest, so that a server can ask what the kernel offers without linking libseccomp.
foldry_library(foldry_landlock SOURCES landlock.cc LINKS foldry_system)

foldry_library(foldry_sandbox
  SOURCES filter.cc job_files.cc library_build.cc supervisor.cc supervised_run.cc
  LINKS foldry_landlock foldry_service_base foldry_tools)
target_link_libraries(foldry_sandbox PRIVATE PkgConfig::seccomp)
