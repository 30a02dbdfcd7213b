# shellcheck shell=bash
shader '#define VALUE undefined' >bad.vert
shader '#extension GL_UNHEARD_of : warn\n#define VALUE 1' >warns.vert
echo old >bad.spv
see glslc "$PWD/bad.vert" -MD -o bad.spv 2>&1
see glslc -Werror warns.vert -o warns.spv 2>&1
see glslc -w warns.vert -o warns.spv 2>&1
see glslc -DA__B warns.vert -o warns.spv 2>&1
see glslangValidator -V bad.vert -o bad.spv 2>&1
see glslangValidator -V warns.vert -o warns.spv 2>&1
see glslangValidator -E bad.vert warns.vert 2>&1
